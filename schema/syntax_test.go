package schema_test

import (
	"strings"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

const (
	quotingHint = "; put the whole value in quotes"
	tag         = `a leading "!" starts a YAML tag` + quotingHint
	template    = `a leading "{{" starts a YAML mapping` + quotingHint
	quoted      = `YAML ends a value at its closing quote; put the whole value in the other kind of quotes, as in '"a" + b'`
	colon       = `YAML takes ": " for the end of a key` + quotingHint
	tab         = "YAML does not allow a tab here; indent with spaces"
	noBreak     = "a no-break space (U+00A0), as web pages have them, is used where YAML needs a plain space"
	inBraces    = "between braces or brackets, a value that contains "
	noAnchor    = `a leading "*" starts a YAML alias, and no anchor above has this name; if it is text, put the whole value in quotes`
)

// pitfalls are values that YAML misreads. Each is tried from column 13 of line 4.
var pitfalls = []errorCase{
	{`a ? b : c`, "4:19: " + colon},
	{`é ? b : c`, "4:19: " + colon},
	{`{{ key }}`, "4:13: " + template},
	{`{{ key }} and more`, "4:13: " + template},
	{`{{ key }}: {{ value }}`, "4:13: " + template},
	{`{url: {{ key }}/a}`, "4:19: " + template},
	{`{url: a/{{ key }}}`, "4:21: " + inBraces + `"{" needs quotes`},
	{`{topic: ${WORD}}`, "4:21: " + inBraces + `"${…}" needs quotes`},
	{`[a, ${WORD}]`, "4:17: " + inBraces + `"${…}" needs quotes`},
	{`{a: x ?? y}`, "4:19: " + inBraces + `"?" needs quotes`},
	{`{a: xs[0]}`, "4:19: " + inBraces + `"[" needs quotes`},
	{`{a: f(x, y)}`, "4:17: " + inBraces + `"," needs quotes`},
	{`{a: 1 b: 2}`, "4:20: " + inBraces + `": " needs quotes; or a comma is missing`},
	{`{a: "x" + y}`, "4:21: " + quoted},
	{`{a: 1`, `4:13: this "{" is not closed, or a comma is missing inside it`},
	{`[a, b`, `4:13: this "[" is not closed, or a comma is missing inside it`},
	{`"a" + b`, "4:13: " + quoted},
	{`'a' in xs`, "4:13: " + quoted},
	{`"a" > b`, "4:13: " + quoted},
	{`"a" == b ? c : d`, "4:13: " + quoted},
	{`[1, 2] == xs`, `4:13: YAML ends a value that starts with "[" where that closes` + quotingHint},
	{`"open`, "4:13: this quote is never closed"},
	{`"\d+"`, "4:14: between double quotes a backslash starts an escape; double it, or use single quotes"},
	{`!value.ok`, "4:13: " + tag},
	{`! value.ok`, "4:13: " + tag},
	{`!(a > b)`, "4:13: " + tag},
	{`!a && b`, "4:13: " + tag},
	{`!!str 5`, "4:13: " + tag},
	{`! [a]`, "4:13: " + tag},
	{`{a: ! b}`, "4:17: " + tag},
	{`&a ! b`, "4:16: " + tag},
	{`&copy 2024`, `4:13: a leading "&" starts a YAML anchor, which nothing uses; remove it, or put the whole value in quotes`},
	{`&& b`, `4:13: a leading "&" starts a YAML anchor` + quotingHint},
	{`*star`, "4:13: " + noAnchor},
	{`*.json`, "4:13: " + noAnchor},
	{`[*.json]`, "4:14: " + noAnchor},
	{`@home`, `4:13: YAML does not let a value start with "@"` + quotingHint},
	{"`raw`", "4:13: YAML does not let a value start with \"`\"" + quotingHint},
	{`- value.n`, `4:13: YAML does not let a value start with "-"` + quotingHint},
	{`> 5 + x`, `4:13: a leading ">" starts a block of text on the next line; move the text there, or put the whole value in quotes`},
}

func pitfallFile(value string) string {
	return "name: n\nsteps:\n  - map: a\n  - filter: " + value + "\n  - map: b\n"
}

func TestYAMLPitfalls(t *testing.T) {
	for _, test := range pitfalls {
		t.Run(test.src, func(t *testing.T) {
			src := pitfallFile(test.src)
			_, err := load(src)
			equal(t, headlines(err), test.expected)

			_, fromWindows := load("\uFEFF" + strings.ReplaceAll(src, "\n", "\r\n"))
			equal(t, fromWindows.Error(), err.Error())
		})
	}
}

var indentationErrors = []errorCase{
	{"a: b: c", "1:5: " + colon},
	{"a:\u00a01\nb: 2", "1:1: " + noBreak},
	{"a:\n\u00a0\u00a0b: 2", "2:1: " + noBreak},
	{"a:\n  - b:\u00a02", "2:5: " + noBreak},
	{"```yaml\na: 1\n```", "1:1: this is a Markdown code fence; remove the line"},
	{"a:\n\tb: 1", "2:1: " + tab},
	{"a: 1\n\tb: 1", "2:1: " + tab},
	{"a: |\n\ttext", "2:1: " + tab},
	{"a:\n    b: 1\n  c: 2", "3:3: this line does not line up with those above it; check its indentation"},
	{"x: 1\na:\n  - b\n  c: 2", "4:3: this line does not line up with those above it; check its indentation"},
	{"a: 1\n  b: 2", `2:3: this line continues the value above, which cannot contain ": "; line the key up with its neighbors, or put the whole value in quotes`},
	{"a: 1\nb:2\nc: 3", `2:1: expected "key: value"; a key needs a colon and a space, and the rest of a value needs indenting`},
	{`full name: "a" + b`, "1:12: " + quoted},
	{"a: [\n", "2:1: invalid YAML: did not find expected node content"},
	{"a: 1\nb: 2\na: 3", `3:1: the key "a" is already on line 1`},
	{"[a]: 1", "1:1: a key must be text, not a list"},
	{"! a: 1", "1:1: " + tag},
	{"a: &x [*x]", "1:8: this alias is inside the value that it refers to"},
	{"a: &x {<<: *x}", "1:12: this alias is inside the value that it refers to"},
	{"<<: text", `1:1: "<<" takes a mapping or a list of mappings, such as "<<: *name"`},
	{"a: 1\nb: \xff", "2:4: the file is not valid UTF-8; save it with that encoding"},
	{"a\x00:\x00", "1:2: the file is not valid UTF-8; save it with that encoding"},
	{"a: 1\nb: \x1b[0m", `2:4: the character U+001B is not allowed; between double quotes, write \u001B`},
	{"a: x\u2028y", `1:5: the character U+2028 is not allowed; between double quotes, write \u2028`},
}

func TestIndentationErrors(t *testing.T) {
	for _, test := range indentationErrors {
		t.Run(test.src, func(t *testing.T) {
			_, err := schema.Parse("p.yaml", []byte(test.src), nil)
			equal(t, headlines(err), test.expected)
		})
	}
}
