package protobuf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
)

const anyValue = "google.protobuf.Value"

var errTimeRange = errors.New("the time is outside the years 0 to 9999")

// getPlainType returns nil for a message that reads as a mapping of its fields.
func getPlainType(d protoreflect.MessageDescriptor) transcode.Codec {
	switch d.FullName() {
	case "google.protobuf.Timestamp":
		return timestamp{}
	case "confluent.type.Decimal":
		return decimal{}
	case "google.protobuf.Duration":
		return duration{canonical{descriptor: d}}
	case "google.protobuf.Struct", "google.protobuf.ListValue", anyValue:
		return dynamicValue{canonical{descriptor: d}}
	}
	return nil
}

// readSmall returns the fields of a message that has at most three, by number.
func readSmall(data []byte) (fields [4]occurrence, err error) {
	for len(data) > 0 {
		var o occurrence
		size := o.read(data)
		if size < 0 {
			return fields, errCorrupt
		}
		if data = data[size:]; int(o.number) < len(fields) {
			fields[o.number] = o
		}
	}
	return fields, nil
}

func appendVarint(dst []byte, number protowire.Number, n int64) []byte {
	if n == 0 {
		return dst
	}
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.VarintType), uint64(n))
}

type timestamp struct{}

func (timestamp) AppendJSON(dst, data []byte) ([]byte, error) {
	fields, err := readSmall(data)
	seconds, nanos := int64(fields[1].bits), fields[2].bits
	if !transcode.HasText(seconds) || nanos >= uint64(time.Second) {
		return dst, errTimeRange
	}
	return transcode.AppendTime(dst, time.Unix(seconds, int64(nanos))), err
}

func (timestamp) AppendWire(dst, json []byte) ([]byte, error) {
	if transcode.IsNumber(json) {
		return dst, fmt.Errorf("%w; convert it with from_epoch_s() or from_epoch_ms()", transcode.Mismatch("a time", json))
	}
	t, err := transcode.Time(json)
	return appendVarint(appendVarint(dst, 1, t.Unix()), 2, int64(t.Nanosecond())), err
}

type duration struct{ canonical }

// AppendJSON leaves as text a duration of more than 292 years, which expressions cannot represent.
func (d duration) AppendJSON(dst, data []byte) ([]byte, error) {
	start := len(dst)
	dst, err := d.canonical.AppendJSON(dst, data)
	if err != nil {
		return dst, err
	}
	if _, overflow := transcode.Duration(dst[start:]); overflow == nil {
		dst = slices.Insert(dst, start, record.AppendTag(nil, record.Duration)...)
	}
	return dst, nil
}

func (d duration) AppendWire(dst, json []byte) ([]byte, error) {
	length, err := transcode.Duration(json)
	switch {
	case err == nil:
		return appendVarint(appendVarint(dst, 1, int64(length/time.Second)), 2, int64(length%time.Second)), nil
	case json[0] == '"':
		return d.canonical.AppendWire(dst, json)
	}
	return dst, err
}

// A dynamicValue is a Struct, a ListValue or a Value, which contains each number as a double.
type dynamicValue struct{ canonical }

func (v dynamicValue) AppendWire(dst, json []byte) ([]byte, error) {
	if err := checkDoubles(json, 0); err != nil {
		return dst, err
	}
	return v.canonical.AppendWire(dst, json)
}

// checkDoubles returns an error if a double would change any number in json.
func checkDoubles(json []byte, depth int) (err error) {
	switch {
	case depth > transcode.MaxDepth:
		return transcode.ErrTooDeep
	case transcode.IsNumber(json):
		_, err = transcode.Float(json, 64)
	case json[0] == '[':
		for item := range expression.Items(json) {
			err = cmp.Or(err, checkDoubles(item, depth+1))
		}
	case json[0] == '{':
		for _, value := range expression.Members(json) {
			err = cmp.Or(err, checkDoubles(value, depth+1))
		}
	}
	return err
}

// usesJSONMapping reports whether json is a FieldMask as text, or an Any with its content inline.
func usesJSONMapping(json []byte) bool {
	if json[0] == '{' {
		for name, value := range expression.Members(json) {
			if string(name) == transcode.TypeField {
				return bytes.ContainsRune(value, '/') // a type URL, and not the name of an Avro record
			}
		}
	}
	return transcode.IsText(json)
}

type decimal struct{}

func (decimal) AppendJSON(dst, data []byte) ([]byte, error) {
	fields, err := readSmall(data)
	if err != nil {
		return dst, err
	}
	return transcode.AppendDecimal(dst, fields[1].data, int(int32(fields[3].bits)))
}

func (decimal) AppendWire(dst, json []byte) ([]byte, error) {
	scale := transcode.ScaleOf(json)
	unscaled, precision, err := transcode.Decimal(json, scale, 0)
	dst = protowire.AppendBytes(protowire.AppendTag(dst, 1, protowire.BytesType), unscaled)
	return appendVarint(appendVarint(dst, 2, int64(precision)), 3, int64(scale)), err
}

// A canonical type is left to the library, whose errors would quote the content.
type canonical struct {
	descriptor protoreflect.MessageDescriptor
	// types is nil except for an Any.
	types linker.Resolver
}

func (c canonical) invalid() error {
	return fmt.Errorf("it is not a valid %s", c.descriptor.FullName())
}

func (c canonical) AppendJSON(dst, data []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(c.descriptor)
	if (proto.UnmarshalOptions{RecursionLimit: 3 * transcode.MaxDepth}).Unmarshal(data, m) != nil {
		return dst, c.invalid()
	}
	spaced, err := protojson.Marshal(m)
	if err != nil {
		return dst, c.invalid()
	}
	return expression.AppendJSON(dst, record.Value{Data: spaced, Format: record.JSON})
}

func (c canonical) AppendWire(dst, json []byte) ([]byte, error) {
	m := dynamicpb.NewMessage(c.descriptor)
	if (protojson.UnmarshalOptions{RecursionLimit: transcode.MaxDepth, Resolver: c.types}).Unmarshal(transcode.RemoveTags(json), m) != nil {
		return dst, c.invalid()
	}
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, m)
}
