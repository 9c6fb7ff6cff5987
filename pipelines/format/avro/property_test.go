package avro_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// A shape is a random type. sample returns a value of it for the library, and the JSON that it must read as.
type shape struct {
	schema, name string
	// opens is equal for types that a union could not distinguish.
	opens  byte
	sample func() (native any, json string)
}

type generator struct {
	*rand.Rand
	names int
}

func (g *generator) integer() int64 { return int64(g.Uint64()) >> g.IntN(64) }

func (g *generator) text() string {
	pieces := []string{"a", "Z9", " ", `"`, `\`, "\n", "\x00", "é", "😀", strings.Repeat("long", 40)}
	var text strings.Builder
	for range g.IntN(4) {
		text.WriteString(pieces[g.IntN(len(pieces))])
	}
	return text.String()
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func (g *generator) scalar(name string) shape {
	clock := func(logical, layout string, unit time.Duration) shape {
		base := map[bool]string{true: "int", false: "long"}[logical == "date"]
		return shape{fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, logical), base, '"', func() (any, string) {
			t := time.Unix(0, int64(g.Uint64())/2).UTC().Truncate(unit)
			return t, quote(t.Format(layout))
		}}
	}
	decimal := func(base, name string) shape {
		scale := g.IntN(20)
		return shape{fmt.Sprintf(`{%s,"logicalType":"decimal","precision":38,"scale":%d}`, base, scale), name, '0', func() (any, string) {
			unscaled := new(big.Int).Mul(big.NewInt(g.integer()), big.NewInt(g.integer()|1))
			r := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
			return r, r.FloatString(scale)
		}}
	}
	shapes := []shape{
		{`"null"`, "null", 'n', func() (any, string) { return nil, "null" }},
		{`"boolean"`, "boolean", 't', func() (any, string) { b := g.IntN(2) == 0; return b, strconv.FormatBool(b) }},
		{`"int"`, "int", '0', func() (any, string) { n := int32(g.integer()); return n, fmt.Sprint(n) }},
		{`"long"`, "long", '0', func() (any, string) { n := g.integer(); return n, fmt.Sprint(n) }},
		{`"double"`, "double", '0', func() (any, string) { f := math.Ldexp(g.NormFloat64(), g.IntN(200)-100); return f, fmt.Sprint(f) }},
		{`"double"`, "double", '0', func() (any, string) { f := float64(g.integer()) / 100; return f, fmt.Sprint(f) }},
		{`"float"`, "float", '0', func() (any, string) { f := float32(g.NormFloat64()); return f, fmt.Sprint(f) }},
		{`"string"`, "string", '"', func() (any, string) { s := g.text(); return s, quote(s) }},
		{`"bytes"`, "bytes", '"', func() (any, string) {
			b := []byte(g.text() + "\xff")
			return b, quote(base64.StdEncoding.EncodeToString(b))
		}},
		{`{"type":"enum","name":"` + name + `","symbols":["A","B"]}`, name, '"', func() (any, string) { s := "AB"[g.IntN(2):][:1]; return s, quote(s) }},
		decimal(`"type":"bytes"`, "bytes"),
		decimal(`"type":"fixed","size":17,"name":"`+name+`"`, name),
		clock("date", time.DateOnly, 24*time.Hour),
		clock("timestamp-millis", time.RFC3339Nano, time.Millisecond),
		clock("timestamp-nanos", time.RFC3339Nano, time.Nanosecond),
		clock("local-timestamp-micros", "2006-01-02T15:04:05.999999", time.Microsecond),
	}
	return shapes[g.IntN(len(shapes))]
}

func (g *generator) shape(depth int, inUnion bool) shape {
	g.names++
	name := fmt.Sprint("T", g.names)
	switch pick := g.IntN(7); {
	case depth == 0 || pick > 4:
		return g.scalar(name)
	case pick == 0:
		item := g.shape(depth-1, false)
		return shape{`{"type":"array","items":` + item.schema + `}`, "array", '[', func() (any, string) {
			natives, texts := []any{}, []string{}
			for range g.IntN(4) {
				native, text := item.sample()
				natives, texts = append(natives, native), append(texts, text)
			}
			return natives, "[" + strings.Join(texts, ",") + "]"
		}}
	case pick == 1:
		item := g.shape(depth-1, false)
		return shape{`{"type":"map","values":` + item.schema + `}`, "map", '{', func() (any, string) {
			members := map[string]shape{}
			for range g.IntN(4) {
				members[g.text()] = item
			}
			return sampleMembers(members)
		}}
	case pick == 2 && !inUnion:
		return g.union(depth)
	}
	members, fields := map[string]shape{}, []string{}
	for i := range g.IntN(5) {
		field := fmt.Sprint("f", i)
		members[field] = g.shape(depth-1, false)
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, field, members[field].schema))
	}
	schema := fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(fields, ","))
	return shape{schema, name, '{', func() (any, string) { return sampleMembers(members) }}
}

func sampleMembers(members map[string]shape) (any, string) {
	natives, texts := map[string]any{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		native, text := members[name].sample()
		natives[name], texts = native, append(texts, quote(name)+":"+text)
	}
	return natives, "{" + strings.Join(texts, ",") + "}"
}

func (g *generator) union(depth int) shape {
	var branches []shape
	var schemas []string
	for range 3 {
		b := g.shape(depth-1, true)
		if !slices.ContainsFunc(branches, func(other shape) bool { return other.opens == b.opens || other.name == b.name }) {
			branches, schemas = append(branches, b), append(schemas, b.schema)
		}
	}
	return shape{schema: "[" + strings.Join(schemas, ",") + "]", sample: func() (any, string) {
		b := branches[g.IntN(len(branches))]
		native, text := b.sample()
		if b.name == "null" {
			return nil, text
		}
		return map[string]any{b.name: native}, text
	}}
}

// exact parses JSON with its numbers as rationals, so that only their notation may differ.
func exact(t *testing.T, text []byte) any {
	decoder := json.NewDecoder(bytes.NewReader(transcode.RemoveTags(text)))
	decoder.UseNumber()
	var parsed any
	requireNoError(t, decoder.Decode(&parsed))
	var walk func(any) any
	walk = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			r, _ := new(big.Rat).SetString(string(v))
			return json.Number(r.String())
		case []any:
			for i := range v {
				v[i] = walk(v[i])
			}
		case map[string]any:
			for name := range v {
				v[name] = walk(v[name])
			}
		}
		return v
	}
	return walk(parsed)
}

var emptyItems = regexp.MustCompile(`"items":("null"|{"type":"record")`)

func TestAgreesWithTheLibrary(t *testing.T) {
	for seed := range uint64(400) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
		s := g.shape(3, false)
		ours, theirs := compile(t, s.schema), library.MustParse(s.schema)
		for range 5 {
			native, expected := s.sample()
			wire, err := theirs.Encode(native)
			requireNoError(t, err)
			got, err := ours.AppendJSON(nil, wire)
			if err != nil || !reflect.DeepEqual(exact(t, got), exact(t, []byte(expected))) {
				t.Fatalf("seed %d: %s reads as %s and %v, expected %s", seed, s.schema, got, err, expected)
			}
			if whole, ok := exact(t, got).(map[string]any); ok && strings.HasPrefix(s.schema, `{"type":"record"`) {
				name := fmt.Sprint("f", g.IntN(4))
				maps.DeleteFunc(whole, func(other string, _ any) bool { return other != name })
				if part, err := ours.Only([]string{name}).AppendJSON(nil, wire); err != nil || !reflect.DeepEqual(exact(t, part), whole) {
					t.Fatalf("seed %d: only %s of %s is %s and %v", seed, name, got, part, err)
				}
			}
			again, err := ours.AppendWire(nil, got)
			requireNoError(t, err)
			var before, after any
			_, err = theirs.Decode(wire, &before, library.TaggedUnions())
			requireNoError(t, err)
			rest, err := theirs.Decode(again, &after, library.TaggedUnions())
			if err != nil || len(rest) > 0 || fmt.Sprint(before) != fmt.Sprint(after) {
				t.Fatalf("seed %d: %s wrote %v as %v: %v", seed, s.schema, before, after, err)
			}
			// With zero-size items, a corrupt count would take a long time to reach the size limit.
			if len(wire) > 0 && !emptyItems.MatchString(s.schema) {
				wire[g.IntN(len(wire))] = byte(g.Uint32())
				if corrupted, err := ours.AppendJSON(nil, wire[:len(wire)-g.IntN(2)]); err == nil && !json.Valid(transcode.RemoveTags(corrupted)) {
					t.Fatalf("seed %d: corrupt data reads as %s", seed, corrupted)
				}
			}
		}
	}
}
