package protobuf

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

var errBadKey = errors.New("a key does not fit the map's type of key")

// An encoder is the memory of one call.
type encoder struct {
	// stack contains the JSON of each field of the messages that are open.
	stack [][]byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// AppendWire implements [transcode.Codec].
func (m *Message) AppendWire(dst, json []byte) ([]byte, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	return e.message(dst, m, json, 1)
}

func (e *encoder) message(dst []byte, m *Message, json []byte, depth int) (_ []byte, err error) {
	switch {
	case depth > transcode.MaxDepth:
		return dst, transcode.ErrTooDeep
	case m.plain != nil:
		return m.plain.AppendWire(dst, json)
	case m.jsonMapping != nil && usesJSONMapping(json):
		return m.jsonMapping.AppendWire(dst, json)
	case m.wraps:
		return e.single(dst, &m.fields[0], json, depth)
	}
	base := len(e.stack)
	e.stack, err = m.names.Push(e.stack, json, transcode.UnknownField)
	given := e.stack[base:]
	for i := 0; i < len(m.fields) && err == nil; i++ {
		f := &m.fields[i]
		if f.isSet(given[i]) {
			dst, err = e.field(dst, f, given[i], depth)
			for _, sibling := range f.oneofSiblings {
				if other := &m.fields[sibling]; other.isSet(given[sibling]) {
					err = fmt.Errorf("%s is set too, and they are in one oneof", other.name)
				}
			}
		} else if f.required {
			err = transcode.ErrMissing
		}
		if err != nil {
			err = transcode.In(f.name, err)
		}
	}
	if err == nil && given[len(m.fields)] != nil {
		if dst, err = m.appendUnknownFields(dst, given[len(m.fields)], given); err != nil {
			err = transcode.In(transcode.UnknownField, err)
		}
	}
	e.stack = e.stack[:base]
	return dst, err
}

// isSet treats nil as an unset field, unless its type can represent nil.
func (f *field) isSet(json []byte) bool {
	return json != nil && (json[0] != 'n' || !f.repeated && f.holdsNull)
}

func (e *encoder) field(dst []byte, f *field, json []byte, depth int) (_ []byte, err error) {
	switch {
	case !f.repeated:
		return e.single(dst, f, json, depth)
	case f.isMap:
		return e.entries(dst, f, json, depth+1)
	case json[0] != '[':
		return dst, transcode.Mismatch("a list", json)
	case f.packed && string(json) != "[]":
		dst, start := beginLengthPrefix(dst, f)
		for item := range expression.Items(json) {
			var bits uint64
			if bits, err = f.bitsOf(item); err != nil {
				break
			}
			dst = writeNumber(dst, bits, f.wire)
		}
		return endLengthPrefix(dst, start), err
	}
	for item := range expression.Items(json) {
		if dst, _, err = e.value(dst, f, item, depth); err != nil {
			break
		}
	}
	return dst, err
}

func (e *encoder) single(dst []byte, f *field, json []byte, depth int) ([]byte, error) {
	out, zero, err := e.value(dst, f, json, depth)
	if zero && f.implicit {
		return dst, err
	}
	return out, err
}

// value appends a tag and its value, and reports whether that is its type's zero.
func (e *encoder) value(dst []byte, f *field, json []byte, depth int) (_ []byte, zero bool, err error) {
	var data []byte
	switch f.kind {
	case protoreflect.MessageKind:
		dst, start := beginLengthPrefix(dst, f)
		dst, err = e.message(dst, f.message, json, depth+1)
		return endLengthPrefix(dst, start), false, err
	case protoreflect.StringKind:
		data, err = transcode.Text(json)
	case protoreflect.BytesKind:
		data, err = transcode.Bytes(json, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding)
	default:
		bits, err := f.bitsOf(json)
		return writeNumber(protowire.AppendTag(dst, f.number, f.wire), bits, f.wire), bits == 0, err
	}
	return protowire.AppendBytes(protowire.AppendTag(dst, f.number, f.wire), data), len(data) == 0, err
}

func (e *encoder) entries(dst []byte, f *field, json []byte, depth int) (_ []byte, err error) {
	if json[0] != '{' {
		return dst, transcode.Mismatch("a mapping", json)
	}
	for key, value := range expression.Members(json) {
		var start int
		dst, start = beginLengthPrefix(dst, f)
		if dst, err = f.message.fields[0].appendKey(dst, key); err != nil {
			break
		}
		if dst, _, err = e.value(dst, &f.message.fields[1], value, depth); err != nil {
			break
		}
		dst = endLengthPrefix(dst, start)
	}
	return dst, err
}

// appendKey appends a map's key, which JSON has as text whatever its type.
func (f *field) appendKey(dst, key []byte) ([]byte, error) {
	dst = protowire.AppendTag(dst, f.number, f.wire)
	if f.kind == protoreflect.StringKind {
		return protowire.AppendBytes(dst, key), nil
	}
	if !jsontext.Value(key).IsValid() || key[0] == '"' {
		return dst, errBadKey
	}
	bits, err := f.bitsOf(key)
	if err != nil {
		return dst, errBadKey
	}
	return writeNumber(dst, bits, f.wire), nil
}

// beginLengthPrefix starts a field whose length is not known yet, and guesses that it takes one byte.
func beginLengthPrefix(dst []byte, f *field) (_ []byte, start int) {
	dst = append(protowire.AppendTag(dst, f.number, protowire.BytesType), 0)
	return dst, len(dst)
}

// endLengthPrefix writes the length of what was appended since open.
func endLengthPrefix(dst []byte, start int) []byte {
	var room [binary.MaxVarintLen64]byte
	return slices.Replace(dst, start-1, start, protowire.AppendVarint(room[:0], uint64(len(dst)-start))...)
}
