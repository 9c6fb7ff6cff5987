package protobuf_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

type generator struct{ *rand.Rand }

func (g generator) fill(m protoreflect.Message, depth int) {
	for i := range m.Descriptor().Fields().Len() {
		switch f := m.Descriptor().Fields().Get(i); {
		case f.Cardinality() != protoreflect.Required && (g.IntN(3) > 0 || depth == 0):
		case f.IsMap():
			for range g.IntN(3) {
				m.Mutable(f).Map().Set(g.value(f.MapKey(), depth).MapKey(), g.value(f.MapValue(), depth))
			}
		case f.IsList():
			for range g.IntN(3) {
				m.Mutable(f).List().Append(g.value(f, depth))
			}
		default:
			m.Set(f, g.value(f, depth))
		}
	}
}

func (g generator) value(f protoreflect.FieldDescriptor, depth int) protoreflect.Value {
	n := int64(g.Uint64()) >> g.IntN(80)
	text := strings.Repeat([]string{"a", "\"\\\n", "é😀"}[g.IntN(3)], g.IntN(3)*g.IntN(50))
	float := []float64{0, math.Inf(-1), math.Ldexp(g.NormFloat64(), g.IntN(140)-70)}[min(g.IntN(6), 2)]
	switch f.Kind() {
	case protoreflect.MessageKind:
		m := dynamicpb.NewMessage(f.Message())
		g.fill(m, depth-1)
		return protoreflect.ValueOfMessage(m)
	case protoreflect.EnumKind:
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n % 3))
	}
	zero := dynamicpb.NewMessage(f.ContainingMessage()).NewField(f)
	if f.IsList() {
		zero = zero.List().NewElement()
	}
	for _, v := range []any{n > 0, int32(n), n, uint32(n), uint64(n), float32(float), float, text} {
		if reflect.TypeOf(v) == reflect.TypeOf(zero.Interface()) {
			return protoreflect.ValueOf(v)
		}
	}
	return protoreflect.ValueOfBytes([]byte(text))
}

// Two concatenated messages are one, with their fields merged. That produces repeated
// fields, fields out of order, and several members of one oneof.
func TestAgreesWithTheLibrary(t *testing.T) {
	files, err := (&protocompile.Compiler{Resolver: protocompile.CompositeResolver{
		&protocompile.SourceResolver{ImportPaths: []string{"testdata"}},
		protocompile.WithStandardImports(protocompile.CompositeResolver{}),
	}}).Compile(t.Context(), "all.proto")
	requireNoError(t, err)
	descriptor, ours := files[0].Messages().Get(0), named(t, compile(t, "all.proto"), "")
	for seed := range uint64(300) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		var wire []byte
		for range 1 + g.IntN(3) {
			part := dynamicpb.NewMessage(descriptor)
			g.fill(part, 2)
			wire, err = proto.MarshalOptions{Deterministic: true}.MarshalAppend(wire, part)
			requireNoError(t, err)
		}
		expected, read, written := dynamicpb.NewMessage(descriptor), dynamicpb.NewMessage(descriptor), dynamicpb.NewMessage(descriptor)
		requireNoError(t, proto.Unmarshal(wire, expected))

		text, err := ours.AppendJSON(nil, wire)
		requireNoError(t, err)
		// A map's key may come twice, and the last one counts.
		var value any
		decoder := json.NewDecoder(bytes.NewReader(transcode.RemoveTags(text)))
		decoder.UseNumber()
		requireNoError(t, decoder.Decode(&value))
		unique, err := json.Marshal(value)
		requireNoError(t, err)
		if err := protojson.Unmarshal(unique, read); err != nil || !proto.Equal(read, expected) {
			t.Fatalf("seed %d: %v reads as %s: %v", seed, expected, text, err)
		}
		name := string(descriptor.Fields().Get(g.IntN(descriptor.Fields().Len())).Name())
		var whole, part map[string]json.RawMessage
		only, err := ours.(transcode.Narrower).Only([]string{name}).AppendJSON(nil, wire)
		requireNoError(t, errors.Join(err, json.Unmarshal(transcode.RemoveTags(text), &whole), json.Unmarshal(transcode.RemoveTags(only), &part)))
		if len(part) > 1 || !bytes.Equal(part[name], whole[name]) {
			t.Fatalf("seed %d: only %s of %s is %s", seed, name, text, only)
		}
		again, err := ours.AppendWire(nil, text)
		requireNoError(t, err)
		if err := proto.Unmarshal(again, written); err != nil || !proto.Equal(written, expected) {
			t.Fatalf("seed %d: %v was written as %v: %v", seed, expected, written, err)
		}
		if len(wire) > 0 {
			wire[g.IntN(len(wire))] = byte(g.Uint32())
			if corrupted, err := ours.AppendJSON(nil, wire); err == nil && !json.Valid(transcode.RemoveTags(corrupted)) {
				t.Fatalf("seed %d: corrupt data reads as %s", seed, corrupted)
			}
		}
	}
}
