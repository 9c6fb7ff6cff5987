package expression

import (
	"maps"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/pipectl/pipectl/schema"
)

var functionNames = slices.Concat(builtin.Names, slices.Sorted(maps.Keys(functions)))

// A nameChecker finds the errors that expr lets pass, or words poorly.
type nameChecker struct {
	source
	roots     []string
	variables []string
	callees   map[ast.Node]bool
}

func (s source) checkNames(tree ast.Node, roots []root) error {
	c := nameChecker{source: s, callees: map[ast.Node]bool{}}
	for _, name := range roots {
		c.roots = append(c.roots, string(name))
	}
	walk(&tree, func(at *ast.Node) {
		switch node := (*at).(type) {
		case *ast.VariableDeclaratorNode:
			c.variables = append(c.variables, node.Name)
		case *ast.CallNode:
			c.callees[node.Callee] = true
		}
	})
	var errs []error
	walk(&tree, func(at *ast.Node) { errs = append(errs, c.check(*at)) })
	return schema.Join(errs...)
}

func (c *nameChecker) check(node ast.Node) error {
	if c.callees[node] {
		return c.checkCallee(node)
	}
	switch node := node.(type) {
	case *ast.IdentifierNode:
		return c.checkVariable(node)
	case *ast.MemberNode:
		return c.checkMeta(node)
	}
	return nil
}

func (c *nameChecker) checkCallee(callee ast.Node) error {
	name := methodName(callee)
	if name == "" {
		if name = callee.String(); slices.Contains(functionNames, name) {
			return nil
		}
		return c.errorAt(callee.Location(), "unknown function %s%s", name, schema.Suggest(name, functionNames))
	}
	switch synonym := schema.Synonym(name, functionNames); {
	case slices.Contains(methodNames, name):
		return nil
	case slices.Contains(functionNames, name):
		return c.errorAt(callee.Location(), "%s is a function, not a method: write %[1]s(x)", name)
	case synonym != "":
		return c.errorAt(callee.Location(), "unknown method %s: write %s(x)", name, synonym)
	default:
		return c.errorAt(callee.Location(), "unknown method %s: only times and durations have methods%s", name, schema.Suggest(name, methodNames))
	}
}

// methodName returns "" for the callee of a function.
func methodName(callee ast.Node) string {
	if method, ok := callee.(*ast.MemberNode); ok {
		return literalOf(method.Property).text
	}
	return ""
}

func (c *nameChecker) checkVariable(node *ast.IdentifierNode) error {
	name, known := node.Value, slices.Concat(c.roots, c.variables)
	switch {
	case slices.Contains(known, name):
		return nil
	case name == string(accRoot):
		return c.errorAt(node.Location(), "acc is known only in the second argument of fold; in reduce, write #acc")
	case slices.Contains(functionNames, name):
		return c.errorAt(node.Location(), "%s is a function: call it as %[1]s(…)%s", name, c.getQuotingHint())
	}
	hint := schema.Suggest(name, append(known, "nil", "true", "false"))
	if hint == "" {
		hint = " (the names here are " + strings.Join(c.roots, ", ") + ")"
		if slices.Contains(c.roots, string(valueRoot)) {
			hint += c.getNameHint(name, node.Location())
		}
	}
	if quotingHint := c.getQuotingHint(); quotingHint != "" && strings.HasSuffix(hint, "?") {
		hint += " Or," + quotingHint[1:]
	} else {
		hint += quotingHint
	}
	return c.errorAt(node.Location(), "unknown name %q%s", name, hint)
}

func (c *nameChecker) checkMeta(node *ast.MemberNode) error {
	of, _ := node.Node.(*ast.IdentifierNode)
	name, _ := node.Property.(*ast.StringNode)
	if of == nil || of.Value != string(metaRoot) || name == nil || slices.Contains(metaNames, name.Value) {
		return nil
	}
	hint := schema.Suggest(name.Value, metaNames)
	if hint == "" {
		hint = "; it has " + strings.Join(metaNames, ", ")
	}
	return c.errorAt(name.Location(), "meta has no field %q%s", name.Value, hint)
}
