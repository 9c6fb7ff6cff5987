package schema

import (
	"reflect"
	"slices"
)

type form int

const (
	scalarForm form = iota
	customForm      // an Unmarshaler
	nodeForm        // a *Node
	pointerForm
	listForm
	mapForm
	entriesForm
	structForm
)

// shape describes the YAML that a Go type and its tags accept. Decoding, the JSON
// Schema and the reference are all derived from it.
type shape struct {
	form   form
	goType reflect.Type

	scalar  *scalarType // of scalarForm
	custom  Description // of customForm
	element *shape      // of a pointer, list, map or entries
	layout  *layout     // of structForm

	nonEmpty bool
	enum     []string
	min, max *bound
}

type bound struct {
	text  string
	value reflect.Value
}

// layout is the fields of a struct, with those of embedded structs inline.
type layout struct {
	options []*option
	choices []*choiceField
	nodes   [][]int // the fields that receive the struct's own node
	adviser Adviser // or nil
}

// option is a field that has a key.
type option struct {
	name, doc   string
	index       []int
	shape       *shape
	required    bool
	defaultText string
	defaultNode *Node
}

type choiceField struct {
	group string
	index []int
	many  bool
}

func (l *layout) option(name string) *option {
	if i := slices.IndexFunc(l.options, func(o *option) bool { return o.name == name }); i >= 0 {
		return l.options[i]
	}
	return nil
}

// needsKeys reports whether an empty mapping is too little.
func (l *layout) needsKeys() bool {
	return slices.ContainsFunc(l.options, func(o *option) bool { return o.required }) ||
		slices.ContainsFunc(l.choices, func(c *choiceField) bool { return !c.many })
}

func (l *layout) hasSecret() bool {
	return slices.ContainsFunc(l.options, func(o *option) bool { return o.shape.leaf().scalar == secretType })
}

// group returns that of the struct's one choice, or "" if it is not such a struct.
func (l *layout) group() string {
	if len(l.choices) == 1 && !l.choices[0].many {
		return l.choices[0].group
	}
	return ""
}

// pointee returns the shape behind any pointers.
func (s *shape) pointee() *shape {
	for s.form == pointerForm {
		s = s.element
	}
	return s
}

// leaf returns the shape inside any pointers, lists and maps.
func (s *shape) leaf() *shape {
	for s.element != nil {
		s = s.element
	}
	return s
}
