package protobuf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestTypedValuesAndJSONSpellings(t *testing.T) {
	codec := named(t, compileText(t, `syntax = "proto3"; package p; import "inner.proto";
		import "google/protobuf/any.proto"; import "google/protobuf/duration.proto"; import "google/protobuf/field_mask.proto";
		import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
		message M {
			optional int64 id = 1; optional fixed64 unsigned = 2; optional float ratio = 3; optional bytes blob = 4; optional bool flag = 5;
			google.protobuf.Timestamp at = 6; google.protobuf.Duration took = 7; google.protobuf.Struct extra = 8;
			google.protobuf.Int64Value wrapped = 9; google.protobuf.FieldMask mask = 10; google.protobuf.Any any = 11;
			optional google.protobuf.NullValue nothing = 12; List list = 13; optional string text = 14;
		}
		message List { repeated sint64 ids = 1; }`), "")
	marker := string(rune(record.TagMarker)) // § in the cases
	for _, c := range []struct{ field, json, expected string }{
		{"id", `"9007199254740993"`, `9007199254740993`},
		{"id", `§n"-1e2"`, `-100`},
		{"id", `"1.5"`, "has a fraction"},
		{"id", `"1 "`, "not text"},
		{"id", `"-"`, "not text"},
		{"id", `""`, "not text"},
		{"id", `§b"1234"`, "not bytes"},
		{"unsigned", `"18446744073709551615"`, `18446744073709551615`},
		{"wrapped", `"7"`, `7`},
		{"list", `{"ids":["1",2]}`, `{"ids":[1,2]}`},
		{"flag", `"1"`, "expects a boolean"},
		{"ratio", `"1.5"`, `1.5`},
		{"ratio", `"-Infinity"`, `§f"-Infinity"`},
		{"ratio", `16777217`, "would change the number"},
		{"blob", `§b"AP8="`, `§b"AP8="`},
		{"blob", `"-_8"`, `§b"+/8="`},
		{"blob", `§d"100s"`, "expects bytes, not a duration"},
		{"text", `§d"100s"`, `"100s"`},
		{"at", `"2024-01-02 05:04:05+02:00"`, `§t"2024-01-02T03:04:05Z"`},
		{"at", `1700000000`, "from_epoch_s"},
		{"took", `§d"-1h30m0.5s"`, `§d"-5400.500s"`},
		{"took", `"315576000000s"`, `"315576000000s"`},
		{"took", `§t"2024-01-02T03:04:05Z"`, "expects a duration, not a time"},
		{"extra", `{"a":[§b"AP8=",0.1]}`, `{"a":["AP8=",0.1]}`},
		{"extra", `{"a":[9007199254740993]}`, "would change the number"},
		{"mask", `"a.fooBar,b"`, `{"paths":["a.foo_bar","b"]}`},
		{"any", `{"@type":"type.googleapis.com/q.Inner","a":"x"}`, `{"type_url":"type.googleapis.com/q.Inner","value":§b"CgF4"}`},
		{"any", `{"@type":"type.googleapis.com/q.Absent"}`, "not a valid google.protobuf.Any"},
		{"nothing", `null`, `"NULL_VALUE"`},
	} {
		wire, err := codec.AppendWire(nil, fmt.Appendf(nil, `{%q:%s}`, c.field, strings.ReplaceAll(c.json, "§", marker)))
		var json []byte
		if err == nil {
			json, err = codec.AppendJSON(nil, wire)
		}
		actual := strings.ReplaceAll(string(json), marker, "§")
		if err == nil && actual != fmt.Sprintf(`{%q:%s}`, c.field, c.expected) || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s in %s: got %s and %v, expected %s", c.json, c.field, actual, err, c.expected)
		}
	}
}
