package schema_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/pipectl/pipectl/schema"
)

const everything = `
x-shared: &shared {topic: shared, format: text}
x-unused: ${UNSET}
name: 007
interval: 1d1.5h
count: ${FIVE}
port: 9_092
ratio: 0.5
fast: "${YES}"
buffer: 1.5 MB
modes: read
labels: {country: no}
order: {z: 1, a: 2}
extra: [any, {thing: ~}]
cluster: {brokers: [a, b], key: hunter2}
steps:
  - filter: a > b
    id: first
  - map: {a: {b: c}}
  - switch:
      - steps: {remove: a}
sinks:
  - stdout:
  - kafka: {<<: *shared, topic: own}
    when: a
`

func TestDecode(t *testing.T) {
	d := mustLoad(t, everything)
	equal(t, d.Name, "007")
	equal(t, d.Interval, 25*time.Hour+30*time.Minute)
	equal(t, d.Count, 5)
	equal(t, d.Port, 9092)
	equal(t, d.Ratio, 0.5)
	equal(t, *d.Fast, true)
	equal(t, d.Buffer, 1_500_000)
	equal(t, d.Modes, []string{"read"})
	equal(t, d.Labels, map[string]string{"country": "no"})
	equal(t, d.Order[0].Name+d.Order[0].Value+d.Order[1].Key.Text, "z1a")
	equal(t, d.Extra.Items[1].Get("thing").Kind, schema.Null)
	equal[any](t, d.Sections[0].Config, &cluster{Brokers: []string{"a", "b"}, Key: "hunter2"})
	equal(t, d.Steps[0].ID, "first")
	equal(t, d.Steps[0].Node.Position().String(), "p.yaml:17:5")
	equal(t, d.Steps[0].Kind.Node.Text, "a > b")
	equal(t, d.Sinks[0].Kind.Variant, &catalog["sink"][1])
	equal(t, d.Sinks[0].When, nil)
	equal[any](t, d.Sinks[1].Kind.Config, &topic{Topic: "own", Format: "text"})

	branch := (*d.Steps[2].Kind.Config.(*[]branch))[0]
	equal[any](t, branch.Steps[0].Kind.Config, &[]string{"a"})
	equal(t, headlines(branch.When.node.ErrorAt(2, "a default points at its struct")), "21:9: a default points at its struct")
}

func TestDefaults(t *testing.T) {
	d := mustLoad(t, "name: n")
	equal(t, []any{d.Count, d.Retry.Attempts, d.Fast, d.Failed}, []any{3, 10, (*bool)(nil), (*sink)(nil)})
	equal(t, d.Retry.Node.Position().String(), "p.yaml:1:1")

	d = document{Count: 7}
	schema.Defaults(&d)
	equal(t, []any{d.Count, d.Retry.Attempts, d.Interval, d.Buffer}, []any{7, 10, 100 * time.Millisecond, schema.Size(64 << 10)})
}

// visibleErrors are those that the JSON Schema sees too. Each follows a line "name: n".
var visibleErrors = []errorCase{
	{"count: 1.9", `2:8: "count" must be an integer, not "1.9"`},
	{"count: 0", `2:8: "count" must be at least 1, not "0"`},
	{"count: 10", `2:8: "count" must be at most 9, not "10"`},
	{"count:", `2:7: "count" has no value; it must be an integer`},
	{"count: [1]", `2:8: "count" must be an integer, not a list`},
	{"port: -1", `2:7: "-1" is out of range for "port"`},
	{"ratio: NaN", `2:8: "ratio" must be a number, not "NaN"`},
	{"ratio: 1.5", `2:8: "ratio" must be at most 1, not "1.5"`},
	{"fast: yes", `2:7: "fast" must be true or false, not "yes"`},
	{"interval: 5", `2:11: "interval" must be a duration with a unit, such as 250ms, 5m or 7d, not "5"`},
	{"interval: -5s", `2:11: "interval" must be a duration with a unit, such as 250ms, 5m or 7d, not "-5s"`},
	{"buffer: 1Mb", `2:9: "buffer" must be a size, such as 64KiB, 1GB or a number of bytes, not "1Mb"`},
	{"modes: [read, wirte]", `2:15: an item of "modes" must be read, write or 1, not "wirte"; did you mean "write"?`},
	{"labels: a", `2:9: "labels" must be a mapping, not "a"`},
	{"labels: {a: null}", `2:13: "a" must be text, and YAML reads this as null; put it in quotes`},
	{"cuont: 1", `2:1: unknown key "cuont"; did you mean "count"?`},
	{"clutser: {}", `2:1: unknown key "clutser"; did you mean "cluster"?`},
	{"retry: {x-a: 1}", `2:9: unknown key "x-a"; expected attempts`},
	{"retry: {attempts:1}", `2:9: unknown key "attempts:1"; put a space after the colon`},
	{"cluster: {brokers: []}", `2:20: "brokers" must not be empty`},
	{"cluster: {brokers: }", `2:20: "brokers" must not be empty`},
	{"cluster:\nbrokers: a", `3:1: "brokers" belongs to "cluster"; indent it further, under that key`},
	{"steps: [{filter: }]", "2:18: expected an expression"},
	{"steps: [{map: {a: {b: []}}}]", "2:15: expected an expression"},
	{"steps: [{id: a}]", `2:9: an item of "steps" needs a step: filter, map, remove or switch`},
	{"steps: [{fitler: a}]", `2:10: unknown step "fitler"; did you mean "filter"?`},
	{"steps: [{sort: a}]", `2:10: unknown step "sort"; expected filter, map, remove or switch`},
	{"steps: [{stdout: {}}]", `2:10: "stdout" is a sink, not a step`},
	{"steps: [{map: a, filter: b}]", `2:18: "filter" is a second step beside "map"; give each its own list item, starting with "- "`},
	{"steps: [{switch: [{steps: [{nope: 1}]}]}]", `2:29: unknown step "nope"; expected filter, map, remove or switch`},
	{"sinks: [stdout]", `2:9: "stdout" needs a colon; write "stdout: {}"`},
	{"sinks: [kafka]", `2:9: "kafka" needs a colon; write "kafka: …"`},
	{"sinks: [stdot]", `2:9: unknown sink "stdot"; did you mean "stdout"?`},
	{"sinks: [{stdout: {a: 1}}]", `2:19: unknown key "a"; "stdout" takes no keys`},
	{"sinks: [{stdout: {}, wen: a}]", `2:22: unknown key "wen"; did you mean "when"?`},
	{"sinks: [{kafka: out}]", `2:17: "kafka" must be a mapping, such as {topic: …}, not "out"`},
	{"sinks: [{kafka: {topic: ''}}]", `2:25: "topic" must not be empty`},
	{"sinks: [{kafka: {topics: a}}]", `2:18: unknown key "topics"; did you mean "topic"?`},
	{"sinks:\n  - kafka:", `3:11: "kafka" needs "topic"`},
	{"sinks:\n  - kafka:\n    topic: a", `4:5: "topic" belongs to "kafka"; indent it further, under that key`},
	{"sinks:\n  - kafka:\n      topic: a\n      when: b", `5:7: "when" does not belong to "kafka"; indent it less, level with that key`},
	{"dead_letter:", `2:13: "dead_letter" needs a sink: kafka or stdout`},
	{"dead_letter:\nstdout:", `3:1: "stdout" belongs to "dead_letter"; indent it further, under that key`},
	{"port: a\ncount: b", "2:7: \"port\" must be an integer, not \"a\"\n3:8: \"count\" must be an integer, not \"b\""},
}

const unset = "the environment variable UNSET is not set; set it, or give a default with ${UNSET:-default}"

var otherErrors = []errorCase{
	{"interval: 31d", `2:11: "interval" must be at most 30d, not "31d"`},
	{"interval: 999999d", `2:11: "999999d" is out of range for "interval"`},
	{"port: 65536", `2:7: "65536" is out of range for "port"`},
	{"count: ${WORD}", `2:8: "count" must be an integer, not the value of ${WORD}`},
	{"count: 1${FIVE}", `2:8: "count" must be at most 9, not the text made with ${FIVE}`},
	{"count: ${UNSET:-x}", `2:8: "count" must be an integer, not "x"`},
	{"retry:\n  ${WORD}: 1", "3:3: unknown key the value of ${WORD}; expected attempts"},
	{"count: x${UNSET}", "2:9: " + unset},
	{"cluster:\n  ${UNSET}: a", "3:3: " + unset},
	{"count: ${UNSET:-1", `2:8: the default of ${UNSET} has no closing "}"`},
	{"count: ${UNSET:-${FIVE}}", `2:8: the default of ${UNSET} cannot contain another "${"`},
	{"x-a: &a ${UNSET}\ncount: *a\nport: *a", "2:9: " + unset},
	{"x-a: &a\n  attempts: ${UNSET}\nretry: {<<: *a}", "3:13: " + unset},
	{"x-a: &a\n  attempts: ${UNSET}\nretry: {<<: *a, attempts: 1}", ""},
	{"steps:\n  - map:\n      a: §\n      b: ${UNSET}", "5:10: " + unset},
	{"steps:\n  - map:\n      a: §\n      b: x ${SIGN}", "4:10: unexpected sign\n5:12: unexpected sign"},
}

func TestDecodeErrors(t *testing.T) {
	for _, test := range append(visibleErrors, otherErrors...) {
		t.Run(test.src, func(t *testing.T) {
			_, err := load("name: n\n" + test.src)
			equal(t, headlines(err), test.expected)
		})
	}
}

func TestChoiceValidity(t *testing.T) {
	for item, expected := range map[string]bool{
		"filter: a":                            true,
		"filter: §":                            false,
		"filter: ${UNSET}":                     false,
		"filter: ! a":                          false,
		"{filter: a, id: []}":                  true,
		"switch: [{steps: [{filter: §}]}]":     true,
		"switch: [{steps: [{nope: 1}]}]":       true,
		"switch: [{when: §, steps: {map: a}}]": false,
		"switch: [{steps: []}]":                false,
	} {
		t.Run(item, func(t *testing.T) {
			d, _ := load("name: n\nsteps:\n  - filter: §\n  - " + item + "\n  - filter: a")
			equal(t, []bool{d.Steps[0].Kind.Valid, d.Steps[1].Kind.Valid, d.Steps[2].Kind.Valid}, []bool{false, expected, true})
		})
	}
}

func TestUnmarshalerErrorIsWrapped(t *testing.T) {
	_, err := load("name: n\nsteps: {filter: []}")
	equal(t, errors.Is(err, errNoExpression), true)
}

func TestBadDeclarations(t *testing.T) {
	type (
		loop    []loop
		badType struct {
			A chan int `yaml:"a"`
		}
		badBound struct {
			A string `yaml:"a" min:"1"`
		}
		badValue struct {
			A int `yaml:"a" default:"many"`
		}
		badGroup struct {
			A int `choice:"step"`
		}
		repeated struct {
			identified
			A int `yaml:"id"`
		}
	)
	for expected, target := range map[string]any{
		"schema_test.loop contains itself with no struct in between":        new(loop),
		"schema_test.badType.A: chan int cannot be decoded from YAML":       new(badType),
		`schema_test.badBound.A: "1" cannot bound string`:                   new(badBound),
		`the default of "a" must be an integer, not "many"`:                 new(badValue),
		"schema_test.badGroup.A: the choice tag needs a Choice or []Choice": new(badGroup),
		`schema_test.repeated.A: another field has the key "id"`:            new(repeated),
	} {
		equal(t, headlines(schema.Decode(nil, target, nil)), expected)
		_, err := schema.JSONSchema(reflect.TypeOf(target), nil)
		equal(t, headlines(err), expected)
	}
	equal(t, headlines(schema.Decode(nil, 1, nil)), "cannot decode into int: it needs a pointer to a value")
}

func TestSizeString(t *testing.T) {
	for size, expected := range map[schema.Size]string{0: "0B", 1500: "1500B", 64 << 10: "64KiB", 1e9: "1GB", 3 << 40: "3TiB"} {
		equal(t, size.String(), expected)
		equal(t, mustLoad(t, "name: n\nbuffer: "+expected).Buffer, size)
	}
}
