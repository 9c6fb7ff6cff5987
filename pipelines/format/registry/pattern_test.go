package registry

import (
	"testing"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

var patternCases = []struct {
	pattern, text     string
	matches, isLinear bool
}{
	{`^[a-z]+\d{2}$`, "ab12", true, true},
	{`^a$`, "a\n", false, true},
	{`^\s$`, "\u00a0", true, true},
	{`^\S$`, "\v", false, true},
	{`^[^\s]$`, "\ufeff", false, true},
	{`^[\S\s]+$`, "a \n😀", true, true},
	{`^[\s-x]$`, "-", true, true},
	{`^[\w-\s]+$`, "a- ", true, true},
	{`^\\s$`, `\s`, true, true},
	{`^.$`, "\r", false, true},
	{`^[.]\.$`, "a.", false, true},
	{`^[^]$`, "\n", true, true},
	{`[]a]`, "a", false, true},
	{`^\p{Lu}$`, "É", true, true},
	{`^(?!\s*$).+`, " \u00a0", false, false},
	{`^(?!\s*$).+`, " a", true, false},
	{`^(?=a)a$`, "a\n", false, false},
	{`^(?=.)\d$`, "٣", false, false},
	{`^(?!a)\_$`, "_", true, false},
	{`^(a|b)\1$`, "aa", true, false},
	{`^\u00e9$`, "é", true, false},
}

func TestPatternsAreECMA262(t *testing.T) {
	for _, c := range patternCases {
		compiled, err := compilePattern(c.pattern)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		if _, isLinear := compiled.(linearPattern); compiled.MatchString(c.text) != c.matches || isLinear != c.isLinear {
			t.Errorf("%s on %q: expected matches=%t, isLinear=%t", c.pattern, c.text, c.matches, c.isLinear)
		}
	}
}

// FuzzPatternEnginesAgree contains the linear engine to the backtracking one, on patterns that are valid ECMA-262.
func FuzzPatternEnginesAgree(f *testing.F) {
	for _, c := range patternCases {
		f.Add(c.pattern, c.text)
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		compiled, _ := compilePattern(pattern)
		linear, isLinear := compiled.(linearPattern)
		reference, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
		if !isLinear || err != nil || !utf8.ValidString(text) {
			return
		}
		reference.MatchTimeout = time.Second
		if expected, err := reference.MatchString(text); err == nil && linear.MatchString(text) != expected {
			t.Errorf("%q on %q: expected %t", pattern, text, expected)
		}
	})
}
