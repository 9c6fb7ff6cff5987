package expression

import (
	"fmt"
	"strings"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Template is text with {{ expression }} interpolations. Braces in the value of an
// environment variable are literal. The zero Template is empty.
type Template struct {
	node  *schema.Node
	parts []templatePart
	tail  string
}

// A templatePart is literal text and the interpolation that follows it.
type templatePart struct {
	literal       string
	interpolation *program
}

// UnmarshalNode implements [schema.Unmarshaler].
func (t *Template) UnmarshalNode(node *schema.Node) error {
	if node.Kind != schema.Scalar {
		return node.Errorf(`expected text; a template that starts with "{{" or "[", or contains ": ", needs quotes around it`)
	}
	if cutsTemplate(node.Comment()) {
		return node.ErrorAt(len(node.Text), "the text ends here%s", getCommentHint)
	}
	*t = Template{node: node}
	var errs []error
	rest := newSource(node)
	for {
		open := strings.Index(rest.masked, "{{")
		if open < 0 {
			t.tail = rest.text
			return schema.Join(append(errs, rest.checkLiteral())...)
		}
		start := open + len("{{")
		length := getInterpolationLength(rest.masked[start:])
		if length < 0 {
			return schema.Join(append(errs, node.ErrorAt(rest.offset+open, `this {{ is never closed; for the braces themselves, write {{ "{{" }}`))...)
		}
		interpolation, err := rest.part(start, start+length).compile(recordRoots)
		errs = append(errs, err, rest.part(0, open).checkLiteral())
		t.parts = append(t.parts, templatePart{rest.text[:open], interpolation})
		rest = rest.part(start+length+len("}}"), len(rest.text))
	}
}

// cutsTemplate distinguishes the rest of "order #{{ key }}" or "room #12" from a YAML comment.
func cutsTemplate(comment string) bool {
	remark := strings.TrimLeft(strings.TrimSpace(comment), "#")
	return strings.Contains(remark, "}}") || remark != "" && remark[0] != ' '
}

// getInterpolationLength finds the "}}" that is outside all quotes and braces.
func getInterpolationLength(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			} else if c == '\\' && quote != '`' {
				i++
			}
		case c == '"', c == '\'', c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return -1
}

// Describe implements [schema.Unmarshaler].
func (*Template) Describe() schema.Description {
	return schema.Description{Name: "template", JSONSchema: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

// IsSet reports whether the field was given.
func (t *Template) IsSet() bool { return t.node != nil }

// Position returns where the template is written.
func (t *Template) Position() schema.Position { return t.node.Position() }

// Literal returns the text of a template that inserts nothing.
func (t *Template) Literal() (string, bool) {
	if len(t.parts) > 0 {
		return "", false
	}
	return t.tail, true
}

// Prefix returns the text before the first interpolation, which every result starts with.
func (t *Template) Prefix() string {
	if len(t.parts) > 0 {
		return t.parts[0].literal
	}
	return t.tail
}

// Bind returns a function that fills the template in. Its result is valid until
// its next call.
func (t *Template) Bind(s *Scope) func(*record.Record) ([]byte, error) {
	return t.BindEscaped(s, func(dst, inserted []byte) ([]byte, error) { return append(dst, inserted...), nil })
}

// BindEscaped is [Template.Bind] with escape to append each interpolated value, or to
// reject it. Escape must not change or keep those bytes.
func (t *Template) BindEscaped(s *Scope, escape func(dst, inserted []byte) ([]byte, error)) func(*record.Record) ([]byte, error) {
	interpolations := make([]*Evaluator, len(t.parts))
	for i, part := range t.parts {
		interpolations[i] = part.interpolation.bind(s)
	}
	buffer := []byte{}
	return func(r *record.Record) ([]byte, error) {
		out := buffer[:0]
		for i, interpolation := range interpolations {
			text, err := interpolation.text(r)
			if err != nil {
				return nil, err
			}
			if out, err = escape(append(out, t.parts[i].literal...), bytesOf(text)); err != nil {
				return nil, err
			}
		}
		if out = append(out, t.tail...); cap(out) <= maxRetainedScratch {
			buffer = out
		}
		return out, nil
	}
}

// text evaluates an interpolation. The result is valid until the next evaluation.
func (e *Evaluator) text(r *record.Record) (string, error) {
	e.begin()
	o, err := e.evaluate(r)
	if err != nil {
		return "", err
	}
	if o.kind == nilKind {
		return "", e.explain(fmt.Errorf("{{ %s }} is nil; %w", label(e.program.tree), errNil), r)
	}
	return e.scope.asText(o).text, nil
}
