package protobuf

import (
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// An occurrence is a tag with its value: a number in bits, or data and its length.
type occurrence struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	data   []byte
}

// read sets o to the start of data and returns its size, which is negative for corrupt data.
func (o *occurrence) read(data []byte) (size int) {
	const smallest = 1 << 3
	tag := 1
	if first := data[0]; smallest <= first && first < 0x80 { // as it is for fields 1 to 15
		o.number, o.wire = protowire.Number(first>>3), protowire.Type(first&7)
	} else if o.number, o.wire, tag = protowire.ConsumeTag(data); tag < 0 {
		return tag
	}
	switch o.wire {
	case protowire.BytesType:
		o.data, size = protowire.ConsumeBytes(data[tag:])
		o.bits = uint64(len(o.data))
	case protowire.VarintType, protowire.Fixed32Type, protowire.Fixed64Type:
		o.bits, size = readNumber(data[tag:], o.wire)
	default:
		size = protowire.ConsumeFieldValue(o.number, o.wire, data[tag:])
	}
	if size < 0 {
		return size
	}
	return tag + size
}

// occurrences yields those of one field, from data that was checked.
func occurrences(data []byte, number protowire.Number) iter.Seq[occurrence] {
	return func(yield func(occurrence) bool) {
		for o := (occurrence{}); len(data) > 0; {
			if data = data[o.read(data):]; o.number == number && !yield(o) {
				return
			}
		}
	}
}

func readNumber(data []byte, wire protowire.Type) (bits uint64, size int) {
	switch wire {
	case protowire.Fixed32Type:
		low, size := protowire.ConsumeFixed32(data)
		return uint64(low), size
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	default:
		return protowire.ConsumeVarint(data)
	}
}

func writeNumber(dst []byte, bits uint64, wire protowire.Type) []byte {
	switch wire {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits)
	default:
		return protowire.AppendVarint(dst, bits)
	}
}

// appendNumber appends the JSON for the bits of a number, boolean or enum.
func (f *field) appendNumber(dst []byte, bits uint64) []byte {
	switch f.kind {
	case protoreflect.BoolKind:
		return strconv.AppendBool(dst, bits != 0)
	case protoreflect.FloatKind:
		return transcode.AppendFloat(dst, float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		return transcode.AppendFloat(dst, math.Float64frombits(bits), 64)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return strconv.AppendUint(dst, bits&math.MaxUint32, 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return strconv.AppendUint(dst, bits, 10)
	case protoreflect.Sint32Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(bits&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		return strconv.AppendInt(dst, protowire.DecodeZigZag(bits), 10)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		return strconv.AppendInt(dst, int64(bits), 10)
	case protoreflect.EnumKind:
		if symbol := f.enum.ByNumber(protoreflect.EnumNumber(bits)); symbol != nil {
			return append(append(append(dst, '"'), symbol.Name()...), '"')
		}
	}
	return strconv.AppendInt(dst, int64(int32(bits)), 10)
}

// unquoteNumber returns the number that json contains as a string, and otherwise json.
// Protobuf's JSON mapping writes 64-bit integers so, and accepts any number so.
func unquoteNumber(json []byte) []byte {
	text, err := transcode.Symbol(json)
	if err == nil && len(text) > 0 && transcode.IsNumber(text) && transcode.IsNumber(text[len(text)-1:]) && jsontext.Value(text).IsValid() {
		return text
	}
	return json
}

// bitsOf reverses appendNumber.
func (f *field) bitsOf(json []byte) (uint64, error) {
	if f.kind != protoreflect.BoolKind && transcode.IsText(json) {
		json = unquoteNumber(json)
	}
	switch f.kind {
	case protoreflect.BoolKind:
		b, err := transcode.Bool(json)
		return uint64(b), err
	case protoreflect.FloatKind:
		x, err := transcode.Float(json, 32)
		return uint64(math.Float32bits(float32(x))), err
	case protoreflect.DoubleKind:
		x, err := transcode.Float(json, 64)
		return math.Float64bits(x), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return transcode.Uint(json, 32)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return transcode.Uint(json, 64)
	case protoreflect.Sint32Kind:
		n, err := transcode.Int(json, 32)
		return protowire.EncodeZigZag(n), err
	case protoreflect.Sint64Kind:
		n, err := transcode.Int(json, 64)
		return protowire.EncodeZigZag(n), err
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		n, err := transcode.Int(json, 64)
		return uint64(n), err
	case protoreflect.EnumKind:
		if f.holdsNull && json[0] == 'n' {
			return 0, nil
		}
		if !transcode.IsNumber(json) {
			return f.numberOfSymbol(json)
		}
	}
	n, err := transcode.Int(json, 32)
	return uint64(n), err
}

func (f *field) numberOfSymbol(json []byte) (uint64, error) {
	name, err := transcode.Symbol(json)
	if err != nil {
		return 0, err
	}
	symbol := f.enum.ByName(protoreflect.Name(name))
	if symbol == nil {
		return 0, fmt.Errorf("the text is not a value of the enum %s", f.enum.Get(0).Parent().FullName())
	}
	return uint64(symbol.Number()), nil
}
