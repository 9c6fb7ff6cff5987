// Package wire holds the binary building blocks of stored and shuffled data.
package wire

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/pipectl/pipectl/pipelines/record"
)

// ErrCorrupt is the error of a [Reader] whose data is not what was written.
var ErrCorrupt = errors.New("the data is corrupt, or was not written by pipectl")

// AppendBytes appends data with its length. Nil and empty stay distinct.
func AppendBytes(dst, data []byte) []byte {
	if data == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(data))+1), data...)
}

// AppendString appends text for [Reader.Bytes].
func AppendString(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
}

// AppendFloat appends the bits of f.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
}

// AppendBool appends one byte.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendValue appends a value that is nil, text or JSON, with its types.
func AppendValue(dst []byte, v record.Value) []byte {
	if dst = AppendBytes(dst, v.Data); v.IsNil() {
		return dst
	}
	return AppendFormat(dst, v.Format)
}

// The codes of formats. Any other is the [record.Type] of a text, which is 0 for plain text.
const (
	jsonCode = iota + 1
	typedJSONCode
	detachedTagsCode
)

// AppendFormat appends a format of text or JSON.
func AppendFormat(dst []byte, f *record.Format) []byte {
	switch {
	case f == record.JSON:
		return append(dst, jsonCode)
	case f == record.TypedJSON:
		return append(dst, typedJSONCode)
	case f.DetachedTags != "":
		return AppendString(append(dst, detachedTagsCode), f.DetachedTags)
	default:
		return append(dst, byte(f.Type))
	}
}

// AppendHeaders appends headers, with their order and repeats.
func AppendHeaders(dst []byte, headers []record.Header) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(headers)))
	for _, h := range headers {
		dst = AppendBytes(AppendString(dst, h.Name), h.Value)
	}
	return dst
}

// A Reader decodes data. After its first error it returns zero values,
// so the caller checks Err once. What it returns points into the data.
type Reader struct {
	data    []byte
	corrupt bool
}

// NewReader returns a reader at the start of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// More reports whether there is data left.
func (r *Reader) More() bool { return len(r.data) > 0 }

// Fail marks the data as corrupt.
func (r *Reader) Fail() { r.data, r.corrupt = nil, true }

// Err returns [ErrCorrupt] or nil.
func (r *Reader) Err() error {
	if r.corrupt {
		return ErrCorrupt
	}
	return nil
}

// Take returns the next n bytes, or nil.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.Fail()
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

// Rest returns all that is left.
func (r *Reader) Rest() []byte { return r.Take(uint64(len(r.data))) }

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.data = r.data[n:]
	return value
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	u := r.Uint()
	return int64(u>>1) ^ -int64(u&1)
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.data)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads what [AppendBool] wrote.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Float reads what [AppendFloat] wrote.
func (r *Reader) Float() float64 {
	if bits := r.Take(8); bits != nil {
		return math.Float64frombits(binary.BigEndian.Uint64(bits))
	}
	return 0
}

// Bytes reads what [AppendBytes] wrote.
func (r *Reader) Bytes() []byte {
	if n := r.Uint(); n > 0 {
		return r.Take(n - 1)
	}
	return nil
}

// Value reads what [AppendValue] wrote.
func (r *Reader) Value() record.Value {
	data := r.Bytes()
	if data == nil {
		return record.Value{}
	}
	return record.Value{Data: data, Format: r.Format()}
}

// Format reads what [AppendFormat] wrote.
func (r *Reader) Format() *record.Format {
	switch code := r.Uint(); {
	case code == jsonCode:
		return record.JSON
	case code == typedJSONCode:
		return record.TypedJSON
	case code == detachedTagsCode:
		return record.NewDetachedFormat(string(r.Bytes()))
	case code <= math.MaxUint8 && record.Type(code).Format() != nil:
		return record.Type(code).Format()
	default:
		r.Fail()
		return record.Text
	}
}

// Headers reads what [AppendHeaders] wrote.
func (r *Reader) Headers() []record.Header {
	var headers []record.Header
	for range r.Count() {
		headers = append(headers, record.Header{Name: string(r.Bytes()), Value: r.Bytes()})
	}
	return headers
}
