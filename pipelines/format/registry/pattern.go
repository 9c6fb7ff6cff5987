package registry

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// matchTimeout bounds one match of a pattern that needs backtracking.
const matchTimeout = time.Second

// The members of ECMA-262's \s and \S. Go's \s is ASCII.
const (
	spaceRanges    = "\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
	nonSpaceRanges = "\x00-\x08\x0e-\x1f!-\u009f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
	allRanges      = "\x00-\U0010ffff"
)

var (
	// patternToken matches one escape, character class or dot.
	patternToken = regexp.MustCompile(`(?s)\\.|\[(?:\\.|[^\]\\])*\]|\.`)
	// classToken matches one escape; \s and \S include a hyphen that follows, which cannot start a range.
	classToken = regexp.MustCompile(`(?s)\\[sS]-?|\\.`)
	dotAllFlag = regexp.MustCompile(`\(\?[im]*s`)
)

// compilePattern compiles an ECMA-262 regular expression: for Go's linear-time engine
// if that has the syntax, and for a backtracking one if not, as with lookahead.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(translatePattern(pattern)); err == nil {
		return linearPattern{linear, pattern}, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		// Only without the Unicode flag may any character be escaped, as in \_.
		if backtracking, err = regexp2.Compile(pattern, regexp2.ECMAScript); err != nil {
			return nil, err
		}
	}
	backtracking.MatchTimeout = matchTimeout
	return backtrackingPattern{backtracking}, nil
}

// translatePattern rewrites the constructs that have another meaning in Go's syntax.
func translatePattern(pattern string) string {
	dotAll := dotAllFlag.MatchString(pattern)
	return patternToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "." && !dotAll:
			return "[^\n\r\u2028\u2029]"
		case token == "[]":
			return "[^" + allRanges + "]"
		case token == "[^]":
			return "[" + allRanges + "]"
		case token == `\s`, token == `\S`:
			return "[" + escapeReplacer.Replace(token) + "]"
		case token[0] == '[':
			return classToken.ReplaceAllStringFunc(token, escapeReplacer.Replace)
		}
		return token
	})
}

var escapeReplacer = strings.NewReplacer(`\s-`, spaceRanges+`\-`, `\S-`, nonSpaceRanges+`\-`, `\s`, spaceRanges, `\S`, nonSpaceRanges)

type linearPattern struct {
	*regexp.Regexp
	source string
}

func (p linearPattern) String() string { return p.source }

type backtrackingPattern struct{ *regexp2.Regexp }

// A matchError ends a validation. The validator takes only a boolean, and false would pass under `not`.
type matchError struct{ pattern string }

func (e matchError) Error() string {
	return fmt.Sprintf("the schema's pattern %.100q exceeded its match timeout of %s; simplify the pattern", e.pattern, matchTimeout)
}

func (p backtrackingPattern) MatchString(text string) bool {
	matches, err := p.Regexp.MatchString(text)
	if err != nil { // it quotes text
		panic(matchError{p.String()})
	}
	return matches
}

// validateInstance is schema.Validate, which may also return a matchError.
func validateInstance(schema *jsonschema.Schema, instance any) (err error) {
	defer func() {
		switch recovered := recover().(type) {
		case nil:
		case matchError:
			err = recovered
		default:
			panic(recovered)
		}
	}()
	return schema.Validate(instance)
}
