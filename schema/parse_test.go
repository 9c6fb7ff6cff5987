package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

func TestDocuments(t *testing.T) {
	roots, err := schema.Parse("p.yaml", []byte("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n---\nc: d: e\n"), nil)
	equal(t, headlines(err), "9:5: "+colon)
	if len(roots) != 2 {
		t.Fatalf("got %d documents", len(roots))
	}
	equal(t, roots[1].Get("b").Position().String(), "p.yaml:7:4")
	equal(t, roots[1].Get("absent"), roots[1])
	equal(t, roots[1].Has("absent"), false)
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, src := range map[string]string{
		"mark and CRLF": "\uFEFF#\r\na: é\r\n",
		"CR":            "#\ra: é",
		"UTF-16LE":      "\xff\xfe#\x00\r\x00\n\x00a\x00:\x00 \x00\xe9\x00",
		"UTF-16BE":      "\xfe\xff\x00#\x00\n\x00a\x00:\x00 \x00\xe9",
	} {
		t.Run(name, func(t *testing.T) {
			value := mustParse(t, src).Get("a")
			equal(t, value.Text+" at "+value.Position().String(), "é at p.yaml:2:4")
		})
	}
}

func TestMerges(t *testing.T) {
	root := mustParse(t, "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2, d: 2}\nz: {first: 0, <<: [*x, *y], d: 3, '<<x': 4}")
	var got []string
	for _, field := range root.Get("z").Fields {
		got = append(got, field.Key.Text+"="+field.Value.Text)
	}
	equal(t, strings.Join(got, " "), "first=0 a=1 b=1 c=2 d=3 <<x=4")
}

func TestLimits(t *testing.T) {
	doubling := func(first string, levels int) string {
		src := "a0: &a0 " + first + "\n"
		for i := range levels {
			src += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		}
		return src
	}
	nest := func(levels int, inner string) string {
		return strings.Repeat("[", levels) + inner + strings.Repeat("]", levels)
	}
	for name, test := range map[string]errorCase{
		"size":           {strings.Repeat("#", schema.MaxFileSize+1), "1:1: the file is larger than 1MiB"},
		"at the depth":   {nest(64, ""), ""},
		"depth":          {nest(64, "a"), "1:65: values are nested more than 64 levels deep"},
		"yaml.v3's":      {nest(20_000, ""), "1:10001: values are nested more than 64 levels deep"},
		"depth by alias": {"a: &a " + nest(40, "") + "\nb: " + nest(40, "*a"), "2:44: values are nested more than 64 levels deep"},
		"nodes":          {doubling("x", 50), "16:18: the file contains more than 100000 values, with its aliases expanded"},
		"text":           {doubling(strings.Repeat("x", 500_000), 9), "6:10: the file contains more than 16MiB of text, with its aliases and variables expanded"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := schema.Parse("p.yaml", []byte(test.src), nil)
			equal(t, headlines(err), test.expected)
		})
	}
}

func TestVariables(t *testing.T) {
	for written, expected := range map[string]string{
		`${WORD}`:             "hunter2",
		`a${FIVE}b${FIVE}`:    "a5b5",
		`${EMPTY}`:            "",
		`${NULL}`:             "null",
		`${FIVE:-6}`:          "5",
		`${UNSET:-a:-b}`:      "a:-b",
		`${UNSET:-}`:          "",
		`${EMPTY:-6}`:         "6",
		`${UNSET:-/{{ k }}}!`: "/{{ k }}!",
		`${FIVE:-/{{ k }}}!`:  "5!",
		`$${UNSET} ${FIVE}`:   "${UNSET} 5",
		`$ $$ $env ${a.b} ${`: "$ $$ $env ${a.b} ${",
	} {
		n := mustParse(t, "a: "+written).Get("a")
		equal(t, n.Text, expected)
		equal(t, n.Kind, schema.Scalar)
	}
}

func TestVariableKeepsEveryByte(t *testing.T) {
	for _, value := range []string{`"double" 'single'`, "a: b", "a #b", "two\nlines\r\n", " padded\t", `\n`, "${V} $${V}", "!*&[{", "\xff\x00"} {
		for _, written := range []string{"${V}", `"${V}"`, "'${V}'", "|-\n  ${V}", ">-\n  ${V}", "${V:-other}"} {
			roots, err := schema.Parse("p.yaml", []byte("name: "+written), func(string) (string, bool) { return value, true })
			var d document
			equal(t, schema.Join(err, schema.Decode(roots[0], &d, catalog)), nil)
			equal(t, d.Name, value)
		}
	}
}

func TestErrorAt(t *testing.T) {
	for _, value := range []string{
		`§`,
		`é + ü  §`,
		"a +\n    b\n\n    + §",
		`'it''s ''§'`,
		`"\"\\\t\n\x41\x20\u00e9\U0001F600\ \_§"`,
		"\"a \\\n    \\ b\n    \\t§\"",
		"|\n    a\n\n      # b §\n",
		">2- # comment\n     a\n    b §",
		"&used\n    # comment\n    a §\n  c: *used",
		`${WORD} $${X} ${EMPTY}${FIVE:-long default}§`,
		`${UNSET:-a §}`,
	} {
		t.Run(value, func(t *testing.T) {
			src := "a:\n  b: " + value
			before, _, _ := strings.Cut(src, "§")
			lines := strings.Split(before, "\n")
			n := mustParse(t, src).Get("a").Get("b")
			got := headlines(n.ErrorAt(strings.Index(n.Text, "§"), "here"))
			equal(t, got, fmt.Sprintf("%d:%d: here", len(lines), len([]rune(lines[len(lines)-1]))+1))
		})
	}
}

func TestErrorAtEdges(t *testing.T) {
	n := mustParse(t, `a: "x ${SIGN} y"`).Get("a")
	for offset, expected := range map[int]string{-1: "1:5: here", 1: "1:6: here", 4: "1:7: here", len(n.Text): "1:16: here", 99: "1:16: here"} {
		equal(t, headlines(n.ErrorAt(offset, "here")), expected)
	}
}

func TestComment(t *testing.T) {
	for value, expected := range map[string]string{
		"filter(xs, # > 1)":  " # > 1)",
		"a +\n  é   # note":  "   # note",
		"${WORD} # note":     " # note",
		"# > 1":              " # > 1",
		"a#b":                "",
		"a\n# next line":     "",
		`"a" # after quotes`: "",
		"| # header\n  a":    "",
	} {
		equal(t, mustParse(t, "a: "+value+"\nb: 1").Get("a").Comment(), expected)
	}
}

func TestNodesWithoutAFile(t *testing.T) {
	for _, n := range []*schema.Node{nil, {Kind: schema.Scalar, Text: "text"}} {
		equal(t, n.Get("a").Errorf("no place").Error(), "no place")
		equal(t, n.ErrorAt(2, "no place").Error(), "no place")
		equal(t, n.Position(), schema.Position{})
		equal(t, n.Comment(), "")
	}
}
