package protobuf_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/format/protobuf"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func compile(t *testing.T, name string) *protobuf.File {
	file, err := protobuf.Compile(name, func(name string) (string, error) {
		text, err := os.ReadFile("testdata/" + name)
		return string(text), err
	})
	requireNoError(t, err)
	return file
}

func named(t *testing.T, file *protobuf.File, name string) transcode.Codec {
	codec, _, err := file.Named(name)
	requireNoError(t, err)
	return codec
}

func TestWritingAndReadingBack(t *testing.T) {
	known := compile(t, "known.proto")
	codecs := map[string]transcode.Codec{"All": named(t, compile(t, "all.proto"), ""), "Known": named(t, known, "Known"), "Known.Inner": named(t, known, "Known.Inner")}
	for _, c := range []struct{ message, json, expected string }{
		{"Known", `{"at":"2024-01-02T04:04:05.5+01:00","took":"1.5s","name":""}`, `{"at":"2024-01-02T03:04:05.5Z","took":"1.500s","name":""}`},
		{"Known", `{"extra":{"a":[1,null]},"any":null,"name":null}`, `{"extra":{"a":[1,null]},"any":null}`},
		{"Known", `{"price":-0.330,"day":{"year":2024}}`, `{"price":-0.330,"day":{"year":2024,"month":0,"day":0}}`},
		{"Known", `{"at":5}`, "field at: the schema expects a time, not a number"},
		{"Known", `{"took":"secret"}`, "field took: it is not a valid google.protobuf.Duration"},
		{"Known.Inner", `{"n":1,"n":2}`, `{"n":2}`},
		{"All", `{"aInt64":9007199254740993}`, `"a_int64":9007199254740993,`},
		{"All", `{"colour":7}`, `"colour":7,`},
		{"All", `{"colour":"PINK"}`, "not a value of the enum test.All.Colour"},
		{"All", `{"a_uint32":-1}`, "out of range"},
		{"All", `{"word":"","number":0}`, "in one oneof"},
		{"All", `{"old":{}}`, "field old.id: it is missing"},
		{"All", `{"by_truth":{"the":0}}`, "key does not fit"},
		{"All", `{"texts":[null]}`, "expects text, not nil"},
		{"All", `{"nope":1}`, `no field "nope"`},
		{"All", strings.Repeat(`{"child":`, 200) + "{}" + strings.Repeat("}", 200), "nests deeper"},
	} {
		codec := codecs[c.message]
		wire, err := codec.AppendWire(nil, []byte(c.json))
		var got []byte
		if err == nil {
			got, err = codec.AppendJSON(nil, wire)
		}
		if !strings.Contains(fmt.Sprint(string(transcode.RemoveTags(got)), err), c.expected) {
			t.Errorf("%.80s: got %s and %v, expected %s", c.json, got, err, c.expected)
		}
	}
}

func TestCorruptDataIsRejected(t *testing.T) {
	codec := named(t, compile(t, "all.proto"), "")
	for wire, expected := range map[string]string{
		"\x0a\x01a":    "field a_int32: it was written with another type",
		"\x72\x05a":    "truncated",
		"\x72\x01\xff": "field a_string: the text is not UTF-8",
	} {
		if _, err := codec.AppendJSON(nil, []byte(wire)); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%q: got %v, expected %s", wire, err, expected)
		}
	}
}

func TestHeadersNameMessages(t *testing.T) {
	file := compile(t, "known.proto")
	for name, expected := range map[string]string{"": "\x00", "test.First": "\x00", "Known": "\x02\x02", "Known.Inner": "\x04\x02\x00"} {
		codec, indexes, err := file.Named(name)
		requireNoError(t, err)
		selected, rest, err := file.Select([]byte(expected + "rest"))
		if string(indexes) != expected || selected != codec || string(rest) != "rest" {
			t.Errorf("%q has the indexes %q, and they leave %q and %v", name, indexes, rest, err)
		}
	}
	if _, _, err := file.Select([]byte("\x02\x04")); err == nil {
		t.Error("a third message was found")
	}
}
