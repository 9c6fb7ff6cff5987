package avro_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

func buildLogical(base, logical string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, logical)
}

func buildDecimal(scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":10,"scale":%d}`, scale)
}

var (
	millis      = buildLogical("long", "timestamp-millis")
	micros      = buildLogical("long", "timestamp-micros")
	localMillis = buildLogical("long", "local-timestamp-millis")
	date        = buildLogical("int", "date")
)

func TestResolution(t *testing.T) {
	const instant = `"2023-11-14T22:13:20.001Z"`
	enum := func(rest string) string { return `{"type":"enum","name":"E","symbols":` + rest + `}` }
	for _, c := range []struct{ writer, reader, json, expected string }{
		{millis, micros, instant, instant},
		{micros, `["null",` + millis + `]`, instant, instant},
		{`{"type":"map","values":["null",` + millis + `]}`, `{"type":"map","values":` + micros + `}`, `{"a":` + instant + `}`, `{"a":` + instant + `}`},
		{buildLogical("int", "time-millis"), buildLogical("long", "time-micros"), `"12:00:00.5"`, `"12:00:00.5"`},
		{`"long"`, millis, `1700000000001`, instant},
		{millis, `"long"`, instant, `1700000000001`},
		{date, millis, `"2024-01-02"`, "written as date, which cannot be read as schema.file's timestamp-millis"},
		{localMillis, millis, `"2024-01-02T00:00:00"`, "written as local-timestamp-millis"},
		{buildDecimal(2), buildDecimal(4), `12.34`, `12.3400`},
		{buildDecimal(0), buildDecimal(1), `12`, `12.0`},
		{buildDecimal(4), buildDecimal(2), `12.3456`, `12.3456`},
		{`"string"`, buildDecimal(2), `"12"`, "cannot be read as schema.file's decimal"},
		{`"string"`, `"bytes"`, `"hello"`, `"aGVsbG8="`},
		{`"long"`, `"double"`, `9007199254740993`, `9007199254740993`},
		{`"float"`, `"double"`, `0.1`, `0.10000000149011612`},
		{`"long"`, `"int"`, `1`, "written as long"},
		{`["null","int"]`, `"long"`, `1`, `1`},
		{`["null","int"]`, `"long"`, `null`, "written as null"},
		{enum(`["A","B"]`), enum(`["B","C"]`), `"B"`, `"B"`},
		{enum(`["A","B"]`), enum(`["B","C"]`), `"A"`, "a symbol that schema.file lacks"},
		{enum(`["A","B"]`), enum(`["B","C"],"default":"C"`), `"A"`, `"C"`},
		{recordOf("a.Old", id), `{"type":"record","name":"a.New","aliases":["Old"],"fields":[` + id + `]}`, `{"id":1}`, `{"id":1}`},
		{recordOf("Old", id), recordOf("New", id), `{"id":1}`, "written as Old"},
		{
			recordOf("N", id+`,{"name":"next","type":["null","N"]}`),
			recordOf("N", `{"name":"next","type":["N","null"]},{"name":"at","type":`+millis+`,"default":1700000000001},`+id),
			`{"id":1,"next":{"id":2}}`, `{"next":{"next":null,"at":` + instant + `,"id":2},"at":` + instant + `,"id":1}`,
		},
	} {
		writer := compile(t, c.writer)
		wire, err := writer.AppendWire(nil, []byte(c.json))
		requireNoError(t, err)
		var actual []byte
		codec, err := compile(t, c.reader).Reading(writer)
		if err == nil {
			actual, err = codec.AppendJSON(nil, wire)
		}
		if actual = transcode.RemoveTags(actual); err == nil && string(actual) != c.expected || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%s from %s to %s: got %s and %v, expected %s", c.json, c.writer, c.reader, actual, err, c.expected)
		}
	}
}

// The reader drops, adds and reorders fields, and makes some optional.
func TestResolutionAgreesWithTheLibrary(t *testing.T) {
	for seed := range uint64(200) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		members, writerFields, readerFields := map[string]shape{}, []string{}, []string{`{"name":"added","type":"string","default":"x"}`}
		for i := range 4 {
			name := fmt.Sprint("f", i)
			members[name] = g.shape(2, false)
			schema := members[name].schema
			writerFields = append(writerFields, fmt.Sprintf(`{"name":%q,"type":%s}`, name, schema))
			if schema[0] != '[' && schema != `"null"` && g.IntN(2) == 0 {
				schema = `["null",` + schema + `]`
			}
			if g.IntN(4) > 0 && !strings.Contains(schema, `"map"`) { // the library reorders a map's entries
				readerFields = append(readerFields, fmt.Sprintf(`{"name":%q,"type":%s}`, name, schema))
			}
		}
		g.Shuffle(len(readerFields), func(i, j int) { readerFields[i], readerFields[j] = readerFields[j], readerFields[i] })
		writer, reader := recordOf("R", strings.Join(writerFields, ",")), recordOf("R", strings.Join(readerFields, ","))
		native, _ := sampleMembers(members)
		wire, err := library.MustParse(writer).Encode(native)
		requireNoError(t, err)

		resolved, err := library.Resolve(library.MustParse(writer), library.MustParse(reader))
		requireNoError(t, err)
		_, err = resolved.Decode(wire, &native, library.TaggedUnions())
		requireNoError(t, err)
		rewritten, err := library.MustParse(reader).Encode(native)
		requireNoError(t, err)
		expected, err := compile(t, reader).AppendJSON(nil, rewritten)
		requireNoError(t, err)

		codec, err := compile(t, reader).Reading(compile(t, writer))
		requireNoError(t, err)
		if actual, err := codec.AppendJSON(nil, wire); err != nil || string(actual) != string(expected) {
			t.Fatalf("seed %d: got %s and %v, expected %s", seed, actual, err, expected)
		}
		if actual, err := codec.(transcode.Narrower).Only([]string{"added"}).AppendJSON(nil, wire); string(actual) != `{"added":"x"}` {
			t.Fatalf("seed %d: the field added alone is %s and %v", seed, actual, err)
		}
	}
}
