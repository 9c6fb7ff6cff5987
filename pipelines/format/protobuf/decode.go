package protobuf

import (
	"errors"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

var (
	errCorrupt  = errors.New("a field is truncated or corrupt")
	errWireType = errors.New("it was written with another type than the schema's")
)

// A decoder is the state of one call. Fields come in any order and any number of times,
// so it first records their offsets, and then writes them in order.
type decoder struct {
	// stack has, for each message that is open, a slot for each of its fields.
	stack     []slot
	annotates bool
}

// A slot is the location of a field in its message. Offsets, unlike slices, retain no memory in the pool.
type slot struct {
	// first and last are where its first and last tag start, and end is 0 if it is absent.
	first, last, end int
	// bits is the last value, or its length.
	bits uint64
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// AppendJSON implements [transcode.Codec].
func (m *Message) AppendJSON(dst, data []byte) ([]byte, error) { return m.decode(dst, data, false) }

func (m *Message) decode(dst, data []byte, annotates bool) ([]byte, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.stack, d.annotates = d.stack[:0], annotates
	return d.message(dst, m, data, 1)
}

func (d *decoder) message(dst []byte, m *Message, data []byte, depth int) ([]byte, error) {
	if err := transcode.CheckLimits(dst, depth); err != nil {
		return dst, err
	}
	if m.plain != nil {
		return m.plain.AppendJSON(dst, data)
	}
	base := len(d.stack)
	slots, hasUnknown, err := d.locate(m, data)
	if err != nil {
		return dst, err
	}
	if m.wraps {
		dst, err = d.single(dst, &m.fields[0], data, &slots[0], depth)
	} else {
		if dst, err = d.appendMembers(append(dst, '{'), m, data, slots, depth); hasUnknown && d.annotates {
			dst = m.appendUnknownMember(dst, data)
		}
		dst = transcode.Close(dst, '}')
	}
	d.stack = d.stack[:base]
	return dst, err
}

// appendMembers appends each field and a comma.
func (d *decoder) appendMembers(dst []byte, m *Message, data []byte, slots []slot, depth int) (_ []byte, err error) {
	for i := range m.fields {
		f, at := &m.fields[i], &slots[i]
		switch {
		case f.unwanted:
			continue
		case f.repeated:
			dst, err = d.repeated(append(dst, f.label...), f, data[at.first:at.end], depth)
		case at.end > 0 || f.implicit:
			dst, err = d.single(append(dst, f.label...), f, data, at, depth)
		case f.required:
			err = transcode.ErrMissing
		default:
			continue
		}
		if err != nil {
			return dst, transcode.In(f.name, err)
		}
		dst = append(dst, ',')
	}
	return dst, nil
}

// locate pushes the slots of m, and checks that data is a run of whole fields.
func (d *decoder) locate(m *Message, data []byte) (_ []slot, hasUnknown bool, _ error) {
	base := len(d.stack)
	d.stack = append(d.stack, make([]slot, len(m.fields))...)
	slots, next := d.stack[base:], 0
	var o occurrence
	for at := 0; at < len(data); {
		size := o.read(data[at:])
		if size < 0 {
			return nil, false, errCorrupt
		}
		i, known := next, next < len(m.fields) && m.fields[next].number == o.number
		if !known {
			i, known = m.byNumber[o.number]
			hasUnknown = hasUnknown || !known
		}
		if known {
			f := &m.fields[i]
			if !f.acceptsWireType(o.wire) {
				return nil, false, transcode.In(f.name, errWireType)
			}
			if slots[i].end == 0 {
				slots[i].first = at
			}
			slots[i].last, slots[i].end, slots[i].bits, next = at, at+size, o.bits, i+1
			for _, sibling := range f.oneofSiblings {
				slots[sibling] = slot{}
			}
		}
		at += size
	}
	return slots, hasUnknown, nil
}

// single appends a field that is not repeated. The last occurrence counts, but
// those of a message are merged.
func (d *decoder) single(dst []byte, f *field, data []byte, at *slot, depth int) ([]byte, error) {
	switch {
	case f.wire != protowire.BytesType:
		return f.appendNumber(dst, at.bits), nil
	case f.message == nil || at.first == at.last:
		return d.sized(dst, f, data[at.end-int(at.bits):at.end], depth)
	}
	var merged []byte
	for part := range occurrences(data[at.first:at.end], f.number) {
		merged = append(merged, part.data...)
	}
	return d.sized(dst, f, merged, depth)
}

// sized appends a value that is preceded by its length.
func (d *decoder) sized(dst []byte, f *field, data []byte, depth int) ([]byte, error) {
	switch f.kind {
	case protoreflect.StringKind:
		return transcode.AppendText(dst, data)
	case protoreflect.BytesKind:
		return transcode.AppendBytes(dst, data), nil
	}
	if f.isMap {
		return d.entry(dst, f.message, data, depth+1)
	}
	return d.message(dst, f.message, data, depth+1)
}

// entry appends a map's entry as a member of an object.
func (d *decoder) entry(dst []byte, m *Message, data []byte, depth int) ([]byte, error) {
	start, base := len(dst), len(d.stack)
	slots, _, err := d.locate(m, data)
	if err == nil {
		dst, err = d.single(dst, &m.fields[0], data, &slots[0], depth)
	}
	if err != nil {
		return dst, err
	}
	if dst[start] != '"' {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	dst, err = d.single(append(dst, ':'), &m.fields[1], data, &slots[1], depth)
	d.stack = d.stack[:base]
	return dst, err
}

func (d *decoder) repeated(dst []byte, f *field, data []byte, depth int) (_ []byte, err error) {
	brackets := "[]"
	if f.isMap {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for o := range occurrences(data, f.number) {
		switch f.wire {
		case protowire.BytesType:
			dst, err = d.sized(dst, f, o.data, depth)
			dst = append(dst, ',')
		case o.wire:
			dst = append(f.appendNumber(dst, o.bits), ',')
		default:
			dst, err = f.appendPacked(dst, o.data)
		}
		if err == nil {
			err = transcode.CheckLimits(dst, depth)
		}
		if err != nil {
			break
		}
	}
	return transcode.Close(dst, brackets[1]), err
}

func (f *field) appendPacked(dst, data []byte) ([]byte, error) {
	for len(data) > 0 {
		bits, size := readNumber(data, f.wire)
		if size < 0 {
			return dst, errCorrupt
		}
		dst, data = append(f.appendNumber(dst, bits), ','), data[size:]
		if err := transcode.CheckLimits(dst, 0); err != nil {
			return dst, err
		}
	}
	return dst, nil
}
