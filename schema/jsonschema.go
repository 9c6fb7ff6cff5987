package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// JSONSchema describes, in draft-07, the documents that Decode accepts for root. An
// editor sees a file before its variables are replaced, so text that contains "${"
// passes for any scalar.
func JSONSchema(root reflect.Type, catalog Catalog) ([]byte, error) {
	g := &generator{shapes: describer{}, catalog: catalog, names: map[any]string{}, definitions: object{}}
	s, err := g.shapes.describe(root)
	if err != nil {
		return nil, err
	}
	var document object
	if l := s.pointee().layout; l != nil {
		document = g.structure(l)
		document["patternProperties"] = object{"^" + extensionPrefix: object{}}
	} else {
		document = annotatable(g.schema(s))
	}
	document["$schema"] = "http://json-schema.org/draft-07/schema#"
	document["definitions"] = g.definitions
	if g.err != nil {
		return nil, g.err
	}

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return nil, fmt.Errorf("writing the JSON Schema: %w", err)
	}
	return out.Bytes(), nil
}

type object = map[string]any

const variablePattern = `\$\{`

var unsafeInReference = regexp.MustCompile(`[^\w.]+`)

type generator struct {
	shapes      describer
	catalog     Catalog
	names       map[any]string // of the definitions, by reflect.Type or *Variant
	definitions object
	err         error
}

// define returns a reference to the definition of subject, which it builds once.
func (g *generator) define(subject any, expected string, build func() object) object {
	name, defined := g.names[subject]
	if !defined {
		expected = unsafeInReference.ReplaceAllString(expected, "_")
		name = expected
		for i := 2; g.definitions[name] != nil; i++ {
			name = fmt.Sprint(expected, i)
		}
		g.names[subject], g.definitions[name] = name, object{} // taken before build recurses
		g.definitions[name] = build()
	}
	return object{"$ref": "#/definitions/" + name}
}

func (g *generator) schema(s *shape) object {
	if s.enum != nil {
		return enumSchema(s.enum)
	}
	switch s.form {
	case scalarForm:
		return scalarSchema(s)
	case customForm:
		return g.custom(s)
	case pointerForm:
		return g.schema(s.element)
	case listForm:
		item := g.schema(s.element)
		list := anyOf(object{"type": []string{"array", "null"}, "items": item}, item)
		if s.nonEmpty {
			list["not"] = object{"enum": []any{nil, []any{}}}
		}
		return list
	case mapForm, entriesForm:
		mapping := object{"type": []string{"object", "null"}, "additionalProperties": g.schema(s.element)}
		if s.nonEmpty {
			mapping["type"], mapping["minProperties"] = "object", 1
		}
		return mapping
	case structForm:
		if s.goType.Name() == "" {
			return g.structure(s.layout)
		}
		name := s.goType.String()
		if group := s.layout.group(); group != "" {
			name = group // which editors quote in their messages
		}
		return g.define(s.goType, name, func() object { return g.structure(s.layout) })
	default:
		return object{}
	}
}

func scalarSchema(s *shape) object {
	schema := object{"type": s.scalar.jsonTypes}
	if s.scalar.syntax != nil {
		schema["pattern"] = s.scalar.syntax.String() + "|" + variablePattern
		schema["patternErrorMessage"] = "Expected " + s.scalar.expected + "."
	}
	if s.nonEmpty {
		schema["minLength"] = 1
	}
	if s.scalar == durationType { // only zero needs no unit
		schema["minimum"], schema["maximum"] = 0, 0
		return schema
	}
	if s.scalar == sizeType || reflect.Zero(s.goType).CanUint() {
		schema["minimum"] = 0
	}
	if s.min != nil {
		schema["minimum"] = s.min.value.Interface()
	}
	if s.max != nil {
		schema["maximum"] = s.max.value.Interface()
	}
	return schema
}

func enumSchema(words []string) object {
	var values []any
	for _, word := range words {
		values = append(values, word)
		switch typed := convertForEditor(word).(type) {
		case int, float64, bool:
			values = append(values, typed)
		}
	}
	return anyOf(object{"enum": values}, variableSchema())
}

func (g *generator) custom(s *shape) object {
	if s.custom.JSONSchema == nil {
		return object{}
	}
	forms := []object{s.custom.JSONSchema, variableSchema()}
	if s.custom.Nested {
		itself := g.define(s.goType, s.goType.String(), func() object { return g.custom(s) })
		forms = append(forms, object{"type": "object", "additionalProperties": itself})
	}
	return anyOf(forms...)
}

func (g *generator) structure(l *layout) object {
	properties := object{}
	schema := object{"type": jsonTypeOf(l), "properties": properties, "additionalProperties": false}

	var exactlyOne []object
	for _, choice := range l.choices {
		var alternatives []object
		for _, name := range g.catalog.names(choice.group) {
			properties[name] = g.variant(choice.group, g.catalog.find(choice.group, name))
			alternatives = append(alternatives, object{"type": "object", "required": []string{name}})
		}
		switch {
		case choice.many:
		case alternatives == nil:
			return object{"not": object{}}
		default:
			exactlyOne = append(exactlyOne, object{"oneOf": alternatives})
		}
	}
	if exactlyOne != nil {
		schema["allOf"] = exactlyOne
	}

	var required []string
	for _, o := range l.options {
		properties[o.name] = g.option(o)
		if o.required {
			required = append(required, o.name)
		}
	}
	if required != nil {
		schema["required"] = required
	}
	return schema
}

func jsonTypeOf(l *layout) any {
	if l.needsKeys() {
		return "object"
	}
	return []string{"object", "null"}
}

func (g *generator) option(o *option) object {
	schema := documented(g.schema(o.shape), o.doc)
	if l := o.shape.pointee().layout; l != nil {
		schema["type"] = jsonTypeOf(l) // or an editor completes the key without its colon
	}
	if o.defaultNode == nil {
		return schema
	}
	// Decode meets a default only when its key is absent; here every one is tried.
	d := &decoder{shapes: g.shapes, catalog: g.catalog}
	d.applyDefault(o, &Node{}, reflect.New(o.shape.goType).Elem())
	g.err = errors.Join(g.err, Join(d.errs...))

	schema = annotatable(schema)
	schema["default"] = convertForEditor(o.defaultText)
	if slices.Contains([]*scalarType{stringType, secretType}, o.shape.pointee().scalar) {
		schema["default"] = o.defaultNode.Text
	}
	return schema
}

func (g *generator) variant(group string, v *Variant) object {
	return g.define(v, group+"."+v.Name, func() object {
		s, err := g.shapes.variant(v)
		if err != nil {
			g.err = errors.Join(g.err, err)
			return object{}
		}
		if s.form == structForm { // in place, so that an editor calls it by the variant's name
			return documented(g.structure(s.layout), v.Doc)
		}
		return documented(g.schema(s), v.Doc)
	})
}

func documented(schema object, doc string) object {
	if doc != "" {
		schema = annotatable(schema)
		schema["description"] = doc
	}
	if strings.ContainsAny(doc, "`[") {
		schema["markdownDescription"] = doc // since editors show description as plain text
	}
	return schema
}

// annotatable wraps a reference, beside which draft-07 ignores every keyword.
func annotatable(schema object) object {
	if schema["$ref"] != nil {
		return object{"allOf": []object{schema}}
	}
	return schema
}

func anyOf(schemas ...object) object { return object{"anyOf": schemas} }

func variableSchema() object { return object{"type": "string", "pattern": variablePattern} }

// convertForEditor gives the text of a tag the type that plain YAML would.
func convertForEditor(text string) any {
	var value any
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return text
	}
	return value
}
