package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// validPipeline is valid. Each error replaces one part of it.
const validPipeline = `name: orders
kafka:
  brokers: localhost:9092
sources:
  - kafka:
      topics: orders
      group: billing
steps:
  - filter: value.status == "paid" and value.qty != nil
  - set:
      value.state: '"seen"'
      value.name: upper(value.name)
      value.request: headers["x-request-id"]
  - aggregate:
      by: value.country
      value: count()
sinks:
  - kafka:
      topic: out-{{ key }}
  - stdout: {}
dead_letter:
  discard: {}
commit_interval: 5s
tests:
  - name: counts
    input:
      - value: {status: open}
    expect: []
`

// Each message is all that is printed above the source line.
var commonErrors = []struct{ right, wrong, message string }{
	// The habits of other tools.
	{"sources:", "input:", `4:1: unknown key "input"; did you mean "sources"?`},
	{"- kafka:\n      topics: orders\n      group: billing", "- type: kafka\n    topics: orders",
		`5:5: a source is named by its key, not by a type; write "- kafka:", with its options beneath`},
	{"brokers:", "bootstrap.servers:", `3:3: unknown key "bootstrap.servers"; did you mean "brokers"?`},
	{"group:", "consumer_group:", `7:7: unknown key "consumer_group"; did you mean "group"?`},
	{"by:", "group_by:", `15:7: unknown key "group_by"; did you mean "by"?`},
	{"stdout:", "console:", `20:5: unknown sink "console"; did you mean "stdout"?`},
	{"  - set:", "  - when: value.new\n    set:",
		`10:5: unknown key "when"; expected id or retry; a step has no condition of its own; put it in a switch: [{when: …, steps: […]}]`},
	{"out-{{ key }}", "out-${value.country}", `19:18: this interpolates nothing; write {{ value.name }} to interpolate, or {{ "{" }} for the brace itself`},

	// The shape of the file.
	{"topics:", "topic:", `6:7: unknown key "topic"; did you mean "topics"?`},
	{"name: orders\n", "", `5:7: a pipeline that reads Kafka needs a top-level name, under which its progress is stored`},
	{"      group: billing", "    group: billing", `7:5: "group" belongs to "kafka"; indent it further, under that key`},
	{"  - set:", "    set:", `10:5: "set" is a second step beside "filter"; give each its own list item, starting with "- "`},
	{"  - filter", "\t- filter", `9:1: YAML does not allow a tab here; indent with spaces`},
	{"stdout: {}", "stdout", `20:5: "stdout" needs a colon; write "stdout: {}"`},
	{"  discard:", "  - discard:", `22:3: "dead_letter" must be a mapping, not a list; omit the "- "`},
	{"\n  discard: {}", " failed",
		`21:14: "dead_letter" must be a mapping, not "failed"; write a whole sink, such as {kafka: {topic: failed}}, {file: {path: failed.jsonl}} or {discard: {}}`},
	{"stdout: {}", "stdot", `20:5: unknown sink "stdot"; did you mean "stdout"?`},
	{"      value: count()", "      value: count()\n      window: 1m",
		`17:15: "window" must be a mapping, not "1m"; a window is written as {tumbling: 1m, grace: 10s}`},
	{"9092\n", "9092\n  username: ann\n", `4:3: unknown key "username"; it belongs under "sasl"`},
	{"5s", "5 seconds", `23:18: "commit_interval" must be a duration with a unit, such as 250ms, 5m or 7d, not "5 seconds"`},
	{"localhost:9092", "${MY_BROKERS}", `3:12: the environment variable MY_BROKERS is not set; set it, or give a default with ${MY_BROKERS:-default}`},

	// Expressions.
	{`== "paid"`, `= "paid"`, `9:26: unexpected "="; to compare, write ==`},
	{" and ", " AND ", `9:36: unexpected "AND"; write it in lower case`},
	{"!= nil", "is not null", `9:50: unexpected "is"; write == nil or != nil`},
	{"value.status", "this.status", `9:13: unknown name "this"; did you mean "value"?`},
	{"value.status", ".status", `9:13: unexpected "."; a path starts with a name, as in value.status`},
	{"value.status", "status",
		`9:13: unknown name "status" (the names here are key, value, headers, timestamp, meta); for the field, write value.status, and for the text, "status"`},
	{`'"seen"'`, `"seen"`,
		`11:21: unknown name "seen" (the names here are key, value, headers, timestamp, meta); for the field, write value.seen; if it is meant as text, write '"seen"'`},
	{"upper(value.name)", `"{{ value.name }}"`, `12:21: this field is an expression, not a template, so omit {{ }}`},
	{"upper(value.name)", `value.vip ? "VIP" : value.name`, `12:37: YAML takes ": " for the end of a key; put the whole value in quotes`},
	{"upper(value.name)", "value.name.toUpperCase()", `12:30: unknown method toUpperCase: write upper(x)`},
	{`headers["x-request-id"]`, "headers.x-request",
		`13:32: unknown name "request" (the names here are key, value, headers, timestamp, meta); a name with "-" in it goes in brackets, as in headers["x-request-id"]`},
	{"value.state:", "state:",
		`11:7: expected a path: key, value, value.a.b, value["a-b"], value.a[0], headers.x, headers["x-y"] or timestamp; for the field, write value.state`},
	{"count()", "count(*)", `16:20: unexpected "*"; to count every record, write count()`},

	// Tests.
	{"- value: {status: open}", "- {status: open}",
		`27:10: unknown key "status"; expected source, key, value, raw, headers, timestamp or meta; a record's content goes under value, as in {value: {id: 1}}`},
	{"expect:", "output:", `28:5: unknown key "output"; did you mean "expect"?`},
}

func TestCommonErrorsHaveHints(t *testing.T) {
	t.Parallel()
	validate := func(t *testing.T, text string, status int) (headlines string) {
		dir := t.TempDir()
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(text), 0o666))
		_, stderr := runCommand(t, dir, status, "pipectl", "validate", "p.yaml")
		for line := range strings.Lines(stderr) {
			if !strings.HasPrefix(line, " ") {
				headlines += line
			}
		}
		return headlines
	}
	validate(t, validPipeline, statusOK)
	for i, m := range commonErrors {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			testutil.ExpectText(t, validate(t, strings.Replace(validPipeline, m.right, m.wrong, 1), statusBadInput), "p.yaml:"+m.message+"\n")
		})
	}
}
