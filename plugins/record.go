package plugins

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"
)

// A Record is one message. A handler may change it, and keep it.
type Record struct {
	// Key and Value are nil for a missing key and a tombstone. Empty is not nil.
	Key, Value []byte
	// KeyFormat and Format determine how later steps decode Key and Value: [JSON] or [Text]. Empty
	// means that of the handled record. Only a dead letter comes in another format.
	KeyFormat, Format string
	Headers           []Header
	// Timestamp is kept to the millisecond. Zero means that of the handled record.
	Timestamp time.Time
	// Place is for reading: returned records have that of the handled one.
	Place
}

// The formats that a handler may give to any key or value.
const (
	JSON = "json"
	// Text is any bytes, which expressions read as a string.
	Text = "text"
)

// A Header is a named piece of metadata. Names may repeat, and a nil Value is
// distinct from an empty one.
type Header struct {
	Name  string
	Value []byte
}

// A Place is a record's source position and its target.
type Place struct {
	// Topic is empty, and Partition -1, for a record that is not from Kafka.
	Topic     string
	Partition int32
	// Offset is a Kafka offset, a line number, or the index of a generated record.
	Offset int64
	// ID is the same on every replay, so it serves as an idempotency key.
	ID string
	// Target is the destination, at a sink and its interceptors.
	Target string
}

// SetText replaces the value with text.
func (r *Record) SetText(text string) { r.Value, r.Format = append([]byte{}, text...), Text }

// SetJSON replaces the value with v, as encoding/json writes it.
func (r *Record) SetJSON(v any) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	r.Value, r.Format = bytes.TrimSuffix(out.Bytes(), []byte("\n")), JSON
	return nil
}

// Header returns the value of the last header with that name, or nil.
func (r *Record) Header(name string) []byte {
	for _, h := range slices.Backward(r.Headers) {
		if h.Name == name {
			return h.Value
		}
	}
	return nil
}

// SetHeader replaces all headers of that name with one, at the end.
func (r *Record) SetHeader(name string, value []byte) {
	// A copy of the record may share the slice.
	r.Headers = slices.DeleteFunc(slices.Clone(r.Headers), func(h Header) bool { return h.Name == name })
	r.Headers = append(r.Headers, Header{name, value})
}
