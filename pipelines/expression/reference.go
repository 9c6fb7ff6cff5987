package expression

import (
	"errors"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser/utils"
)

// A root is a name that an expression can start from.
type root string

const (
	keyRoot       root = "key"
	valueRoot     root = "value"
	headersRoot   root = "headers"
	timestampRoot root = "timestamp"
	metaRoot      root = "meta"
	accRoot       root = "acc"
	indexRoot     root = "index"
)

var (
	recordRoots = []root{keyRoot, valueRoot, headersRoot, timestampRoot, metaRoot}
	foldRoots   = append(slices.Clip(recordRoots), accRoot)
	indexRoots  = []root{indexRoot}
)

const tombstoneOptions = "give the source `tombstones: skip` or `tombstones: pass`"

var errTombstone = errors.New("the value is a tombstone; " + tombstoneOptions + ", or read its fields with value?.name")

// A segment is one step of a path: a field's name, or a list's index.
type segment struct {
	// index is negative for a field.
	index int
	name  string
}

func field(name string) segment { return segment{index: -1, name: name} }

func (s segment) isIndex() bool { return s.index >= 0 }

// opener is the bracket of the container that the segment looks into.
func (s segment) opener() byte {
	if s.isIndex() {
		return '['
	}
	return '{'
}

func (s segment) closer() byte {
	if s.isIndex() {
		return ']'
	}
	return '}'
}

func (s segment) boxed() any {
	if s.isIndex() {
		return s.index
	}
	return s.name
}

func (s segment) String() string {
	switch {
	case s.isIndex():
		return "[" + strconv.Itoa(s.index) + "]"
	case utils.IsValidIdentifier(s.name):
		return "." + s.name
	default:
		return "[" + strconv.Quote(s.name) + "]"
	}
}

// A reference is a root and the fixed path that follows it. In a syntax tree it
// is the value of a constant node.
type reference struct {
	root root
	path []segment
	// strict is set when the value is looked into without "?.".
	strict bool
}

func (r *reference) String() string {
	text := string(r.root)
	for _, step := range r.path {
		text += step.String()
	}
	return text
}

func referenceOf(node ast.Node) *reference {
	if constant, ok := node.(*ast.ConstantNode); ok {
		ref, _ := constant.Value.(*reference)
		return ref
	}
	return nil
}

// takes reports whether step can become part of the reference.
func (r *reference) takes(step segment) bool {
	switch r.root {
	case keyRoot, valueRoot, accRoot:
		return true
	case headersRoot, metaRoot:
		return len(r.path) == 0 && !step.isIndex()
	default:
		return false
	}
}

// getField applies the tombstone rule to a node that is being looked into.
func getField(node ast.Node, optional bool) ast.Node {
	if ref := referenceOf(node); ref != nil && ref.root == valueRoot && len(ref.path) == 0 && !optional {
		return &ast.ConstantNode{Value: &reference{root: valueRoot, strict: true}}
	}
	return node
}

func segmentOf(property ast.Node) (segment, bool) {
	switch property := property.(type) {
	case *ast.StringNode:
		return field(property.Value), true
	case *ast.IntegerNode:
		return segment{index: property.Value}, true
	default:
		return segment{}, false
	}
}

// foldReferences turns each root, with the fixed path after it, into a reference.
func foldReferences(tree *ast.Node, roots []root) {
	walk(tree, func(at *ast.Node) {
		switch node := (*at).(type) {
		case *ast.IdentifierNode:
			if slices.Contains(roots, root(node.Value)) {
				*at = &ast.ConstantNode{Value: &reference{root: root(node.Value)}}
			}
		case *ast.ChainNode:
			*at = node.Node // every path is safe from nil
		case *ast.SliceNode:
			node.Node = getField(node.Node, node.Optional)
		case *ast.MemberNode:
			node.Node = getField(node.Node, node.Optional)
			ref := referenceOf(node.Node)
			if step, fixed := segmentOf(node.Property); ref != nil && fixed && !node.Method && ref.takes(step) {
				path := append(slices.Clip(ref.path), step)
				*at = &ast.ConstantNode{Value: &reference{root: ref.root, path: path, strict: ref.strict}}
			}
		}
	})
}

type visitor func(*ast.Node)

func (v visitor) Visit(node *ast.Node) { v(node) }

// walk visits children before their parent.
func walk(tree *ast.Node, visit visitor) { ast.Walk(tree, visit) }
