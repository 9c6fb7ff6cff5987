package registry

import (
	"fmt"
	"strings"

	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Format is the value of a topic's format field: a [format.Format], or one
// that has a schema. It is ready after [Registry.Read] or [Registry.Write].
type Format struct {
	plain format.Format
	// dialect is nil for a plain format.
	dialect *dialect
	reader  *reader
	writer  *writer
	// foreignRegistries are those whose ids a sink with no format must not write to its part.
	foreignRegistries []*Registry
	part              Part
	// variant identifies the decoding options.
	variant string
}

func names() []string {
	names := format.Names()
	for _, d := range dialects {
		names = append(names, d.name)
	}
	return names
}

// UnmarshalNode implements [schema.Unmarshaler].
func (f *Format) UnmarshalNode(node *schema.Node) error {
	for _, d := range dialects {
		if node.Text == d.name {
			*f = Format{dialect: d}
			return nil
		}
	}
	if f.plain.UnmarshalNode(node) != nil {
		return node.Errorf("expected a format: one of %s%s", strings.Join(names(), ", "), schema.Suggest(node.Text, names()))
	}
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*Format) Describe() schema.Description {
	return schema.Description{
		Name:       "format (" + strings.Join(names(), ", ") + ")",
		JSONSchema: map[string]any{"type": "string", "enum": names()},
	}
}

// String returns the format's name, or "" if it is not set.
func (f Format) String() string {
	if f.dialect != nil {
		return f.dialect.name
	}
	return f.plain.String()
}

// Identity is the same for two formats that read alike, and may be part of a path.
func (f Format) Identity() string { return f.String() + f.variant }

// Record returns what a source marks its values with.
func (f Format) Record() *record.Format {
	if f.dialect != nil {
		return f.reader.format
	}
	return f.plain.Record()
}

// An Encode turns a key or a value into a topic's bytes, which last.
type Encode func(topic string, v record.Value) ([]byte, error)

// Encoder returns one goroutine's [Encode].
func (f Format) Encoder(arena *record.Arena) Encode {
	if f.dialect != nil {
		return (&encoder{writer: f.writer, arena: arena}).encode
	}
	encode := f.plain.Encoder(arena)
	if len(f.foreignRegistries) == 0 {
		return func(_ string, v record.Value) ([]byte, error) { return encode(v) }
	}
	return func(_ string, v record.Value) ([]byte, error) {
		for _, foreign := range f.foreignRegistries {
			if from := foreign.readers.entries()[v.Format]; from != nil && from.usesRegistry() && !v.IsNil() {
				return nil, fmt.Errorf("the %s has a schema id of another cluster's schema_registry; give the sink `%s: %s` to write it with this cluster's",
					f.part.name, f.part.formatOption, from.dialect.name)
			}
		}
		return encode(v)
	}
}

// A Part is the key or the value of a record.
type Part struct{ name, formatOption, schemaOption string }

// The parts.
var (
	Key   = Part{"key", "key_format", "key_schema"}
	Value = Part{"value", "format", "schema"}
)
