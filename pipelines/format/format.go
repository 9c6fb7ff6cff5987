// Package format names the ways in which sources read and sinks write keys and values.
package format

import (
	"bytes"
	"encoding/base64"
	"strings"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Format is the value of a format field. The zero Format is one that was not
// given. Formats can be compared.
type Format struct{ codec *codec }

type codec struct {
	name  string
	reads *record.Format
	// write appends a value that is text, of any type, or plain JSON.
	write func(dst []byte, v record.Value) ([]byte, error)
}

// The formats.
var (
	// JSON writes text in quotes, and checks JSON.
	JSON = Format{&codec{"json", record.JSON, expression.AppendJSON}}
	// Text writes text as it is, and other values as compact JSON.
	Text = Format{&codec{"text", record.Text, appendText}}
	// Bytes is Text, but writes a value of the type bytes as those bytes, not as base64.
	Bytes = Format{&codec{"bytes", record.Text, appendBytes}}
	// Int64 is Java's Long: eight bytes, big-endian.
	Int64 = Format{&codec{"int64", &record.Format{Name: "int64", Decode: decodeInt64}, appendInt64}}
)

var all = []Format{JSON, Text, Bytes, Int64}

// Names lists the formats.
func Names() []string {
	names := make([]string, len(all))
	for i, f := range all {
		names[i] = f.String()
	}
	return names
}

// UnmarshalNode implements [schema.Unmarshaler].
func (f *Format) UnmarshalNode(node *schema.Node) error {
	for _, known := range all {
		if node.Text == known.String() {
			*f = known
			return nil
		}
	}
	return node.Errorf("expected a format: one of %s%s", strings.Join(Names(), ", "), schema.Suggest(node.Text, Names()))
}

// Describe implements [schema.Unmarshaler].
func (*Format) Describe() schema.Description {
	return schema.Description{
		Name:       "format (" + strings.Join(Names(), ", ") + ")",
		JSONSchema: map[string]any{"type": "string", "enum": Names()},
	}
}

// IsSet reports whether the format was given.
func (f Format) IsSet() bool { return f.codec != nil }

// String returns the format's name, or "" if it is not set.
func (f Format) String() string {
	if !f.IsSet() {
		return ""
	}
	return f.codec.name
}

// Record returns what a source marks its values with. Unset means JSON.
func (f Format) Record() *record.Format {
	if !f.IsSet() {
		return record.JSON
	}
	return f.codec.reads
}

// maxRetainedBuffer is the largest buffer that an encoder keeps between values.
const maxRetainedBuffer = 1 << 20

// Encoder returns one goroutine's function for turning values into a sink's
// bytes, which last. Nil stays nil, and with no format Data is written as it is, less its tags.
func (f Format) Encoder(arena *record.Arena) func(record.Value) ([]byte, error) {
	var buffer []byte
	return func(v record.Value) ([]byte, error) {
		if !f.IsSet() || v.Format == record.Text && f.codec.reads == record.Text {
			return v.WithoutTypes(arena).Data, nil
		}
		plain, err := v.Decoded(arena)
		if err != nil || plain.IsNil() {
			return nil, err
		}
		if plain.IsJSON() {
			plain = plain.WithoutTypes(arena)
		}
		out, err := f.codec.write(buffer[:0], plain)
		if err != nil {
			return nil, err
		}
		if cap(out) <= maxRetainedBuffer {
			buffer = out
		}
		if bytes.Equal(out, v.Data) {
			return v.Data, nil
		}
		return arena.Copy(out), nil
	}
}

// appendText writes a JSON string without its quotes, as an expression would.
func appendText(dst []byte, v record.Value) ([]byte, error) {
	if v.IsText() {
		return append(dst, v.Data...), nil
	}
	out, err := expression.AppendJSON(dst, v)
	if err != nil || out[len(dst)] != '"' {
		return out, err
	}
	return expression.AppendUnquoted(dst, bytes.TrimSpace(v.Data)), nil
}

func appendBytes(dst []byte, v record.Value) ([]byte, error) {
	if v.Format.Type == record.Bytes {
		return base64.StdEncoding.AppendDecode(dst, v.Data)
	}
	return appendText(dst, v)
}
