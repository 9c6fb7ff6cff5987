package file

import (
	"io"
	"strings"
	"testing"
)

func TestColumnsTakeTheCaseThatThePipelineReads(t *testing.T) {
	const table, paid = "Status,Order ID\npaid,1\n", `filter: value.status == "paid"`
	for _, c := range []struct{ table, steps, expected string }{
		{table, paid, `{"status":"paid","Order ID":"1"}`},
		{table, `map: 'value["order id"]'`, "1\n"},
		{table, `remove: [value.status]`, `{"Order ID":"1"}`},
		{table, `set: {value.status: upper(value.status)}`, `{"status":"PAID","Order ID":"1"}`},
		{table, `set: {value.status: '"paid"'}, ` + paid, `{"Status":"paid","Order ID":"1","status":"paid"}`},
		{table, `map: {status: '"paid"', row: value}, ` + paid, `"row":{"Status":`},
		{table, `map: '{status: value.Status, row: value}', ` + paid, `"row":{"Status":`},
		{"status,Status\npaid,x\n", paid, `{"status":"paid","Status":"x"}`},
		{"Status,STATUS\npaid,x\n", paid, `t.csv, line 1: the pipeline reads the field "status", from which the column "Status" differs only in letter case, and so does another`},
		{table, paid + `, map: value.Status`, "it reads that spelling too"},
		{table, `flat_map: '[value]', ` + paid, "a step before that may make such a field"},
	} {
		f := newFixture(t)
		f.write("t.csv", c.table)
		var out strings.Builder
		if err := f.run("sources: [file: {paths: t.csv}]\nsteps: ["+c.steps+"]\nsinks: [stdout: {}]", &out); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), c.expected) {
			t.Errorf("%s gives %s, expected %s", c.steps, &out, c.expected)
		}
	}
}

func TestSinkColumnInAnotherCaseIsRejected(t *testing.T) {
	f := newFixture(t)
	f.write("in.jsonl", `{"id":1,"name":"a","Name":"b"}`+"\n"+`{"id":2}`+"\n"+`{"id":3,"Name":"c"}`)
	err := f.run("sources: [file: {paths: in.jsonl}]\nsinks: [file: {path: out.csv, columns: [id, name]}]", io.Discard)
	if err == nil || !strings.Contains(err.Error(), "line 3") || !strings.Contains(err.Error(), `"name", but the field is "Name"`) {
		t.Errorf("got %v", err)
	}
}
