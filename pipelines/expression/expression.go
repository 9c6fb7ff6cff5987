// Package expression compiles and evaluates the expressions, templates and paths
// of a pipeline file.
//
// The config types compile as they are decoded and never change afterwards. Each
// worker binds them to a [Scope] of its own, which scans a value once for all the
// paths that they read. Common forms then run as fast paths that do not allocate.
// A fast path takes only the plain case and leaves the rest to expr, so that there
// is one definition of every meaning and every error.
package expression

import (
	"reflect"

	"github.com/expr-lang/expr/ast"

	"github.com/pipectl/pipectl/schema"
)

// compiled is what [Expr], [Shape] and [Indexed] have in common.
type compiled struct {
	node    *schema.Node
	program *program
}

// IsSet reports whether the field was given.
func (c *compiled) IsSet() bool { return c.program != nil }

// Position returns where the expression is written.
func (c *compiled) Position() schema.Position { return c.node.Position() }

// Written returns the expression as it is in the file, if it is a scalar there.
func (c *compiled) Written() string { return c.node.Written() }

// IsDeterministic reports whether the expression, which may be unset, calls neither now nor uuid.
func (c *compiled) IsDeterministic() bool {
	deterministic := true
	if c.IsSet() {
		walk(&c.program.tree, func(node *ast.Node) {
			name, _ := callOf(*node)
			deterministic = deterministic && name != "now" && name != "uuid"
		})
	}
	return deterministic
}

// Bind returns the expression's evaluator for the goroutine that owns s.
func (c *compiled) Bind(s *Scope) *Evaluator { return c.program.bind(s) }

func (c *compiled) compile(node *schema.Node, roots []root) error {
	tree, err := parseShape(node, roots)
	if err != nil {
		return err
	}
	c.node = node
	c.program, err = newProgram(tree)
	return err
}

func description(nested bool) schema.Description {
	types := []string{"string", "number", "boolean", "null", "array"}
	return schema.Description{Name: "expression", JSONSchema: map[string]any{"type": types}, Nested: nested}
}

// An Expr is one expression over a record. A YAML list of expressions serves
// too, since [a, b] means the same in both languages.
type Expr struct{ compiled }

// UnmarshalNode implements [schema.Unmarshaler].
func (e *Expr) UnmarshalNode(node *schema.Node) error {
	if node.Kind == schema.Mapping {
		return node.Errorf(`expected an expression, not a mapping; one that starts with "{" or contains ": " needs quotes around it`)
	}
	return e.compile(node, recordRoots)
}

// Describe implements [schema.Unmarshaler].
func (*Expr) Describe() schema.Description { return description(false) }

// CheckCondition rejects an expression that can never be true or false. A nil
// Expr passes.
func (e *Expr) CheckCondition() error {
	if e == nil || !e.IsSet() {
		return nil
	}
	_, isList := e.program.tree.(*ast.ArrayNode)
	if kind := e.program.tree.Type().Kind(); isList || kind != reflect.Bool && kind != reflect.Interface {
		return e.node.Errorf("expected a condition, but this is never true or false")
	}
	return nil
}

// A Shape is an expression, or a nested mapping or list of expressions.
type Shape struct{ compiled }

// UnmarshalNode implements [schema.Unmarshaler].
func (s *Shape) UnmarshalNode(node *schema.Node) error { return s.compile(node, recordRoots) }

// Describe implements [schema.Unmarshaler].
func (*Shape) Describe() schema.Description { return description(true) }

// An Indexed is a [Shape] that sees only index. Its evaluator reads
// [Scope.Index], and takes a nil record.
type Indexed struct{ compiled }

// UnmarshalNode implements [schema.Unmarshaler].
func (i *Indexed) UnmarshalNode(node *schema.Node) error { return i.compile(node, indexRoots) }

// Describe implements [schema.Unmarshaler].
func (*Indexed) Describe() schema.Description { return description(true) }
