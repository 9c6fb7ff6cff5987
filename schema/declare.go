package schema

import (
	"reflect"
	"slices"
)

// Unmarshaler is a type that decodes itself. Implement it on the pointer.
type Unmarshaler interface {
	// UnmarshalNode gets any node, Null too, unless Parse has reported an error
	// in it. An error that has no position is placed at the node.
	UnmarshalNode(*Node) error
	// Describe is called on the zero value.
	Describe() Description
}

// Description presents an Unmarshaler in the JSON Schema and the reference.
type Description struct {
	Name       string         // such as "expression"
	JSONSchema map[string]any // nil accepts anything
	Nested     bool           // a mapping of itself is also accepted, to any depth
}

// Adviser is a struct that has hints for common invalid keys. Implement it on the pointer.
type Adviser interface {
	// Advise returns a hint for an unknown key that is not a typo, or "". The key is empty
	// if a scalar was given instead of the struct.
	Advise(key string) string
}

// Entry is a key and its value. A field of type []Entry[T] takes a mapping, in order.
type Entry[T any] struct {
	Name  string
	Key   *Node
	Value T
}

// entry is what all instances of Entry have in common.
type entry interface {
	// open sets the key, and returns where the value goes.
	open(key *Node) reflect.Value
}

func (e *Entry[T]) open(key *Node) reflect.Value {
	e.Name, e.Key = key.Text, key
	return reflect.ValueOf(&e.Value).Elem()
}

// Variant is one of the things that a Choice can name.
type Variant struct {
	Name, Doc, Example string
	Config             reflect.Type // any type that a field may have
	Owner              any          // the caller's own
}

// Catalog contains variants by group. A group's name is a noun for messages, such as "step".
type Catalog map[string][]Variant

func (c Catalog) find(group, name string) *Variant {
	if i := slices.IndexFunc(c[group], func(v Variant) bool { return v.Name == name }); i >= 0 {
		return &c[group][i]
	}
	return nil
}

func (c Catalog) names(group string) []string {
	var names []string
	for _, variant := range c[group] {
		names = append(names, variant.Name)
	}
	return names
}

// Choice is a key that names a variant, beside the ordinary keys of a struct. A
// field tagged choice:"group" takes exactly one such key if it is a Choice, and any
// number if it is a []Choice.
type Choice struct {
	Variant   *Variant // nil if no key named one
	Config    any      // a pointer to a decoded Variant.Config
	Key, Node *Node    // the key and its value
	Valid     bool     // Config decoded without error, nested choices aside
}
