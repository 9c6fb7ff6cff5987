package expression

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// A program is an expression as expr runs it: the one definition of its meaning.
//
// Stock expr wraps integers, loses the order of keys and quotes data in its
// errors. So its operators and functions are rewritten into calls of this
// package's, while control flow, variables and loops stay expr's own.
type program struct {
	// tree is the expression before the rewrite, with its references folded.
	tree       ast.Node
	code       *vm.Program
	references []*reference
}

func newProgram(tree ast.Node) (*program, error) {
	w := rewriter{config: conf.CreateNew()}
	w.config.Optimize = false
	code, err := compiler.Compile(&parser.Tree{Node: w.rewrite(tree)}, w.config)
	return &program{tree: tree, code: code, references: w.references}, err
}

// A rewriter builds a new tree, since the parser shares nodes within the old one.
type rewriter struct {
	config     *conf.Config
	references []*reference
}

func (w *rewriter) rewrite(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.ConstantNode:
		if ref := referenceOf(n); ref != nil {
			return w.read(ref)
		}
		return n
	case *ast.UnaryNode:
		return w.unary(n)
	case *ast.BinaryNode:
		return w.binary(n)
	case *ast.ConditionalNode:
		return &ast.ConditionalNode{Cond: w.condition(n.Cond), Exp1: w.rewrite(n.Exp1), Exp2: w.rewrite(n.Exp2)}
	case *ast.MemberNode:
		return w.call(label(n), getPath, w.each(n.Node, n.Property)...)
	case *ast.SliceNode:
		return w.call(label(n), slice, w.rewrite(n.Node), w.bound(n.From, 0), w.bound(n.To, maxBytes))
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok {
			return w.call(label(n), callMethod, append(w.each(method.Node, method.Property), w.each(n.Arguments...)...)...)
		}
		return w.function(n)
	case *ast.BuiltinNode:
		if builtin.Builtins[builtin.Index[n.Name]].Predicate {
			return w.loop(n)
		}
		return w.function(n)
	case *ast.ArrayNode:
		return &ast.ArrayNode{Nodes: w.each(n.Nodes...)}
	case *ast.MapNode:
		var flat []ast.Node
		for _, pair := range n.Pairs {
			flat = append(flat, w.each(pair.(*ast.PairNode).Key, pair.(*ast.PairNode).Value)...)
		}
		return w.call("a field's name", makeObject, flat...)
	case *ast.VariableDeclaratorNode:
		return &ast.VariableDeclaratorNode{Name: n.Name, Value: w.rewrite(n.Value), Expr: w.rewrite(n.Expr)}
	case *ast.SequenceNode:
		return &ast.SequenceNode{Nodes: w.each(n.Nodes...)}
	case *ast.PredicateNode:
		return w.rewrite(n.Node)
	case *ast.IntegerNode:
		return &ast.IntegerNode{Value: n.Value} // without the type that the checker gave it
	default:
		return node
	}
}

func (w *rewriter) each(nodes ...ast.Node) []ast.Node {
	rewritten := make([]ast.Node, len(nodes))
	for i, node := range nodes {
		rewritten[i] = w.rewrite(node)
	}
	return rewritten
}

// call makes a node that calls fn. Its errors start with place.
func (w *rewriter) call(place string, fn callFunc, args ...ast.Node) ast.Node {
	if place != "" {
		place += ": "
	}
	name := "$" + strconv.Itoa(len(w.config.Functions))
	w.config.Functions[name] = &builtin.Function{Name: name, Func: func(args ...any) (any, error) {
		result, err := fn(args[0].(*machine), args[1:])
		if err != nil {
			return nil, runtimeError{fmt.Errorf("%s%w", place, err)}
		}
		return result, nil
	}}
	return &ast.CallNode{
		Callee:    &ast.IdentifierNode{Value: name},
		Arguments: append([]ast.Node{&ast.IdentifierNode{Value: "$env"}}, args...),
	}
}

func (w *rewriter) read(ref *reference) ast.Node {
	i := len(w.references)
	w.references = append(w.references, ref)
	return w.call("", func(m *machine, _ []any) (any, error) { return m.reads[i](m.record) })
}

func (w *rewriter) bound(node ast.Node, absent int) ast.Node {
	if node == nil {
		return &ast.IntegerNode{Value: absent}
	}
	return w.rewrite(node)
}

func (w *rewriter) condition(node ast.Node) ast.Node {
	return w.call(label(node), requireBool, w.rewrite(node))
}

func (w *rewriter) unary(n *ast.UnaryNode) ast.Node {
	switch n.Operator {
	case "-":
		return w.call(label(n), minus, w.rewrite(n.Node))
	case "+":
		return w.call(label(n), plus, w.rewrite(n.Node))
	default:
		return &ast.UnaryNode{Operator: n.Operator, Node: w.condition(n.Node)}
	}
}

func (w *rewriter) binary(n *ast.BinaryNode) ast.Node {
	switch n.Operator {
	case "&&", "and", "||", "or":
		return &ast.BinaryNode{Operator: n.Operator, Left: w.condition(n.Left), Right: w.condition(n.Right)}
	case "??":
		return &ast.BinaryNode{Operator: n.Operator, Left: w.rewrite(n.Left), Right: w.rewrite(n.Right)}
	}
	if span, ok := n.Right.(*ast.BinaryNode); ok && n.Operator == "in" && span.Operator == ".." {
		return w.call(label(span), inRange, w.each(n.Left, span.Left, span.Right)...)
	}
	return w.call(label(n), operators[n.Operator], w.each(n.Left, n.Right)...)
}

func (w *rewriter) function(node ast.Node) ast.Node {
	name, args := callOf(node)
	return w.call(label(node), findFunction(name), w.each(args...)...)
}

// loop rewrites a function that takes a predicate, such as filter.
func (w *rewriter) loop(n *ast.BuiltinNode) ast.Node {
	place := label(n)
	list := w.call(place, requireList, w.rewrite(n.Arguments[0]))
	var body ast.Node = &ast.PointerNode{}
	var rest []ast.Node
	if len(n.Arguments) > 1 {
		body, rest = n.Arguments[1], w.each(n.Arguments[2:]...)
	}
	loop := func(name string, body ast.Node, rest ...ast.Node) ast.Node {
		return &ast.BuiltinNode{Name: name, Arguments: append([]ast.Node{list, body}, rest...)}
	}
	keyedItems := func() ast.Node {
		return loop("map", &ast.ArrayNode{Nodes: w.each(body, &ast.PointerNode{})})
	}
	switch n.Name {
	case "map", "reduce":
		return loop(n.Name, w.rewrite(body), rest...)
	case "sum":
		return w.call(place, sum, loop("map", w.rewrite(body)))
	case "groupBy":
		return w.call(place, groupKeyed, keyedItems())
	case "sortBy":
		return w.call(place, sortKeyed, append([]ast.Node{keyedItems()}, rest...)...)
	default:
		return loop(n.Name, w.condition(body))
	}
}

// callOf returns the name and arguments of a function's call, or no name.
func callOf(node ast.Node) (name string, args []ast.Node) {
	switch n := node.(type) {
	case *ast.BuiltinNode:
		return n.Name, n.Arguments
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok {
			return callee.Value, n.Arguments
		}
	}
	return "", nil
}

// label names a node in an error. It omits literals, which may be secrets
// that came from the environment.
func label(node ast.Node) string {
	if name, args := callOf(node); name != "" {
		labels := make([]string, len(args))
		for i, arg := range args {
			labels[i] = formatShortLabel(arg)
		}
		return name + "(" + strings.Join(labels, ", ") + ")"
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		return n.Operator + formatShortLabel(n.Node)
	case *ast.BinaryNode:
		return formatShortLabel(n.Left) + " " + n.Operator + " " + formatShortLabel(n.Right)
	case *ast.CallNode:
		return formatShortLabel(n.Callee) + "()"
	case *ast.SliceNode:
		return formatShortLabel(n.Node) + "[:]"
	case *ast.PredicateNode:
		return label(n.Node)
	default:
		return formatShortLabel(node)
	}
}

func formatShortLabel(node ast.Node) string {
	if ref := referenceOf(node); ref != nil {
		return ref.String()
	}
	if name, _ := callOf(node); name != "" {
		return name + "(…)"
	}
	switch n := node.(type) {
	case *ast.IdentifierNode, *ast.PointerNode:
		return n.String()
	case *ast.MemberNode:
		if step, fixed := segmentOf(n.Property); fixed {
			return formatShortLabel(n.Node) + step.String()
		}
		return formatShortLabel(n.Node) + "[…]"
	default:
		return "…"
	}
}
