package schema

import (
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonLiteral omits what only YAML takes for a number or a flag, such as 007 and no.
var jsonLiteral = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$`)

// IsText reports whether n is a scalar that is neither a number nor a flag in JSON.
func (n *Node) IsText() bool {
	return n.Kind == Scalar && (n.Quoted || !jsonLiteral.MatchString(n.Text))
}

// AppendJSON appends n as JSON. Keys keep their order, and numbers their digits.
func (n *Node) AppendJSON(dst []byte) []byte {
	switch {
	case n.Kind == Null:
		return append(dst, "null"...)
	case n.Kind == Sequence:
		dst = append(dst, '[')
		for i, item := range n.Items {
			dst = item.AppendJSON(appendComma(dst, i))
		}
		return append(dst, ']')
	case n.Kind == Mapping:
		dst = append(dst, '{')
		for i, field := range n.Fields {
			dst = append(appendQuoted(appendComma(dst, i), field.Key.Text), ':')
			dst = field.Value.AppendJSON(dst)
		}
		return append(dst, '}')
	case n.IsText():
		return appendQuoted(dst, n.Text)
	default:
		return append(dst, n.Text...)
	}
}

func appendComma(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ',')
}

func appendQuoted(dst []byte, text string) []byte {
	quoted, _ := jsontext.AppendQuote(dst, text) // which fixes what is not UTF-8
	return quoted
}
