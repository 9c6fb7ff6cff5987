package file

import (
	"testing"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
)

func jsonValue(text string) record.Value {
	return record.Value{Data: []byte(text), Format: record.JSON}
}

func TestLineOfValue(t *testing.T) {
	const failure = "a record error"
	long := record.Value{Data: []byte{0, 0, 0, 0, 0, 0, 1, 10}, Format: format.Int64.Record()}
	for name, c := range map[string]struct {
		value             record.Value
		unset, json, text string
	}{
		"tombstone":   {record.Value{}, "null", "null", "null"},
		"empty text":  {record.TextValue(""), "", `""`, ""},
		"text":        {record.TextValue(`a "b"`), `a "b"`, `"a \"b\""`, `a "b"`},
		"not UTF-8":   {record.TextValue("\xff"), "\xff", failure, "\xff"},
		"JSON":        {jsonValue("{\n \"n\": 1.10\n}"), `{"n":1.10}`, `{"n":1.10}`, `{"n":1.10}`},
		"JSON string": {jsonValue(`"a"`), `"a"`, `"a"`, "a"},
		"broken JSON": {jsonValue(`{"n":`), failure, failure, failure},
		"two values":  {jsonValue(`1 2`), failure, failure, failure},
		"int64":       {long, "266", "266", "266"},
	} {
		for f, expected := range map[fileFormat]string{"": c.unset, formatJSON: c.json, formatText: c.text} {
			r := record.Record{Value: c.value}
			err := style{format: f}.encoder(expression.NewScope())(&r)
			got := string(r.Value.Data)
			if err != nil && got == string(c.value.Data) {
				got = failure
			}
			if got != expected {
				t.Errorf("%s with format %q: got %q (%v), expected %q", name, f, got, err, expected)
			}
		}
	}
}

func TestEnvelopeLosesNothing(t *testing.T) {
	position := record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromTopic, Name: "in", Partition: 2}, Offset: 7}
	for expected, r := range map[string]record.Record{
		`{"error":"bad","step":null,"source":null,"partition":2,"offset":7,"timestamp":"2023-11-14T22:13:20.123Z",` +
			`"key_base64":"/wA=","value":"{\"n\":\n","format":"json","headers":[{"name":"a","value":null},{"name":"a","value":""},` +
			`{"name_base64":"/g==","value_base64":"/w=="},{"name":"","value":"x"},{"name":"pipectl-error","value":"bad"}]}`: {
			Key: record.TextValue("\xff\x00"), Value: jsonValue("{\"n\":\n"), Timestamp: 1700000000123, Position: position,
			Headers: []record.Header{
				{Name: "a"},
				{Name: "a", Value: []byte{}},
				{Name: "\xfe", Value: []byte{0xff}},
				{Value: []byte("x")},
				{Name: "pipectl-error", Value: []byte("bad")},
			},
		},
		`{"error":null,"step":null,"source":null,"partition":2,"offset":7,"timestamp":"1970-01-01T00:00:00Z",` +
			`"key":"","value":null,"headers":[]}`: {Key: record.TextValue(""), Position: position},
	} {
		if got := string(appendEnvelope(nil, &r)); got != expected {
			t.Errorf("got  %s\nexpected %s", got, expected)
		}
	}
}

func TestInterpolatedValueStaysInOnePathSegment(t *testing.T) {
	for _, part := range []string{"", ".", "..", "../x", "/etc", `a\b`, "a/b", "a\nb", "a\x00", "\xff"} {
		if _, err := appendNamePart(nil, []byte(part)); err == nil {
			t.Errorf("%q was accepted", part)
		}
	}
	for _, part := range []string{"de", "a.b", "a..b", "São Paulo"} {
		if got, err := appendNamePart(nil, []byte(part)); string(got) != part {
			t.Errorf("%q became %q, %v", part, got, err)
		}
	}
}
