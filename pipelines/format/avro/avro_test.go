package avro_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/format/avro"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t testing.TB, schema string, references ...transcode.Source) *avro.Schema {
	t.Helper()
	s, err := avro.Compile(schema, references)
	requireNoError(t, err)
	return s
}

func recordOf(name, fields string) string {
	return `{"type":"record","name":"` + name + `","fields":[` + fields + `]}`
}

const (
	money = `{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`
	id    = `{"name":"id","type":"int"}`
)

var (
	events = `["null",` + recordOf("shop.Made", id) + `,` + recordOf("shop.Gone", id) + `]`
	chain  = recordOf("Link", `{"name":"next","type":["null","Link"]}`)
)

func TestWritingAndReadingBack(t *testing.T) {
	for _, c := range []struct{ schema, json, expected string }{
		{money, `0.33`, `0.33`},
		{money, `-1.5e1`, `-15.00`},
		{money, `0.331`, "round()"},
		{money, `100`, "more than the schema's 4 digits"},
		{money, `1e999999999999`, "more than 1000 digits"},
		{`"long"`, `9007199254740993`, `9007199254740993`},
		{`"int"`, `3.0`, `3`},
		{`"int"`, `2147483648`, "out of range"},
		{`"int"`, `"3"`, "expects an integer of 32 bits, not text"},
		{`"float"`, `1e39`, "out of range"},
		{`["null","double"]`, `"NaN"`, `"NaN"`},
		{`["double","long"]`, `9007199254740993`, `9007199254740993`},
		{`["long","double"]`, `5`, `5`},
		{`["long","double"]`, `5.0`, `5.0`},
		{`["long","double"]`, `1e18`, `1e+18`},
		{`["null","int","float"]`, `-0.0`, `-0.0`},
		{`["null","string"]`, `1`, "expects null or string, not a number"},
		{`{"type":"long","logicalType":"timestamp-millis"}`, `"1970-01-01T01:00:00.001+01:00"`, `"1970-01-01T00:00:00.001Z"`},
		{`{"type":"long","logicalType":"timestamp-millis"}`, `9223372036854775807`, `9223372036854775807`},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, `"2300-01-01T00:00:00Z"`, "out of its type's range"},
		{`{"type":"int","logicalType":"date"}`, `"1.2.2024"`, "written like 2001-09-09"},
		{`{"type":"int","logicalType":"time-millis"}`, `"23:59:58.5"`, `"23:59:58.5"`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, `"00112233-4455-6677-8899-AABBCCDDEEFF"`, `"00112233-4455-6677-8899-aabbccddeeff"`},
		{`{"type":"fixed","name":"F","size":2}`, `"AAAA"`, "expects 2 bytes, not 3"},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, `"C"`, "one of A, B"},
		{recordOf("R", id), `{}`, "field id: it is missing"},
		{recordOf("R", `{"name":"total","type":"int"}`), `{"totl":1}`, `no field "totl"; did you mean "total"?`},
		{recordOf("R", `{"name":"a","type":["int","null"]},{"name":"b","type":"int","aliases":["old"]}`), `{"old":1}`, `{"a":null,"b":1}`},
		{recordOf("n.R", `{"name":"a","type":`+recordOf("In", id)+`},{"name":"b","type":"In","default":{"id":7}}`), `{"a":{"id":1}}`, `{"a":{"id":1},"b":{"id":7}}`},
		{recordOf("R", `{"name":"a","type":`+money+`,"default":"!"}`), `{}`, `{"a":0.33}`},
		{events, `{"id":1,"@type":"shop.Gone"}`, `{"@type":"shop.Gone","id":1}`},
		{events, `{"id":1}`, `{"@type":"shop.Made","id":1}`},
		{events, `{"@type":"shop.Lost"}`, "names no record"},
		{chain, `{"next":{"next":{"next":1}}}`, "field next.next.next: the schema expects null or Link"},
		{chain, strings.Repeat(`{"next":`, 200) + "null" + strings.Repeat("}", 200), "nests deeper"},
		{
			recordOf("A", `{"name":"x","type":["A",`+recordOf("B", `{"name":"x","type":["A","B"]}`)+`]}`),
			strings.Repeat(`{"x":`, 60) + "1" + strings.Repeat("}", 60), "too many branches",
		},
	} {
		s := compile(t, c.schema)
		wire, err := s.AppendWire(nil, []byte(c.json))
		var got []byte
		if err == nil {
			got, err = s.AppendJSON(nil, wire)
			got = transcode.RemoveTags(got)
		}
		if string(got) != c.expected && (err == nil || !strings.Contains(err.Error(), c.expected)) {
			t.Errorf("%.80s in %s: got %s and %v, expected %s", c.json, c.schema, got, err, c.expected)
		}
	}
}

func TestReading(t *testing.T) {
	for _, c := range []struct{ schema, wire, expected string }{
		{`{"type":"array","items":"int"}`, "\x03\x04\x02\x04\x02\x06\x00", "[1,2,3]"}, // a block with its size, and one without
		{`{"type":"array","items":` + recordOf("R", `{"type":"null","name":"`+strings.Repeat("n", 1000)+`"}`) + `}`, string(binary.AppendVarint(nil, 1<<60)), "larger than 64MiB"},
		{`"string"`, string(binary.AppendVarint(nil, 1<<60)), "unexpected end of data"},
		{`"string"`, "\x02\xff", "not UTF-8"},
		{`"int"`, "\x02\x02", "1 trailing bytes"},
		{`["null","int"]`, "\x04", "union index is not in the schema"},
		{chain, strings.Repeat("\x02", 1000), "nests deeper"},
	} {
		got, err := compile(t, c.schema).AppendJSON(nil, []byte(c.wire))
		if err == nil && string(got) != c.expected || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.20q in %s: got %.80s and %v, expected %s", c.wire, c.schema, got, err, c.expected)
		}
	}
}

func TestReferencesAreWrittenIn(t *testing.T) {
	s := compile(t, recordOf("shop.Order", `{"name":"user","type":"User","default":{"id":2}}`), transcode.Source{Name: "user", Text: recordOf("shop.User", id)})
	for _, s := range []*avro.Schema{s, compile(t, s.String())} {
		if got, err := s.AppendJSON(nil, []byte{2}); string(got) != `{"user":{"id":1}}` {
			t.Errorf("got %s and %v", got, err)
		}
	}
}

func TestEvolving(t *testing.T) {
	writer := compile(t, recordOf("R", id+`,{"name":"gone","type":"string"},{"name":"price","type":`+money+`},{"name":"event","type":`+
		strings.NewReplacer(`"id"`, `"n"`).Replace(events)+`}`))
	reader := compile(t, recordOf("R", `{"name":"number","aliases":["id"],"type":"long"},{"name":"price","type":["null",`+money+`]},{"name":"event","type":`+
		strings.NewReplacer(`"id"`, `"n"`).Replace(events)+`},{"name":"new","type":"string","default":"x"}`))
	wire, err := writer.AppendWire(nil, []byte(`{"id":1,"gone":"","price":0.33,"event":{"@type":"shop.Gone","n":2}}`))
	requireNoError(t, err)
	codec, err := reader.Reading(writer)
	requireNoError(t, err)
	if got, err := codec.AppendJSON(nil, wire); string(got) != `{"number":1,"price":0.33,"event":{"@type":"shop.Gone","n":2},"new":"x"}` {
		t.Errorf("got %s and %v", got, err)
	}
	if _, err := writer.Reading(reader); !strings.Contains(fmt.Sprint(err), "id") {
		t.Errorf("a schema that cannot be read gives %v", err)
	}
}
