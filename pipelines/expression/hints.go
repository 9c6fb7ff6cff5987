package expression

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/file"
)

// syntaxHints has a hint for each token that comes from another language, in lower case.
var syntaxHints = map[string]string{
	"=":  "to compare, write ==",
	".":  "a path starts with a name, as in value.status",
	"*":  "to count every record, write count()",
	"is": "write == nil or != nil",

	"and": "write it in lower case", "or": "write it in lower case", "in": "write it in lower case", "not": "write it in lower case",
	"like": "write contains, startsWith, endsWith or matches",
}

var unexpectedToken = regexp.MustCompile(`^unexpected token (?:Operator|Identifier|Bracket)\((".*")\)$`)

// rewriteSyntaxError puts the parser's message in plain words. The hint may be empty.
func (s source) rewriteSyntaxError(message string) (reworded, hint string) {
	if token := unexpectedToken.FindStringSubmatch(message); token != nil {
		word := strings.ToLower(strings.Trim(token[1], `"`))
		if habit := syntaxHints[word]; habit != "" && (word != "*" || strings.TrimSpace(s.text) == "*") {
			hint = "; " + habit
		}
		return "unexpected " + token[1], hint
	}
	switch {
	case message == "unexpected token EOF":
		return "unexpected end of expression", ""
	case strings.HasPrefix(message, "unexpected token String("):
		return "unexpected text", "" // which may be a secret
	case strings.HasPrefix(message, "invalid integer literal"):
		return "the integer before this does not fit 64 bits", ""
	case strings.HasPrefix(message, "unrecognized character") && strings.ContainsAny(message, "“”‘’"):
		return message, "; use straight quotes"
	case strings.HasPrefix(message, "expected at least") && strings.Contains(s.text, "count()"):
		return message, "; to count records, use an aggregate step"
	}
	return message, ""
}

var endsInDashedPath = regexp.MustCompile(`\.\w+(-\w+)*-$`)

// getNameHint is for a name that resembles no known one.
func (s source) getNameHint(name string, at file.Location) string {
	if endsInDashedPath.MatchString(s.text[:s.byteAt(at.From)]) {
		return `; a name with "-" in it goes in brackets, as in headers["x-request-id"]`
	}
	if s.getQuotingHint() != "" {
		return "; for the field, write value." + name
	}
	return fmt.Sprintf("; for the field, write value.%s, and for the text, %[1]q", name)
}

// foreignInterpolation matches ${value.a}, {value.a} and ${! …}, which would pass for plain text.
var foreignInterpolation = regexp.MustCompile(`\$\{!|\$?\{ *(value|headers|meta)\.\w`)

// checkLiteral validates the text between a template's interpolations.
func (s source) checkLiteral() error {
	if at := foreignInterpolation.FindStringIndex(s.masked); at != nil {
		return s.node.ErrorAt(s.offset+at[0], `this interpolates nothing; write {{ value.name }} to interpolate, or {{ "{" }} for the brace itself`)
	}
	return nil
}
