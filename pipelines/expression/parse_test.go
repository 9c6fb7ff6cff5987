package expression

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/expr-lang/expr/builtin"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// checkValidationErrors takes YAML, and the parts of its error with "…" between them.
func checkValidationErrors(t *testing.T, decode func(*schema.Node) error, cases map[string]string) {
	t.Helper()
	for document, expected := range cases {
		t.Run(document, func(t *testing.T) {
			expectContains(t, fmt.Sprint(decode(yamlField(t, document))), strings.Split(expected, "…")...)
		})
	}
}

func TestExpressionValidationErrors(t *testing.T) {
	checkValidationErrors(t, new(Expr).UnmarshalNode, map[string]string{
		`x: valeu.a > 1`:                 `p.yaml:1:4: unknown name "valeu"; did you mean "value"?`,
		`x: '"é" + kye'`:                 `p.yaml:1:11: unknown name "kye"; did you mean "key"?`,
		"x: |\n  1 +\n  meta.ofset":      `p.yaml:3:8: meta has no field "ofset"; did you mean "offset"?`,
		`x: meta.zzz`:                    `it has topic, partition`,
		`x: value.a + count`:             `p.yaml:1:14: count is a function`,
		`x: "sum"`:                       `sum is a function…write '"sum"'`,
		`x: paid`:                        `unknown name "paid"…write '"paid"'`,
		`x: "all done"`:                  `write '"all done"'`,
		`x: ""`:                          `write '""'`,
		`x:`:                             `an expression is missing`,
		`x: uper(key)`:                   `unknown function uper; did you mean "upper"?`,
		`x: value()`:                     `unknown function value`,
		`x: key.upper()`:                 `upper is a function, not a method`,
		`x: timestamp.MarshalJSON()`:     `unknown method MarshalJSON`,
		`x: $env`:                        `unknown name "$env"`,
		`x: acc + 1`:                     `second argument of fold`,
		`x: index`:                       `unknown name "index"`,
		`x: value.a = 1`:                 `write ==`,
		`x: value.a +`:                   `unexpected end of expression`,
		`x: any(value.a, # > 1)`:         `" #" starts a YAML comment`,
		`x: value.a == "no #1"`:          `" #" starts a YAML comment`,
		`x: "{{ value.a }}"`:             `not a template`,
		`x: {a: value.a}`:                `needs quotes`,
		`x: hmac_sha256(key, ${SECRET})`: `p.yaml:1:21: this environment variable's value is not valid`,
		`x: upper(1)`:                    `p.yaml:1:10: cannot use int`,
		`x: words()`:                     `not enough arguments`,
		`x: regex_find(key, "(")`:        `p.yaml:1:20: regex_find: error parsing regexp`,
		`x: key matches "("`:             `error parsing regexp`,
		`x: let value = 1; value + key`:  `cannot redeclare value`,
	})
	checkValidationErrors(t, new(Shape).UnmarshalNode, map[string]string{
		"x:\n  a: kye\n  b: [1, {c: valeu}]\n  d:": `p.yaml:2:6:…p.yaml:3:14:…p.yaml:4:`,
	})
	checkValidationErrors(t, new(Indexed).UnmarshalNode, map[string]string{`x: value.a`: `the names here are index`})
}

func TestCheckCondition(t *testing.T) {
	for document, refused := range map[string]bool{
		`x: value.a`: false, `x: value.a > 1`: false, `x: true # remark`: false, `x: value.a ?? false`: false,
		`x: len(key)`: true, `x: '"yes"'`: true, `x: [true]`: true,
	} {
		if err := decodeAs[Expr](t, yamlField(t, document)).CheckCondition(); (err != nil) != refused {
			t.Errorf("%s: %v", document, err)
		}
	}
}

func TestShapes(t *testing.T) {
	shape := decodeAs[Shape](t, yamlField(t, "x:\n  z: value.qty\n  a: {n: null, f: 1.50, l: [key, {t: true}], e: {}}\n  slow: sum([1, 2])"))
	expected := `{"z":3,"a":{"n":null,"f":1.50,"l":["k1",{"t":true}],"e":{}},"slow":3}`
	if got := show(shape.Bind(NewScope()).Value(recordOf(jsonValue(order)))); got != expected {
		t.Errorf("got %s", got)
	}
	s := NewScope()
	s.Index = 4
	if got := show(decodeAs[Indexed](t, yamlField(t, "x: {n: index, m: 'max(index, 5)'}")).Bind(s).Value(nil)); got != `{"n":4,"m":5}` {
		t.Errorf("got %s", got)
	}
}

var aggregates = []string{"count", "sum", "fold"}

func TestParseCall(t *testing.T) {
	for text, expected := range map[string]string{
		`count( )`:                           `count`,
		`sum(value.qty * 2,)`:                `sum 6`,
		`sum(sum([1, 2], # * 2))`:            `sum 6`,
		`fold("é,)", {a: acc, b: [1, 2]})`:   `fold 'é,)' {"a":[0],"b":[1,2]}`,
		`fold([], concat(acc, [value.qty]))`: `fold [] [0,3]`,
	} {
		call, err := ParseCall(scalar(text), aggregates)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		s, got := NewScope(), call.Name
		s.Acc = jsonValue(`[0]`)
		for _, arg := range call.Args {
			got += " " + show(arg.Bind(s).Value(recordOf(jsonValue(order))))
		}
		if got != expected {
			t.Errorf("%s: got %s, expected %s", text, got, expected)
		}
	}
	checkValidationErrors(t, func(n *schema.Node) error { _, err := ParseCall(n, aggregates); return err }, map[string]string{
		`x: sum(value) / count()`: `p.yaml:1:15: expected exactly one call of count, sum, fold`,
		`x: 1 + count()`:          `exactly one call`,
		`x: value.qty`:            `exactly one call`,
		`x: [count()]`:            `exactly one call`,
		`x:`:                      `exactly one call`,
		`x: count`:                `write count()`,
		`x: cuont()`:              `did you mean "count"?`,
		`x: sum(value`:            `never closed`,
		`x: sum(sum(value, # ))`:  `YAML comment`,
		`x: sum(value])`:          `unexpected ]`,
		`x: fold(, 1)`:            `an expression is missing`,
		`x: fold(acc, 1)`:         `p.yaml:1:9: acc is known only`,
		`x: fold("é", 1 + valeu)`: `p.yaml:1:18: unknown name`,
	})
}

func TestTemplates(t *testing.T) {
	for text, expected := range map[string]string{
		`{{key}}/{{ value.price }}.{{ timestamp }}`: `'k1/123.45.2023-11-14T22:13:20.123Z'`,
		`{{ {a: {b: "}}"}} }} }}`:                   `'{"a":{"b":"}}"}} }}'`,
		`{{ "{{" }}{{ value.tags }}`:                `'{{["web","promo"]'`,
		``:                                          `''`,
		`a {{ value.gone }}`:                        `!{{ value.gone }} is nil; use ?? to give a default`,
	} {
		data, err := decodeAs[Template](t, scalar(text)).Bind(NewScope())(recordOf(jsonValue(order)))
		if got := show(record.Value{Data: data, Format: record.Text}, err); got != expected {
			t.Errorf("%s: got %s, expected %s", text, got, expected)
		}
	}
	checkValidationErrors(t, new(Template).UnmarshalNode, map[string]string{
		`x: a {{ key`:             `p.yaml:1:6: this {{ is never closed`,
		`x: a {{ kye }} {{ }}`:    `p.yaml:1:9: unknown name…p.yaml:1:18: an expression is missing`,
		`x: order #{{ key }}`:     `YAML comment`,
		`x: order # {{ key }}`:    `YAML comment`,
		`x: room #12`:             `YAML comment`,
		`x: [a]`:                  `needs quotes`,
		`x: hello # and a remark`: `<nil>`,
	})
}

func TestTemplateEscapesOnlyInterpolatedValues(t *testing.T) {
	template := decodeAs[Template](t, scalar(`a/{{ key }}/b`))
	fill := template.BindEscaped(NewScope(), func(dst, inserted []byte) ([]byte, error) { return fmt.Appendf(dst, "<%s>", inserted), nil })
	if got, err := fill(recordOf(record.Value{})); string(got) != "a/<k1>/b" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, literal := template.Literal(); literal || template.Prefix() != "a/" {
		t.Errorf("literal is %v, and the prefix %q", literal, template.Prefix())
	}
	if text, literal := decodeAs[Template](t, scalar(`a}}`)).Literal(); !literal || text != "a}}" {
		t.Errorf("got %q, %v", text, literal)
	}
}

func TestManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	_, tables, _ := strings.Cut(string(manual), "## Functions")
	tables, _, _ = strings.Cut(tables, "\n## ")
	_, timeTable, _ := strings.Cut(string(manual), "| Function | Result |")
	timeTable, _, _ = strings.Cut(timeTable, "\n\n")
	tables += timeTable
	var listed []string
	for _, cell := range regexp.MustCompile(`(?m)^\| [^|]+`).FindAllString(tables, -1) {
		for _, match := range regexp.MustCompile("`(\\w+)").FindAllStringSubmatch(cell, -1) {
			listed = append(listed, match[1])
		}
	}
	for name := range functions {
		if !slices.Contains(listed, name) {
			t.Errorf("the manual lacks %s", name)
		}
	}
	for _, name := range listed {
		if _, stock := builtin.Index[name]; !stock && functions[name].call == nil {
			t.Errorf("the manual lists %s, which does not exist", name)
		}
	}
	for _, name := range methodNames {
		expectContains(t, string(manual), "`"+name+"`")
	}
}

// FuzzParse checks that no text crashes the compiler, or the evaluation after it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`value?.a[0] ?? null`, `fold([], concat(acc, [1.50]))`, `a {{ timestamp.Month() }}`, `map(value.tags, #[1:])`} {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, text string) {
		_, _ = ParseCall(scalar(text), aggregates)
		_ = new(Template).UnmarshalNode(scalar(text))
		_ = new(Path).UnmarshalNode(scalar(text))
		if e := new(Expr); e.UnmarshalNode(scalar(text)) == nil {
			_, _ = e.Bind(NewScope()).Value(recordOf(jsonValue(order)))
		}
	})
}
