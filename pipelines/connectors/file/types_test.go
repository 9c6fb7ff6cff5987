package file

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

func TestTypesOfColumns(t *testing.T) {
	const table = "Price,qty,paid,at,zip\n9.50,+2,TRUE,2024-01-02 03:04:05,01234\n,,,,\"\"\n"
	for _, c := range []struct{ options, steps, expected string }{
		{
			options: "types: {price: number, qty: integer, paid: boolean, at: time, zip: text}",
			expected: `{"Price":9.50,"qty":2,"paid":true,"at":"2024-01-02T03:04:05Z","zip":"01234"}` + "\n" +
				`{"Price":null,"qty":null,"paid":null,"at":null,"zip":""}` + "\n",
		},
		{"types: {PRICE: number}", "map: '[value.price]'", "[9.50]\n[null]\n"},
		{"types: {paid: integer}", "", `t.csv, line 2: column "paid" (integer): the cell is not a number`},
		{"types: {prise: number}", "", "t.csv, line 1: `types` names \"prise\", but the table has no such column; did you mean \"Price\"?"},
		{"types: {price: number, Price: text}", "", `names the column "Price" twice`},
		{"types: {a: float}", "", `did you mean "number"?`},
		{"types: {b: number}, columns: [a]", "", "p.yaml:1:39: `types` names \"b\""},
		{"types: {qty: number}, decimal_separator: x", "", `must be "." or ","`},
		{"types: {qty: number}, format: jsonl", "", "types applies only to a table"},
	} {
		f := newFixture(t)
		f.write("t.csv", table)
		var out strings.Builder
		if err := f.run("sources: [file: {paths: t.csv, "+c.options+"}]\nsteps: ["+c.steps+"]\nsinks: [stdout: {}]", &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.expected) {
			t.Errorf("%s gives %s, expected %s", c.options, &out, c.expected)
		}
	}
}

func TestSinksWriteTypedValuesAsPlainOnes(t *testing.T) {
	f := newFixture(t)
	f.write("t.csv", "n,at\n007,2024-01-02\n")
	const source = "sources: [file: {paths: t.csv, types: {at: time}}]\n"
	f.requireNoError(f.run(source+"sinks: [file: {path: a.csv}, file: {path: a.jsonl}, file: {path: a.txt, format: text}, "+
		"file: {path: '{{ value.n }}', format: bytes}]", io.Discard))
	const object = `{"n":"007","at":"2024-01-02T00:00:00Z"}`
	f.expect("a.csv", "n,at\n007,2024-01-02T00:00:00Z\n")
	f.expect("a.jsonl", object+"\n")
	f.expect("a.txt", object+"\n")
	f.expect("007", object)

	f.requireNoError(f.run(source+"steps: [map: '{row: value}']\nsinks: [file: {path: nested.csv}]", io.Discard))
	f.expect("nested.csv", "row\n\""+strings.ReplaceAll(object, `"`, `""`)+"\"\n")

	r := record.Record{Value: new(readOptions).ConvertRow([]string{"n"}, []string{"1"}), Position: record.Position{SourcePartition: &record.SourcePartition{}}}
	f.requireNoError(style{envelope: true}.encoder(expression.NewScope())(&r))
	if !strings.Contains(string(r.Value.Data), `"value":"{\"n\":\"1\"}"`) {
		t.Errorf("the dead letter is %s", r.Value.Data)
	}
}

func TestIDDependsOnContent(t *testing.T) {
	for format, inputs := range map[fileFormat][]string{
		formatText: {"a", "b"}, formatJSON: {"[1]", "[2]", "{}{}"}, formatCSV: {"a\n1", "a\n2", "b\n1", "a,b\n1"}, formatBytes: {"", "a"},
	} {
		owners := map[string]string{}
		for _, content := range inputs {
			first, _ := readAll(t, strings.NewReader(content), format)
			replay, _ := readAll(t, strings.NewReader(content), format)
			for i, r := range first {
				id := string(r.AppendID(nil))
				if owner, isTaken := owners[id]; isTaken || id != string(replay[i].AppendID(nil)) {
					t.Errorf("%s: the id %s of %q changes on a replay, or is that of %s", format, id, content, owner)
				}
				owners[id] = fmt.Sprintf("%q", content)
			}
		}
		if len(owners) < len(inputs) {
			t.Errorf("%s: %d inputs have %d ids", format, len(inputs), len(owners))
		}
	}
}
