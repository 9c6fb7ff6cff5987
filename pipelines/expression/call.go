package expression

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/pipectl/pipectl/schema"
)

// A Call is one call of an aggregate function, such as sum(value.qty).
type Call struct {
	Name string
	Args []*Expr
}

// ParseCall reads a node that is exactly one call of a known name. Counting the
// arguments is left to the caller. The second argument of fold also sees acc.
func ParseCall(node *schema.Node, known []string) (Call, error) {
	name, sources, err := splitCall(newSource(node).escapeVariables(), known)
	if err != nil {
		return Call{}, err
	}
	call := Call{Name: name}
	var errs []error
	for i, arg := range sources {
		roots := recordRoots
		if name == "fold" && i == 1 {
			roots = foldRoots
		}
		code, err := arg.compile(roots)
		errs = append(errs, err)
		call.Args = append(call.Args, &Expr{compiled{node: node, program: code}})
	}
	if err := schema.Join(errs...); err != nil {
		return Call{}, err
	}
	return call, nil
}

func (s source) compile(roots []root) (*program, error) {
	tree, err := s.parse(roots)
	if err != nil {
		return nil, err
	}
	return newProgram(tree)
}

// splitCall works on tokens, because the parser has its own sum and count: they
// are aggregates outside, and functions of a list inside the arguments.
func splitCall(s source, known []string) (name string, args []source, err error) {
	tokens, err := lexer.Lex(file.NewSource(s.text))
	if err != nil {
		return "", nil, s.syntaxError(err)
	}
	head := tokens[0]
	switch {
	case s.node.Kind != schema.Scalar || !head.Is(lexer.Identifier):
		return "", nil, newNotOneCallError(s, head, known)
	case !slices.Contains(known, head.Value):
		if hint := schema.Suggest(head.Value, known); hint != "" {
			return "", nil, s.errorAt(head.Location, "unknown aggregate function %s%s", head.Value, hint)
		}
		return "", nil, newNotOneCallError(s, head, known)
	case !tokens[1].Is(lexer.Bracket, "("):
		return "", nil, s.errorAt(head.Location, "%s needs its parentheses: write %[1]s() or %[1]s(x)", head.Value)
	}
	depth, start := 0, s.byteAt(tokens[1].To)
	for i, token := range tokens[2:] {
		switch {
		case token.Is(lexer.Bracket, "(", "[", "{"):
			depth++
		case token.Is(lexer.Bracket) && depth > 0:
			depth--
		case token.Is(lexer.Operator, ",") && depth == 0:
			args = append(args, s.part(start, s.byteAt(token.From)))
			start = s.byteAt(token.To)
		case token.Is(lexer.Bracket, ")"):
			if next := tokens[i+3]; !next.Is(lexer.EOF) {
				return "", nil, newNotOneCallError(s, next, known)
			}
			if last := s.part(start, s.byteAt(token.From)); strings.TrimSpace(last.text) != "" {
				args = append(args, last)
			}
			return head.Value, args, nil
		case token.Is(lexer.Bracket):
			return "", nil, s.errorAt(token.Location, "unexpected %s", token.Value)
		}
	}
	return "", nil, s.syntaxError(&file.Error{Location: tokens[1].Location, Message: "this parenthesis is never closed"})
}

func newNotOneCallError(s source, at lexer.Token, known []string) error {
	return s.errorAt(at.Location, "expected exactly one call of %s; to compute with results, name each here and add a map step after",
		strings.Join(known, ", "))
}
