package schema

import (
	"regexp"
	"slices"
	"strings"
)

// variableStart matches an escape, a whole ${NAME}, or the start of ${NAME:-default}.
var variableStart = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)(\}|:-)`)

// substitution records that a span of the written text became a span of Text.
type substitution struct {
	written, text span
	variable      string // whose value the text is; "" for an escape or a default
}

// substitute fills n.Text from n.written, and returns the errors in it. Values
// are not scanned again, so they keep every byte.
func (n *Node) substitute(lookup func(string) (string, bool)) []error {
	var (
		text strings.Builder
		errs []error
		done int // of n.written
	)
	replace := func(written span, value, variable string) {
		text.WriteString(n.written[done:written.start])
		n.substitutions = append(n.substitutions, substitution{written, span{text.Len(), text.Len() + len(value)}, variable})
		text.WriteString(value)
		done = written.end
	}
	// The caps bound the work that one scalar can cause; the walker rejects one so long.
	for from := 0; len(errs) < maxErrorsShown && text.Len() <= maxExpandedSize; {
		match := variableStart.FindStringSubmatchIndex(n.written[from:])
		if match == nil {
			break
		}
		start, end := from+match[0], from+match[1]
		if match[2] < 0 {
			replace(span{start, start + 1}, "", "")
			from = end
			continue
		}
		name, hasDefault := n.written[from+match[2]:from+match[3]], n.written[end-1] == '-'
		fail := func(format string) { errs = append(errs, n.source.errorf(n.locate(start), format, name)) }
		value, set := lookup(name)
		switch {
		case hasDefault:
			length := defaultLength(n.written[end:])
			switch {
			case length < 0:
				fail(`the default of ${%s} has no closing "}"`)
				length = len(n.written) - end
			case strings.Contains(n.written[end:end+length], "${"):
				fail(`the default of ${%s} cannot contain another "${"`)
			case value == "": // keep the default where it is, and drop what surrounds it
				replace(span{start, end}, "", "")
				replace(span{end + length, end + length + 1}, "", "")
			default:
				replace(span{start, end + length + 1}, value, name)
			}
			end += length
		case set:
			replace(span{start, end}, value, name)
		default:
			fail("the environment variable %[1]s is not set; set it, or give a default with ${%[1]s:-default}")
		}
		from = end
	}
	text.WriteString(n.written[done:])
	n.Text = text.String()
	return errs
}

// defaultLength finds the brace that ends a default, or -1. Braces inside pair up,
// so that a default may contain JSON or a template.
func defaultLength(text string) int {
	depth := 0
	for i, r := range text {
		switch {
		case r == '{':
			depth++
		case r == '}' && depth == 0:
			return i
		case r == '}':
			depth--
		}
	}
	return -1
}

// textByVariable is what a message shows instead of Text, or "" if Text contains no
// environment variable's value and may be shown.
func (n *Node) textByVariable() string {
	for _, s := range n.substitutions {
		switch {
		case s.variable == "" || s.text.start == s.text.end:
		case s.text == span{0, len(n.Text)}:
			return "the value of ${" + s.variable + "}"
		default:
			return "the text made with ${" + s.variable + "}"
		}
	}
	return ""
}

// Conceal replaces the values of n's environment variables with their names, in text that was derived from n.
func (n *Node) Conceal(text string) string {
	var pairs []string
	for _, s := range n.substitutions {
		if s.variable != "" && s.text.start < s.text.end {
			pairs = append(pairs, n.Text[s.text.start:s.text.end], "${"+s.variable+"}")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// VariableMask replaces each byte of an environment variable's value in [Node.MaskedText].
const VariableMask = 0

// MaskedText returns Text with the values of environment variables masked, so that a
// parser finds only the syntax that the file itself has. Offsets are the same in both.
func (n *Node) MaskedText() string {
	masked := []byte(n.Text)
	for _, s := range n.substitutions {
		if s.variable != "" {
			clear(masked[s.text.start:s.text.end])
		}
	}
	return string(masked)
}

// writtenOffset maps a byte offset of Text to one of the text as written.
func (n *Node) writtenOffset(offset int) int {
	for _, s := range slices.Backward(n.substitutions) {
		if offset >= s.text.end {
			return s.written.end + offset - s.text.end
		}
		if offset >= s.text.start {
			return s.written.start
		}
	}
	return offset
}
