package expression

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/schema"
)

// parseShape makes one tree of a scalar, or of the scalars in a list or mapping.
func parseShape(node *schema.Node, roots []root) (ast.Node, error) {
	var errs []error
	parseChild := func(child *schema.Node) ast.Node {
		tree, err := parseShape(child, roots)
		errs = append(errs, err)
		return tree
	}
	switch node.Kind {
	case schema.Sequence:
		list := &ast.ArrayNode{}
		for _, item := range node.Items {
			list.Nodes = append(list.Nodes, parseChild(item))
		}
		return list, schema.Join(errs...)
	case schema.Mapping:
		mapping := &ast.MapNode{}
		for _, f := range node.Fields {
			mapping.Pairs = append(mapping.Pairs, &ast.PairNode{Key: &ast.StringNode{Value: f.Key.Text}, Value: parseChild(f.Value)})
		}
		return mapping, schema.Join(errs...)
	case schema.Null:
		if node.Text == "" {
			return nil, node.Errorf("an expression is missing here; for no value, write nil")
		}
		return &ast.NilNode{}, nil
	default:
		return newSource(node).parse(roots)
	}
}

// A source is the text of one expression, and its offset in a scalar.
type source struct {
	node   *schema.Node
	offset int
	text   string
	// masked is text with the values of environment variables masked.
	masked string
}

func newSource(node *schema.Node) source {
	return source{node: node, text: node.Text, masked: node.MaskedText()}
}

func (s source) part(from, to int) source {
	return source{node: s.node, offset: s.offset + from, text: s.text[from:to], masked: s.masked[from:to]}
}

var (
	stringLiteral = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`")
	maskedValue   = regexp.MustCompile(string(rune(schema.VariableMask)) + "+")
)

// escapeVariables keeps the value of an environment variable inside a string literal
// as it is, whatever quotes and backslashes it has. The result has nothing masked.
func (s source) escapeVariables() source {
	var escaped strings.Builder
	copied := 0
	for _, literal := range stringLiteral.FindAllStringIndex(s.masked, -1) {
		quote := s.masked[literal[0] : literal[0]+1]
		escaper := strings.NewReplacer(`\`, `\\`, quote, `\`+quote, "\n", `\n`, "\r", `\r`)
		if quote == "`" {
			escaper = strings.NewReplacer(quote, quote+quote)
		}
		for _, value := range maskedValue.FindAllStringIndex(s.masked[literal[0]:literal[1]], -1) {
			start, end := literal[0]+value[0], literal[0]+value[1]
			escaped.WriteString(s.text[copied:start] + escaper.Replace(s.text[start:end]))
			copied = end
		}
	}
	s.text = escaped.String() + s.text[copied:]
	s.masked = s.text
	return s
}

// byteAt converts one of expr's positions, which count characters.
func (s source) byteAt(character int) int { return findCharacterOffset(s.text, character) }

func (s source) errorAt(at file.Location, format string, args ...any) error {
	from := s.offset + s.byteAt(at.From)
	if at.To-at.From > 1 && s.inVariable(from, s.offset+s.byteAt(at.To-1)) {
		// The usual message would quote the value, which may be a secret.
		return s.node.ErrorAt(from, `this environment variable's value is not valid in the expression; text needs quotes that YAML leaves, as in '"${NAME}"'`)
	}
	return s.node.ErrorAt(from, format, args...)
}

// inVariable reports whether two characters came from one ${NAME}, the only case in
// which they have the same position in a file.
func (s source) inVariable(first, last int) bool {
	place := func(offset int) schema.Position {
		placed, _ := errors.AsType[*schema.Error](s.node.ErrorAt(offset, ""))
		return placed.Position
	}
	return place(first) == place(last) && place(first) != schema.Position{}
}

// parse returns a checked tree, with its references folded.
func (s source) parse(roots []root) (ast.Node, error) {
	if strings.TrimSpace(s.text) == "" {
		return nil, s.errorAt(file.Location{}, "an expression is missing here%s", s.getQuotingHint())
	}
	s = s.escapeVariables()
	config := checkerConfig(roots)
	tree, err := parser.ParseWithConfig(s.text, config)
	if err != nil {
		return nil, s.syntaxError(err)
	}
	walk(&tree.Node, simplify)
	if err := s.checkNames(tree.Node, roots); err != nil {
		return nil, err
	}
	walk(&tree.Node, hideIndexedType)
	if _, err := checker.Check(tree, config); err != nil {
		at, message := locate(err)
		return nil, s.errorAt(at, "%s", strings.TrimSpace(typeNames.Replace(message)))
	}
	walk(&tree.Node, restoreIndexed)
	if err := s.checkLiterals(tree.Node); err != nil {
		return nil, err
	}
	walk(&tree.Node, s.foldLiteral)
	foldReferences(&tree.Node, roots)
	return tree.Node, nil
}

// typeNames spares users the Go in the checker's messages.
var typeNames = strings.NewReplacer(
	"map[string]interface {}", "mapping", "[]interface {}", "list", "interface {}", "any",
	"float64", "float", "time.Time", "time", "time.Duration", "duration",
)

func checkerConfig(roots []root) *conf.Config {
	env := types.Map{}
	for _, name := range roots {
		switch name {
		case timestampRoot:
			env[string(name)] = types.TypeOf(time.Time{})
		case indexRoot:
			env[string(name)] = types.Int
		default:
			env[string(name)] = types.Any
		}
	}
	config := conf.New(env)
	config.Functions[untypedName] = &builtin.Function{Name: untypedName, Types: []reflect.Type{reflect.TypeFor[func(any) any]()}}
	for name, f := range functions {
		if f.signature != nil {
			config.Functions[name] = &builtin.Function{Name: name, Types: []reflect.Type{reflect.TypeOf(f.signature).Elem()}}
		}
	}
	return config
}

func locate(err error) (file.Location, string) {
	if placed, ok := errors.AsType[*file.Error](err); ok {
		return placed.Location, placed.Message
	}
	return file.Location{}, err.Error()
}

func (s source) syntaxError(err error) error {
	at, message := locate(err)
	message, hint := s.rewriteSyntaxError(message)
	hint = cmp.Or(hint, s.getQuotingHint())
	if s.node.Comment() != "" {
		hint = getCommentHint
	} else if strings.HasPrefix(s.text, "{{") {
		message, hint = "this field is an expression, not a template", ", so omit {{ }}"
	}
	return s.errorAt(at, "%s%s", message, hint)
}

const getCommentHint = `; " #" starts a YAML comment, so put the whole value in quotes`

// getQuotingHint is for a scalar that may have been meant as a string: YAML strips one pair of quotes.
func (s source) getQuotingHint() string {
	bare := !strings.ContainsAny(s.text, " .([")
	if s.text != s.node.Text || strings.ContainsAny(s.text, `"'`) || !s.node.Quoted && !bare {
		return ""
	}
	if len(s.text) > maxHintLength || strings.ContainsAny(s.text, "\\\n") {
		return `; if it is meant as text, write '"…"'`
	}
	return fmt.Sprintf(`; if it is meant as text, write '%q'`, s.text)
}

const maxHintLength = 40

// simplify hides from the checker the types that expressions here do not distinguish:
// null and nil, bytes and text, and a month or weekday and its number.
func simplify(at *ast.Node) {
	switch node := (*at).(type) {
	case *ast.IdentifierNode:
		if node.Value == "null" {
			ast.Patch(at, &ast.NilNode{})
		}
	case *ast.BytesNode:
		ast.Patch(at, &ast.StringNode{Value: string(node.Value)})
	case *ast.CallNode:
		if name := methodName(node.Callee); name == "Month" || name == "Weekday" {
			node.SetType(reflect.TypeFor[int]())
		}
	}
}

// untypedName is a function that only the checker sees, and that no expression can name.
const untypedName = "(untyped)"

// hideIndexedType lets text be indexed, which the checker would reject.
func hideIndexedType(at *ast.Node) {
	if node, ok := (*at).(*ast.MemberNode); ok && literalOf(node.Property).kind != textKind {
		node.Node = &ast.CallNode{Callee: &ast.IdentifierNode{Value: untypedName}, Arguments: []ast.Node{node.Node}}
	}
}

func restoreIndexed(at *ast.Node) {
	if name, args := callOf(*at); name == untypedName {
		*at = args[0]
	}
}

// foldLiteral makes a decimal of a literal, with the digits that it was written with.
func (s source) foldLiteral(at *ast.Node) {
	var constant any
	switch node := (*at).(type) {
	case *ast.FloatNode:
		constant = toResult(parseNumberText(strconv.FormatFloat(node.Value, 'e', -1, 64))).boxed()
		if digits := s.text[s.byteAt(node.Location().From):s.byteAt(node.Location().To)]; jsontext.Value(digits).IsValid() {
			constant = numeral(digits)
		}
	case *ast.UnaryNode:
		if inner, ok := node.Node.(*ast.ConstantNode); ok && node.Operator == "-" {
			if digits, ok := inner.Value.(numeral); ok && digits[0] != '-' {
				constant = "-" + digits
			}
		}
	}
	if constant != nil {
		folded := &ast.ConstantNode{Value: constant}
		folded.SetType(reflect.TypeFor[float64]())
		*at = folded
	}
}
