package protobuf

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// Extensions and fields that the schema lacks travel in transcode.UnknownField, as their
// bytes under the message's name: their numbers mean nothing in another message.

var errBadUnknown = errors.New("it must keep the value that it was read with")

// AppendAnnotatedJSON implements [transcode.Annotator].
func (m *Message) AppendAnnotatedJSON(dst, data []byte) ([]byte, error) {
	return m.decode(dst, data, true)
}

// appendUnknownMember appends the member for the unknown fields in data, which was checked.
func (m *Message) appendUnknownMember(dst, data []byte) []byte {
	var unknown []byte
	for o := (occurrence{}); len(data) > 0; {
		size := o.read(data)
		if _, known := m.byNumber[o.number]; !known {
			unknown = append(unknown, data[:size]...)
		}
		data = data[size:]
	}
	dst = append(append(append(dst, `"`+transcode.UnknownField+`":{"`...), m.Name()...), `":`...)
	return append(transcode.AppendBytes(dst, unknown), '}')
}

// appendUnknownFields appends the fields in a value of UnknownField. This version of the
// message may declare some of them; then given, the JSON of each declared field, takes precedence.
func (m *Message) appendUnknownFields(dst, json []byte, given [][]byte) ([]byte, error) {
	if json[0] != '{' {
		return dst, errBadUnknown
	}
	var data []byte
	for name, value := range expression.Members(json) {
		if string(name) == m.Name() {
			var err error
			if data, err = transcode.Bytes(value); err != nil {
				return dst, errBadUnknown
			}
		}
	}
	for o := (occurrence{}); len(data) > 0; {
		size := o.read(data)
		if size < 0 {
			return dst, errBadUnknown
		}
		encoded := data[:size]
		data = data[size:]
		if i, known := m.byNumber[o.number]; known {
			f := &m.fields[i]
			if given[i] != nil || slices.ContainsFunc(f.oneofSiblings, func(sibling int) bool { return m.fields[sibling].isSet(given[sibling]) }) {
				continue
			}
			if !f.acceptsWireType(o.wire) {
				return dst, transcode.In(f.name, errWireType)
			}
		}
		dst = append(dst, encoded...)
	}
	return dst, nil
}

// acceptsWireType allows any repeated field to be packed.
func (f *field) acceptsWireType(wire protowire.Type) bool {
	return wire == f.wire || f.repeated && wire == protowire.BytesType
}
