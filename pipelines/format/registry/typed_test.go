package registry_test

import (
	"bytes"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipectl/pipectl/pipelines/record"
)

// replaceText changes a value as a step would: it decodes it, and keeps its types.
func replaceText(t *testing.T, v record.Value, old, replacement string) record.Value {
	t.Helper()
	decoded, err := v.Decoded(new(record.Arena))
	requireNoError(t, err)
	return record.JSONValue(bytes.Replace(decoded.Data, []byte(old), []byte(replacement), 1))
}

func TestTopLevelScalarsKeepTheirType(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("out-value", 1, 1, `["string","bytes","double",{"type":"long","logicalType":"timestamp-millis"}]`)
	source, out := f.newSource("format: avro"), f.newSink("format: avro")
	for payload, expected := range map[string]record.Type{
		"\x00\x08AP8=": 0, "\x02\x04\x00\xff": record.Bytes, "\x04\x00\x00\x00\x00\x00\x00\xf0\xff": record.NonFinite, "\x06\x0a": record.Time,
	} {
		decoded, err := source("out", addHeader(1, payload)).Decoded(new(record.Arena))
		requireNoError(t, err)
		if decoded.Format != expected.Format() {
			t.Errorf("%q has the type %q, expected %q", payload, decoded.Format.Type, expected)
		}
		out.expectBytes(decoded, addHeader(1, payload))
	}
}

func TestJSONSchemaWritesNoTags(t *testing.T) {
	f := newFixture(t)
	f.seedAvro("in-value", 1, 1, buildRecord("R", `{"name":"blob","type":"bytes"}`))
	f.mock.SeedSchema("out-value", 1, 2, sr.Schema{Type: sr.TypeJSON, Schema: `{"properties":{"blob":{"type":"string"}}}`})
	f.newSink("format: json_schema").expectBytes(f.newSource("format: avro")("in", addHeader(1, "\x04\x00\xff")), addHeader(2, `{"blob":"AP8="}`))
}

func TestAChangedValueKeepsItsBranches(t *testing.T) {
	schema := buildRecord("R", `{"name":"name","type":"string"},{"name":"n","type":["int","long"]}`)
	data := addHeader(1, "\x02x\x02\x0a")

	f := newFixture(t)
	f.seedAvro("out-value", 1, 1, schema)
	source, out := f.newSource("format: avro"), f.newSink("format: avro")
	out.expectBytes(replaceText(t, source("out", data), `"x"`, `"y"`), addHeader(1, "\x02y\x02\x0a"))

	withoutSink := newFixture(t)
	withoutSink.seedAvro("out-value", 1, 1, schema)
	withoutSink.expectPlain(withoutSink.newSource("format: avro")("out", data), `{"name":"x","n":5}`)
}

func TestAChangedValueKeepsItsUnknownFields(t *testing.T) {
	const (
		prefix = `syntax = "proto2"; package p; `
		older  = prefix + `message M { optional string name = 1; optional M child = 2; extensions 10 to 20; } extend M { optional int32 extra = 10; }`
		newer  = prefix + `message M { optional string name = 1; optional M child = 2; optional int32 age = 3; }`
	)
	// The child has the extension, and the parent a field 3 that the older version lacks.
	data := addHeader(1, "\x00\x0a\x01x\x12\x02\x50\x07\x18\x09")
	for _, c := range []struct{ sinkSchema, replacement, expected string }{
		{older, `"y"`, "\x0a\x01y\x12\x02\x50\x07\x18\x09"},
		{newer, `"y"`, "\x0a\x01y\x12\x02\x50\x07\x18\x09"},
		{newer, `"y","age":1`, "\x0a\x01y\x12\x02\x50\x07\x18\x01"},
		{newer, `"y","age":null`, "\x0a\x01y\x12\x02\x50\x07"},
		{prefix + `message Other { optional string name = 1; optional Other child = 2; optional int32 price = 3; }`, `"y"`, "\x0a\x01y\x12\x00"},
	} {
		f := newFixture(t)
		f.seedProtobuf("in-value", 1, older)
		f.seedProtobuf("out-value", 2, c.sinkSchema)
		source, out := f.newSource("format: protobuf"), f.newSink("format: protobuf")
		out.expectBytes(replaceText(t, source("in", data), `"x"`, c.replacement), addHeader(2, "\x00"+c.expected))
	}
	withoutSink := newFixture(t)
	withoutSink.seedProtobuf("in-value", 1, older)
	withoutSink.expectPlain(withoutSink.newSource("format: protobuf")("in", data), `{"name":"x","child":{}}`)
}
