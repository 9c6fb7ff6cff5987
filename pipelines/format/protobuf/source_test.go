package protobuf_test

import (
	"testing"

	"github.com/pipectl/pipectl/pipelines/format/protobuf"
)

// compileText compiles text, which may import inner.proto.
func compileText(t *testing.T, text string) *protobuf.File {
	t.Helper()
	files := map[string]string{"main.proto": text, "inner.proto": `syntax = "proto3"; package q; message Inner { string a = 1; }`}
	file, err := protobuf.Compile("main.proto", func(name string) (string, error) { return files[name], nil })
	requireNoError(t, err)
	return file
}

func TestIndexesCountDeclaredMessages(t *testing.T) {
	const (
		prefix   = `syntax = "proto3"; package p; `
		inner    = `message Inner { string a = 1; }`
		implicit = prefix + `message M { map<string, string> tags = 1; ` + inner + `}`
		declared = prefix + `message M { repeated .p.M.TagsEntry tags = 1;
			message TagsEntry { option map_entry = true; string key = 1; string value = 2; } ` + inner + `}`
	)
	for _, c := range []struct{ schema, message, indexes, wire, json string }{
		{implicit, "M.Inner", "\x04\x00\x00", "\x0a\x01x", `{"a":"x"}`},
		{declared, "M.Inner", "\x04\x00\x02", "\x0a\x01x", `{"a":"x"}`},
		{implicit, "M", "\x00", "\x0a\x06\x0a\x01k\x12\x01v", `{"tags":{"k":"v"}}`},
		{declared, "M", "\x00", "\x0a\x06\x0a\x01k\x12\x01v", `{"tags":{"k":"v"}}`},
		{declared, "M.TagsEntry", "\x04\x00\x00", "\x0a\x01k", `{"key":"k","value":""}`},
		{prefix + `import public "inner.proto";`, "Inner", "\x00", "\x0a\x01x", `{"a":"x"}`},
	} {
		file := compileText(t, c.schema)
		codec, rest, err := file.Select([]byte(c.indexes + c.wire))
		requireNoError(t, err)
		if actual, err := codec.AppendJSON(nil, rest); err != nil || string(actual) != c.json {
			t.Errorf("%s: read %s and %v, expected %s", c.message, actual, err, c.json)
		}
		codec, indexes, err := file.Named(c.message)
		requireNoError(t, err)
		if actual, err := codec.AppendWire(indexes, []byte(c.json)); err != nil || string(actual) != c.indexes+c.wire {
			t.Errorf("%s: wrote %q and %v, expected %q", c.message, actual, err, c.indexes+c.wire)
		}
	}
}
