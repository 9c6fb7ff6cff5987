// Package idl reads Thrift's interface definition language into the services
// and types that it describes, with every name resolved and every constant checked.
package idl

import (
	"fmt"
	"slices"
)

// A Document is one file.
type Document struct {
	Services []*Service

	path      string
	includes  []token
	included  map[string]*Document
	types     map[string]*Type
	constants map[string]*constant
	// What the parser leaves for the resolver.
	references []*Type
	constOrder []*constant
	defaulted  []*Field
}

// A Service is a set of methods.
type Service struct {
	Name string
	// Methods starts with those that it inherits.
	Methods []*Method

	extends token
}

// A Method is one function of a service.
type Method struct {
	Name      string
	Oneway    bool
	Arguments *Type
	// Returns is nil for void.
	Returns *Type

	at token
}

// A Kind is what a type comes down to, through any typedefs.
type Kind int

// The kinds of type. An exception is a Struct.
const (
	unresolved Kind = iota
	Bool
	I8
	I16
	I32
	I64
	Double
	String
	Binary
	UUID
	Enum
	List
	Set
	Map
	Struct
	Union
)

var baseKinds = map[string]Kind{
	"bool": Bool, "byte": I8, "i8": I8, "i16": I16, "i32": I32, "i64": I64,
	"double": Double, "string": String, "binary": Binary, "uuid": UUID,
}

// Holds reports whether n is in the range of an integer or enum kind.
func (k Kind) Holds(n int64) bool {
	switch k {
	case I8:
		return n == int64(int8(n))
	case I16:
		return n == int64(int16(n))
	case I32, Enum:
		return n == int64(int32(n))
	default:
		return k == I64
	}
}

// A Type describes values. It may contain itself.
type Type struct {
	Kind Kind
	// Name is as written in the file.
	Name string
	// Key is a map's key. Item is a map's value, or the item of a list or set.
	Key, Item *Type
	Fields    []*Field
	Members   []Member

	at token
}

// A Field is a part of a struct or union, or an argument.
type Field struct {
	ID       int16
	Name     string
	Type     *Type
	Required bool
	// Default is nil if the field has none.
	Default Value

	written *literal
}

// A Member is one value of an enum.
type Member struct {
	Name   string
	Number int64
}

// A Value is data of a known type. It is a bool; an int64, for an enum too; a
// float64; a string, for binary too; a [uuid.UUID]; a []Value for a list or
// set; an []Entry for a map; or a map[*Field]Value for a struct or union.
type Value any

// An Entry is one key of a map with its value.
type Entry struct{ Key, Value Value }

// FieldByID returns nil if there is no such field.
func (t *Type) FieldByID(id int16) *Field {
	return find(t.Fields, func(f *Field) bool { return f.ID == id })
}

// FieldByName returns nil if there is no such field.
func (t *Type) FieldByName(name string) *Field {
	return find(t.Fields, func(f *Field) bool { return f.Name == name })
}

// MemberName returns "" for a number that the enum does not list.
func (t *Type) MemberName(number int64) string {
	return find(t.Members, func(m Member) bool { return m.Number == number }).Name
}

// MemberNumber looks up one of an enum's names.
func (t *Type) MemberNumber(name string) (int64, bool) {
	member := find(t.Members, func(m Member) bool { return m.Name == name })
	return member.Number, member.Name != ""
}

// CheckPresent validates a struct or union that has exactly these fields.
func (t *Type) CheckPresent(present []*Field) error {
	if t.Kind == Union {
		if len(present) != 1 {
			return fmt.Errorf("the union %s takes exactly one of its fields, not %d", t.Name, len(present))
		}
		return nil
	}
	for _, f := range t.Fields {
		if f.Required && f.written == nil && !slices.Contains(present, f) {
			return fmt.Errorf("%s is required but missing", f.Name)
		}
	}
	return nil
}

// Service returns nil if the file itself has no such service.
func (d *Document) Service(name string) *Service {
	return find(d.Services, func(s *Service) bool { return s.Name == name })
}

// Method returns nil if the service has no such method.
func (s *Service) Method(name string) *Method {
	return find(s.Methods, func(m *Method) bool { return m.Name == name })
}

func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}
