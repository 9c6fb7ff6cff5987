package avro

import (
	"encoding/json"
	"fmt"
	"strings"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// uncheckedDefault is the attribute that contains a field's default while the library,
// which rejects an invalid one, parses the schema.
const uncheckedDefault = "pipectl.default"

// CompileRegistered is [Compile] for a schema of a registry, where a default may be
// invalid. Such a field has no default.
func CompileRegistered(text string, references []transcode.Source) (*Schema, error) {
	if s, err := Compile(text, references); err == nil {
		return s, nil
	}
	unchecked := make([]transcode.Source, len(references))
	for i, reference := range references {
		unchecked[i] = transcode.Source{Name: reference.Name, Text: hideDefaults(reference.Text)}
	}
	return Compile(hideDefaults(text), unchecked)
}

// hideDefaults renames the default of each field to uncheckedDefault.
func hideDefaults(text string) string {
	var root any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return text // Compile reports it
	}
	renameDefaults(root, false)
	renamed, _ := json.Marshal(root) // it was JSON
	return string(renamed)
}

func renameDefaults(schema any, isField bool) {
	switch schema := schema.(type) {
	case []any:
		for _, item := range schema {
			renameDefaults(item, isField)
		}
	case map[string]any:
		if value, ok := schema["default"]; ok && isField {
			schema[uncheckedDefault] = value
			delete(schema, "default")
		}
		for _, attribute := range []string{"type", "items", "values", "fields"} {
			renameDefaults(schema[attribute], attribute == "fields")
		}
	}
}

// planDefault encodes the default of s, if it has a valid one.
func (f *field) planDefault(s library.SchemaField) (err error) {
	if value, unchecked := s.Props[uncheckedDefault]; unchecked {
		s.Default, s.HasDefault = value, true
		f.fallback, err = encodeDefault(s)
		f.hasFallback = err == nil
	} else if f.hasFallback = s.HasDefault; f.hasFallback {
		if f.fallback, err = encodeDefault(s); err != nil {
			return fmt.Errorf("the default of %s: %w", s.Name, err)
		}
	}
	return nil
}

// encodeDefault has the library fill in a record that has only this field.
func encodeDefault(f library.SchemaField) ([]byte, error) {
	holder := library.SchemaNode{Type: "record", Name: "pipectl_default", Fields: []library.SchemaField{f}}
	parsed, err := holder.Schema(laxNames)
	if err != nil {
		return nil, err
	}
	return parsed.Encode(map[string]any{})
}
