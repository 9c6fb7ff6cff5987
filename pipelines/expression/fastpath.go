package expression

import (
	"slices"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A fastPath evaluates the plain case of a common form without allocating. For anything
// else, and for every error, it returns a fallback operand.
type fastPath func(*record.Record) operand

// fastPathMaxBytes is the maximum size of a fast path's result. It does no memory
// accounting, so larger work falls back to expr.
const fastPathMaxBytes = 4 << 20

func noFastPath(*record.Record) operand { return operand{} }

// toResult drops the error of a computation, whose operand is then a fallback.
func toResult(o operand, _ error) operand { return o }

func (s *Scope) compileFastPath(node ast.Node) fastPath {
	if o := literalOf(node); o.kind != fallback {
		return func(*record.Record) operand { return o }
	}
	if ref := referenceOf(node); ref != nil {
		return s.referenceFastPath(ref)
	}
	switch n := node.(type) {
	case *ast.UnaryNode:
		return unaryFastPath(n.Operator, s.compileFastPath(n.Node))
	case *ast.BinaryNode:
		return s.binaryFastPath(n)
	case *ast.ConditionalNode:
		return conditionalFastPath(s.compileFastPath(n.Cond), s.compileFastPath(n.Exp1), s.compileFastPath(n.Exp2))
	case *ast.ArrayNode:
		return s.listFastPath(n)
	case *ast.MapNode:
		return s.mappingFastPath(n)
	default:
		return s.callFastPath(callOf(n))
	}
}

func literalOf(node ast.Node) operand {
	switch n := node.(type) {
	case *ast.NilNode:
		return nilOperand
	case *ast.BoolNode:
		return boolOperand(n.Value)
	case *ast.IntegerNode:
		return intOperand(int64(n.Value))
	case *ast.StringNode:
		return textOperand(n.Value)
	case *ast.ConstantNode:
		return toResult(scalarOf(n.Value))
	default:
		return operand{}
	}
}

// numericFastPath parses a literal once, for an operand of arithmetic.
func (s *Scope) numericFastPath(node ast.Node) fastPath {
	if n := literalOf(node).parsed(); n.kind == decimalKind {
		return func(*record.Record) operand { return n }
	}
	return s.compileFastPath(node)
}

func unaryFastPath(operator string, inner fastPath) fastPath {
	switch operator {
	case "!", "not":
		return func(r *record.Record) operand {
			if o := inner(r); o.kind == boolKind {
				return boolOperand(!o.isTrue())
			}
			return operand{}
		}
	case "-":
		return func(r *record.Record) operand {
			if o := inner(r); o.isNumber() {
				return toResult(negate(o.parsed()))
			}
			return operand{}
		}
	default:
		return noFastPath
	}
}

func conditionalFastPath(condition, then, otherwise fastPath) fastPath {
	return func(r *record.Record) operand {
		switch o := condition(r); {
		case o.kind != boolKind:
			return operand{}
		case o.isTrue():
			return then(r)
		default:
			return otherwise(r)
		}
	}
}

func (s *Scope) binaryFastPath(n *ast.BinaryNode) fastPath {
	left := s.compileFastPath(n.Left)
	switch n.Operator {
	case "&&", "and":
		return logicalFastPath(left, s.compileFastPath(n.Right), false)
	case "||", "or":
		return logicalFastPath(left, s.compileFastPath(n.Right), true)
	case "??":
		return defaultFastPath(left, s.compileFastPath(n.Right))
	case "==", "!=":
		return equalityFastPath(left, s.numericFastPath(n.Right), n.Operator == "==")
	case "<", "<=", ">", ">=":
		return orderingFastPath(left, s.numericFastPath(n.Right), orderings[n.Operator])
	case "+", "-", "*", "/", "%":
		return s.arithmeticFastPath(left, s.numericFastPath(n.Right), n.Operator[0])
	case "in":
		return inFastPath(left, n.Right)
	case "contains", "startsWith", "endsWith":
		return textTestFastPath(left, s.compileFastPath(n.Right), textTests[n.Operator])
	case "matches":
		return matchFastPath(left, n.Right)
	default:
		return noFastPath
	}
}

// logicalFastPath skips the right side when the left one is decisive.
func logicalFastPath(left, right fastPath, decisive bool) fastPath {
	return func(r *record.Record) operand {
		o := left(r)
		if o.kind == boolKind && o.isTrue() != decisive {
			o = right(r)
		}
		if o.kind != boolKind {
			return operand{}
		}
		return o
	}
}

func defaultFastPath(left, right fastPath) fastPath {
	return func(r *record.Record) operand {
		if o := left(r); o.kind != nilKind {
			return o
		}
		return right(r)
	}
}

func equalityFastPath(left, right fastPath, expected bool) fastPath {
	return func(r *record.Record) operand {
		a, b := left(r), right(r)
		if a.kind == fallback || b.kind == fallback || a.isContainer() && b.isContainer() {
			return operand{}
		}
		return boolOperand(equalScalars(a, b) == expected)
	}
}

func orderingFastPath(left, right fastPath, holds func(order int) bool) fastPath {
	return func(r *record.Record) operand {
		if order, ordered := compareScalars(left(r), right(r)); ordered {
			return boolOperand(holds(order))
		}
		return operand{}
	}
}

func (s *Scope) arithmeticFastPath(left, right fastPath, operator byte) fastPath {
	return func(r *record.Record) operand {
		switch a, b := left(r), right(r); {
		case a.isNumber() && b.isNumber():
			return toResult(calculate(operator, a.parsed(), b.parsed()))
		case a.kind == textKind && b.kind == textKind && operator == '+' && (a.textType == 0 || b.textType == 0) && s.hasCapacity(len(a.text)+len(b.text)):
			return s.borrow(textKind, append(append(s.scratch, a.text...), b.text...))
		default:
			return operand{}
		}
	}
}

func (s *Scope) hasCapacity(bytes int) bool { return len(s.scratch)+bytes <= fastPathMaxBytes }

// inFastPath is for a list of literals.
func inFastPath(left fastPath, right ast.Node) fastPath {
	list, ok := right.(*ast.ArrayNode)
	if !ok {
		return noFastPath
	}
	items := make([]operand, len(list.Nodes))
	for i, node := range list.Nodes {
		if items[i] = literalOf(node).parsed(); items[i].kind == fallback {
			return noFastPath
		}
	}
	return func(r *record.Record) operand {
		o := left(r).parsed()
		if o.kind == fallback {
			return o
		}
		return boolOperand(slices.ContainsFunc(items, func(item operand) bool { return equalScalars(o, item) }))
	}
}

func (s *Scope) referenceFastPath(ref *reference) fastPath {
	if p := s.projectionOf(ref.root); p != nil {
		return s.contentFastPath(p, ref)
	}
	switch {
	case ref.root == indexRoot:
		return func(*record.Record) operand { return intOperand(int64(s.Index)) }
	case ref.root == timestampRoot:
		return func(r *record.Record) operand { return timeOperand(time.UnixMilli(r.Timestamp)) }
	case len(ref.path) == 0:
		return noFastPath
	case ref.root == headersRoot:
		return func(r *record.Record) operand { return headerOperand(r.Header(ref.path[0].name)) }
	default:
		return func(r *record.Record) operand { return s.meta(r, ref.path[0].name) }
	}
}

func (s *Scope) contentFastPath(p *projection, ref *reference) fastPath {
	route := p.register(ref.path)
	return func(r *record.Record) (o operand) {
		switch content := s.contentFor(p, r); {
		case content.IsNil():
			if !ref.strict {
				return nilOperand
			}
		case content.IsText():
			if len(route) == 0 {
				return typedOperand(content.Format.Type, stringOf(content.Data))
			}
		case p.load(&s.Arena, content) == nil && p.plain.IsJSON():
			if found, left := p.follow(route); found == nil {
				return nilOperand
			} else if left == 0 {
				o, s.scratch = operandOfJSON(s.scratch, p.raw(found))
			}
		}
		return o
	}
}
