package idl

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
)

// maxConstantValues bounds a file's constants with their names expanded, so that a
// small file cannot expand to a huge one.
const maxConstantValues = 1 << 20

type constant struct {
	typ     *Type
	written *literal
}

// A literal is a value as it is written. For a list or map its token is the opening bracket.
type literal struct {
	token
	keys, items []*literal
}

func (l *literal) opens(bracket string) bool { return l.kind == symbolToken && l.text == bracket }

func (l *literal) newTypeMismatchError(t *Type) error {
	return l.errorf("this value does not fit the type %s", t.Name)
}

// An evaluator turns literals into values.
type evaluator struct{ budget int }

// value reads l, which is written in d, as a t.
func (e *evaluator) value(d *Document, l *literal, t *Type, depth int) (Value, error) {
	if e.budget--; e.budget < 0 {
		return nil, l.errorf("the file's constants hold more than %d values", maxConstantValues)
	}
	if depth > maxNesting {
		return nil, l.errorf("this constant contains itself, or is nested more than %d levels deep", maxNesting)
	}
	switch {
	case l.kind == wordToken:
		return e.named(d, l, t, depth)
	case l.kind == numberToken:
		return convertNumber(l, t)
	case l.kind == textToken:
		return convertString(l, t)
	case t.Kind == List || t.Kind == Set:
		return e.list(d, l, t, depth)
	case t.Kind == Map:
		return e.entries(d, l, t, depth)
	case l.opens("{") && (t.Kind == Struct || t.Kind == Union):
		return e.structure(d, l, t, depth)
	}
	return nil, l.newTypeMismatchError(t)
}

func (e *evaluator) named(d *Document, l *literal, t *Type, depth int) (Value, error) {
	if l.text == "true" || l.text == "false" {
		if l.text == "true" {
			return convertInteger(l, 1, t)
		}
		return convertInteger(l, 0, t)
	}
	if scope, name := d.getScope(l.text); scope.constants[name] != nil {
		// It is evaluated again as the type that is expected here, which may be a wider one.
		value, err := e.value(scope, scope.constants[name].written, t, depth+1)
		if err != nil && depth == 0 {
			err = l.errorf("the constant %s cannot serve as %s", l.text, t.Name)
		}
		return value, err
	}
	enum, member := t, l.text
	if dot := strings.LastIndexByte(l.text, '.'); dot >= 0 {
		member = l.text[dot+1:]
		// Where an enum is expected, Apache's compiler uses only the last segment, and files rely on it.
		if t.Kind != Enum {
			enum = d.findType(l.text[:dot])
		}
	}
	if enum != nil {
		if number, ok := enum.MemberNumber(member); ok {
			return convertInteger(l, number, t)
		}
	}
	return nil, l.errorf("unknown constant %q", l.text)
}

func convertNumber(l *literal, t *Type) (Value, error) {
	if n, whole := l.integer(); whole {
		return convertInteger(l, n, t)
	}
	if f, err := strconv.ParseFloat(l.text, 64); err == nil && t.Kind == Double {
		return f, nil
	}
	return nil, l.newTypeMismatchError(t)
}

func convertInteger(l *literal, n int64, t *Type) (Value, error) {
	switch {
	case t.Kind == Bool && (n == 0 || n == 1):
		return n == 1, nil
	case t.Kind == Double:
		return float64(n), nil
	case t.Kind.Holds(n):
		return n, nil
	}
	return nil, l.newTypeMismatchError(t)
}

func convertString(l *literal, t *Type) (Value, error) {
	if t.Kind == Binary || t.Kind == String && utf8.ValidString(l.text) {
		return l.text, nil
	}
	if id, err := uuid.Parse(l.text); err == nil && t.Kind == UUID {
		return id, nil
	}
	return nil, l.newTypeMismatchError(t)
}

// list also accepts {} for an empty list, as entries accepts [].
func (e *evaluator) list(d *Document, l *literal, t *Type, depth int) (Value, error) {
	if len(l.keys) > 0 {
		return nil, l.newTypeMismatchError(t)
	}
	items := make([]Value, len(l.items))
	for i, item := range l.items {
		var err error
		if items[i], err = e.value(d, item, t.Item, depth+1); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (e *evaluator) entries(d *Document, l *literal, t *Type, depth int) (Value, error) {
	if len(l.keys) != len(l.items) {
		return nil, l.newTypeMismatchError(t)
	}
	entries := make([]Entry, len(l.keys))
	for i, key := range l.keys {
		var err error
		if entries[i].Key, err = e.value(d, key, t.Key, depth+1); err != nil {
			return nil, err
		}
		if entries[i].Value, err = e.value(d, l.items[i], t.Item, depth+1); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func (e *evaluator) structure(d *Document, l *literal, t *Type, depth int) (Value, error) {
	fields := map[*Field]Value{}
	for i, key := range l.keys {
		f := t.FieldByName(key.text)
		if f == nil {
			return nil, key.errorf("%s has no field %q", t.Name, key.text)
		}
		var err error
		if fields[f], err = e.value(d, l.items[i], f.Type, depth+1); err != nil {
			return nil, err
		}
	}
	if err := t.CheckPresent(slices.Collect(maps.Keys(fields))); err != nil {
		return nil, l.place(err)
	}
	return fields, nil
}
