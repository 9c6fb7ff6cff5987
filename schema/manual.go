package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

// A Manual is the reference documentation of a type.
type Manual struct {
	// Takes describes what Fields cannot, or is empty.
	Takes  string
	Fields []FieldDoc
}

// A FieldDoc describes one field, in Markdown.
type FieldDoc struct {
	// Path is dotted, as in retry.attempts or steps[].id.
	Path, Type, Default, Doc string
}

// ManualOf describes t, and the types inside it.
func ManualOf(t reflect.Type) (Manual, error) {
	s, err := describer{}.variant(&Variant{Config: t})
	if err != nil {
		return Manual{}, err
	}
	return Manual{Takes: takes(s), Fields: fieldLister{}.inside(s, "")}, nil
}

// Summary returns the first sentence of a variant's doc, without its full stop.
func (v Variant) Summary() string {
	summary, _, _ := strings.Cut(strings.Join(strings.Fields(v.Doc), " "), ". ")
	return strings.TrimSuffix(summary, ".")
}

func takes(s *shape) string {
	switch l := s.pointee().layout; {
	case l == nil:
		return "Takes: " + typeName(s) + "."
	case len(l.options)+len(l.choices) == 0:
		return "Takes no options."
	}
	return ""
}

// A fieldLister lists each struct's fields once, and records under which path.
type fieldLister map[*layout]string

func (listed fieldLister) inside(s *shape, path string) (fields []FieldDoc) {
	switch {
	case s.form == pointerForm, s.form == listForm && path == "":
		return listed.inside(s.element, path)
	case s.form == listForm:
		return listed.inside(s.element, path+"[]")
	case s.form == mapForm, s.form == entriesForm:
		return listed.inside(s.element, dotted(path, "NAME"))
	case s.form != structForm:
		return nil
	}
	listed[s.layout] = path
	for _, choice := range s.layout.choices {
		f := FieldDoc{dotted(path, strings.ToUpper(choice.group)), choice.group, "required", "One " + choice.group + ", under its name."}
		if choice.many {
			f.Default, f.Doc = "", "Any "+choice.group+", each under its name."
		}
		fields = append(fields, f)
	}
	for _, o := range s.layout.options {
		f := FieldDoc{dotted(path, o.name), typeName(o.shape), code(o.defaultText), o.doc}
		if o.required {
			f.Default = "required"
		}
		earlier, repeated := listed[o.shape.leaf().layout]
		if earlier != "" {
			f.Doc = strings.TrimSpace(f.Doc + " Fields as in " + code(earlier) + ".")
		}
		if fields = append(fields, f); !repeated {
			fields = append(fields, listed.inside(o.shape, f.Path)...)
		}
	}
	return fields
}

func typeName(s *shape) string {
	if s.enum != nil {
		var words []string
		for _, word := range s.enum {
			words = append(words, code(word))
		}
		return joinAlternatives(words)
	}
	switch s.form {
	case scalarForm:
		return s.scalar.name + bounds(s)
	case customForm:
		name := cmp.Or(s.custom.Name, "anything")
		if s.custom.Nested {
			return name + ", or a nested map of them"
		}
		return name
	case pointerForm:
		return typeName(s.element)
	case listForm:
		return "list of " + typeName(s.element)
	case mapForm, entriesForm:
		return "map of " + typeName(s.element)
	case structForm:
		return cmp.Or(s.layout.group(), "object")
	default:
		return "anything"
	}
}

func bounds(s *shape) string {
	switch {
	case s.min != nil && s.max != nil:
		return fmt.Sprintf(", %s to %s", s.min.text, s.max.text)
	case s.min != nil:
		return ", at least " + s.min.text
	case s.max != nil:
		return ", at most " + s.max.text
	}
	return ""
}

func dotted(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
