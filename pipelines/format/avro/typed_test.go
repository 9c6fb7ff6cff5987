package avro_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// In these tests, § stands for the marker of a tag.
var (
	insertMarkers = strings.NewReplacer("§", string(rune(record.TagMarker))).Replace
	showMarkers   = strings.NewReplacer(string(rune(record.TagMarker)), "§").Replace
)

func TestTypedValues(t *testing.T) {
	const (
		instant      = `§t"2024-01-02T03:04:05Z"`
		uuid         = `{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`
		avroDuration = `{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`
	)
	for _, c := range []struct{ schema, json, expected string }{
		{`"bytes"`, `"AP8="`, `§b"AP8="`},
		{`["string","bytes"]`, `§b"AP8="`, `§b"AP8="`},
		{`["bytes","string"]`, `"AP8="`, `"AP8="`},
		{`["string",{"type":"fixed","name":"F","size":1}]`, `§b"AP8="`, "expects 1 bytes, not 2"},
		{`["null","string"]`, `§b"AP8="`, `"AP8="`},
		{`"bytes"`, `§f"Infinity"`, "expects bytes, not NaN or an infinity"},
		{`"double"`, `§b"Infinity"`, "expects a number, not bytes"},
		{`{"type":"enum","name":"E","symbols":["AAAA"]}`, `§b"AAAA"`, "expects text, not bytes"},
		{uuid, `§b"ABEiM0RVZneImaq7zN3u/w=="`, `"00112233-4455-6677-8899-aabbccddeeff"`},
		{`["string","double"]`, `§f"-Infinity"`, `§f"-Infinity"`},
		{`"string"`, `§n"12"`, `"12"`},
		{`"long"`, `§n"12"`, "not text"},

		{`["string",` + millis + `]`, instant, instant},
		{`["string",` + millis + `]`, `"2024-01-02T04:04:05+01:00"`, instant},
		{`["string",` + millis + `]`, `"2024-01-02 03:04:05"`, `"2024-01-02 03:04:05"`},
		{`["string",` + millis + `]`, `§t"2024-01-02T03:04:05.0001Z"`, `Truncate(duration("1ms"))`},
		{`[` + date + `,` + millis + `]`, `§t"2024-01-02T00:00:00Z"`, `§t"2024-01-02T00:00:00Z"`},
		{`[` + millis + `,` + date + `]`, `"2024-01-02"`, `"2024-01-02"`},
		{`["null",` + millis + `]`, `"2024-01-02 03:04:05"`, instant},
		{millis, `"2024-01-02T03:04:05"`, instant},
		{millis, `"2024-01-02 05:04:05+02:00"`, instant},
		{millis, `"2024-01-02T05:04:05.000+0200"`, instant},
		{micros, `"2024-01-02T03:04:05.0000001Z"`, `Truncate(duration("1us"))`},
		{millis, `§d"1s"`, "expects a time, not a duration"},
		{`"long"`, instant, "not a time"},
		{date, `§t"2024-01-02T00:00:00Z"`, `"2024-01-02"`},
		{date, instant, `format_time(t, "%Y-%m-%d", zone)`},
		{localMillis, instant, "format_time"},
		{localMillis, `"2024-01-02 03:04:05"`, `"2024-01-02T03:04:05"`},
		{buildLogical("int", "time-millis"), `"23:59:59.9996"`, "finer than the schema's unit"},
		{millis, `1700000000`, "from_epoch_s"},
		{millis, `1700000000000000`, "from_epoch_us"},
		{micros, `1700000000000`, "from_epoch_ms"},
		{date, `1700000000`, "from_epoch_s"},
		{millis, `5`, `§t"1970-01-01T00:00:00.005Z"`},
		{millis, `253402300800000`, `253402300800000`},
		{avroDuration, `§d"1.5s"`, `§b"AAAAAAAAAADcBQAA"`},
		{avroDuration, `§d"-1s"`, "whole milliseconds"},

		{`"double"`, `9007199254740993`, "would change the number"},
		{`"double"`, `12345678901234567.89`, "would change the number"},
		{`"double"`, `1e-400`, "would change the number"},
		{`"double"`, `0.10000000000000001`, `0.1`},
		{`"double"`, `0.30000000000000004`, `0.30000000000000004`},
		{`"float"`, `16777217`, "would change the number"},
		{`"float"`, `1234567.89`, "would change the number"},
		{`"float"`, `1e-50`, "would change the number"},
		{`"float"`, `19.990`, `19.99`},
		{`"float"`, `0.00`, `0`},
		{`"float"`, `0.3333333333333333`, `0.33333334`},
	} {
		s := compile(t, c.schema)
		wire, err := s.AppendWire(nil, []byte(insertMarkers(c.json)))
		var actual []byte
		if err == nil {
			actual, err = s.AppendJSON(nil, wire)
		}
		if err == nil && showMarkers(string(actual)) != c.expected || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s in %s: got %s and %v, expected %s", c.json, c.schema, showMarkers(string(actual)), err, c.expected)
		}
	}
}

func TestEveryFloatIsWrittenBack(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 0)), compile(t, recordOf("R", `{"name":"a","type":"float"},{"name":"b","type":"double"}`))
	reference := library.MustParse(s.String())
	for i := range 20_000 {
		a, b := math.Float32frombits(random.Uint32()), math.Float64frombits(random.Uint64())
		if i < 2100 { // powers of two, whose shortest spelling may not be the nearest
			a, b = float32(math.Ldexp(1, i%277-149)), math.Ldexp(1, i-1075)
		}
		if math.IsNaN(float64(a)) || math.IsNaN(b) {
			continue
		}
		wire, err := reference.Encode(map[string]any{"a": a, "b": b})
		requireNoError(t, err)
		json, err := s.AppendJSON(nil, wire)
		requireNoError(t, err)
		if again, err := s.AppendWire(nil, json); err != nil || !bytes.Equal(again, wire) {
			t.Fatalf("%s is written as %x and %v, expected %x", json, again, err, wire)
		}
	}
}

// Any union of these types, with values that look alike, is written back to the same bytes.
func TestUnionsKeepTheirBranch(t *testing.T) {
	type branch struct {
		schema, name string
		values       []any
	}
	branches := []branch{
		{`"int"`, "int", []any{5}},
		{date, "int", []any{19724}},
		{`"long"`, "long", []any{5}},
		{millis, "long", []any{time.Unix(1704164645, 0), math.MaxInt64}},
		{localMillis, "long", []any{1704164645000}},
		{`"float"`, "float", []any{float32(5), float32(0.33), float32(math.Inf(1))}},
		{`"double"`, "double", []any{5.0, 0.33, math.Inf(1)}},
		{`"string"`, "string", []any{"A", "AP8=", "Infinity", "2024-01-02", "2024-01-02T03:04:05", "2024-01-02T04:04:05+01:00"}},
		{`"bytes"`, "bytes", []any{[]byte{0, 255}}},
		{money, "bytes", []any{[]byte{33}, []byte{1, 244}}},
		{`{"type":"fixed","name":"F","size":2}`, "F", []any{[]byte{0, 255}}},
		{`{"type":"enum","name":"E","symbols":["A"]}`, "E", []any{"A"}},
		{`{"type":"enum","name":"G","symbols":["A","Infinity"]}`, "G", []any{"A", "Infinity"}},
		{recordOf("Item", id), "Item", []any{map[string]any{"id": 1}}},
		{`{"type":"map","values":["int","long"]}`, "map", []any{map[string]any{"id": map[string]any{"int": 1}}, map[string]any{"id": map[string]any{"long": 1}}}},
	}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var names, schemas []string
		var values []any
		for _, i := range random.Perm(len(branches))[:2+random.IntN(4)] {
			if b := branches[i]; !slices.Contains(names, b.name) {
				names, schemas = append(names, b.name), append(schemas, b.schema)
				for _, value := range b.values {
					values = append(values, map[string]any{b.name: value})
				}
			}
		}
		schema := recordOf("R", fmt.Sprintf(`{"name":"list","type":["null",{"type":"array","items":[%s]}]}`, strings.Join(schemas, ",")))
		wire, err := library.MustParse(schema).Encode(map[string]any{"list": map[string]any{"array": values}})
		requireNoError(t, err)
		s := compile(t, schema)
		json, err := s.AppendAnnotatedJSON(nil, wire)
		requireNoError(t, err)
		if again, err := s.AppendWire(nil, json); err != nil || !bytes.Equal(again, wire) {
			t.Fatalf("seed %d: %s in %s is written as %x and %v, expected %x", seed, json, schema, again, err, wire)
		}
	}
}

func TestHintsYieldToNewValues(t *testing.T) {
	s := compile(t, recordOf("R", `{"name":"a","type":["int","long","string","bytes",`+`{"type":"array","items":["int","long"]}]}`))
	for json, expected := range map[string]string{
		`{"a":5}`:                                `{"a":5}`,
		`{"a":5,"@branches":{"a":"long"}}`:       `{"a":5,"@branches":{"a":"long"}}`,
		`{"a":"x","@branches":{"a":"long"}}`:     `{"a":"x"}`,
		`{"a":"AAAA","@branches":{"a":"bytes"}}`: `{"a":"AAAA"}`,
		`{"a":[1],"@branches":{"a":7,"b":1}}`:    `{"a":[1]}`,
		`{"a":5,"@branches":null}`:               `{"a":5}`,
	} {
		wire, err := s.AppendWire(nil, []byte(json))
		requireNoError(t, err)
		if actual, err := s.AppendAnnotatedJSON(nil, wire); err != nil || string(actual) != expected {
			t.Errorf("%s: got %s and %v, expected %s", json, actual, err, expected)
		}
	}
}

// FuzzHints checks that no value of @branches makes the encoder panic or write what cannot be read.
func FuzzHints(f *testing.F) {
	s := compile(f, recordOf("R", `{"name":"a","type":["int",`+millis+`,"string","bytes","R",{"type":"map","values":["float","double","R"]}]}`))
	f.Add(`{"a":5,"@branches":{"a":"long"}}`)
	f.Add(`{"a":{"k":0.5,"r":{"a":"2024-01-02T03:04:05Z"}},"@branches":{"a":{"k":"float"}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		json, err := expression.AppendJSON(nil, record.Value{Data: []byte(text), Format: record.JSON})
		if err != nil {
			return
		}
		if wire, err := s.AppendWire(nil, json); err == nil {
			_, err = s.AppendAnnotatedJSON(nil, wire)
			requireNoError(t, err)
		}
	})
}
