package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

const minusTwo = "\xff\xff\xff\xff\xff\xff\xff\xfe"

func read(f format.Format, data string) record.Value {
	return record.Value{Data: []byte(data), Format: f.Record()}
}

func TestEncoder(t *testing.T) {
	var unset format.Format
	for _, c := range []struct {
		from     format.Format
		data     string
		to       format.Format
		expected string
		refusal  string
	}{
		{from: format.JSON, data: `{ not checked`, to: unset, expected: `{ not checked`},
		{from: format.Int64, data: minusTwo, to: unset, expected: minusTwo},
		{from: format.JSON, data: "{ \"a\": 1.10 }\n", to: format.JSON, expected: `{"a":1.10}`},
		{from: format.JSON, data: `{"a"`, to: format.JSON, refusal: "not JSON"},
		{from: format.Text, data: `a"`, to: format.JSON, expected: `"a\""`},
		{from: format.Bytes, data: "\xff", to: format.JSON, refusal: "toBase64"},
		{from: format.Bytes, data: "\xff", to: format.Text, expected: "\xff"},
		{from: format.Text, data: "", to: format.Bytes, expected: ""},
		{from: format.JSON, data: ` "a\n" `, to: format.Text, expected: "a\n"},
		{from: format.JSON, data: `""`, to: format.Text, expected: ""},
		{from: format.JSON, data: `[ "a" ]`, to: format.Text, expected: `["a"]`},
		{from: format.Int64, data: minusTwo, to: format.Text, expected: "-2"},
		{from: format.Int64, data: "short", to: format.JSON, refusal: "needs 8 bytes, not 5"},
		{from: format.JSON, data: " -2\n", to: format.Int64, expected: minusTwo},
		{from: format.JSON, data: "1.5", to: format.Int64, refusal: "takes an integer"},
		{from: format.JSON, data: "9223372036854775808", to: format.Int64, refusal: "takes an integer"},
		{from: format.Text, data: "2", to: format.Int64, refusal: "int()"},
	} {
		got, err := c.to.Encoder(new(record.Arena))(read(c.from, c.data))
		if c.refusal != "" && strings.Contains(fmt.Sprint(err), c.refusal) {
			continue
		}
		if err != nil || c.refusal != "" || got == nil || string(got) != c.expected {
			t.Errorf("%q from %s to %s: got %q and %v", c.data, c.from, c.to, got, err)
		}
	}
}

func TestNilStaysNil(t *testing.T) {
	for _, f := range []format.Format{{}, format.JSON, format.Text, format.Bytes, format.Int64} {
		for _, v := range []record.Value{{}, {Format: f.Record()}} {
			if got, err := f.Encoder(new(record.Arena))(v); got != nil || err != nil {
				t.Errorf("%s: got %q and %v", f, got, err)
			}
		}
	}
}

func TestResultsLastAndDoNotAllocate(t *testing.T) {
	for _, f := range []format.Format{format.JSON, format.Text, format.Int64} {
		encode, one, other := f.Encoder(new(record.Arena)), read(format.JSON, " 1"), read(format.Int64, minusTwo)
		first, _ := encode(one)
		expected := string(first)
		if n := testing.AllocsPerRun(100, func() { _, _ = encode(other) }); n != 0 || string(first) != expected {
			t.Errorf("%s: %v allocations, and %q became %q", f, n, expected, first)
		}
	}
}

func TestDecoding(t *testing.T) {
	var f format.Format
	err := f.UnmarshalNode(&schema.Node{Kind: schema.Scalar, Text: "jsno"})
	if f.IsSet() || !strings.Contains(fmt.Sprint(err), `did you mean "json"?`) {
		t.Errorf("got %v", err)
	}
	if err := f.UnmarshalNode(&schema.Node{Kind: schema.Scalar, Text: "bytes"}); err != nil || f != format.Bytes || f.Record() != record.Text {
		t.Errorf("got %s and %v", f, err)
	}
}
