package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
)

// Decode fills what target points to from n, as far as it can, and returns all
// errors at once. It does not repeat those that Parse has reported. Keys that
// start with "x-" are ignored in n itself, and nowhere deeper.
func Decode(n *Node, target any, catalog Catalog) error {
	d := &decoder{shapes: describer{}, catalog: catalog, root: cmp.Or(n, &Node{})}
	s, value, err := d.open(target)
	if err != nil {
		return err
	}
	d.top = s.pointee().layout
	d.decode(d.root, s, value, slot{label: "the document"})
	return Join(d.errs...)
}

// Defaults applies the default tags to the zero fields of the struct that target
// points to. Errors in a declaration are left for Decode and JSONSchema to report.
func Defaults(target any) {
	d := &decoder{shapes: describer{}}
	if s, value, err := d.open(target); err == nil && s.form == structForm {
		d.applyDefaults(&Node{}, s.layout, value)
	}
}

type decoder struct {
	shapes  describer
	catalog Catalog
	root    *Node
	top     *layout // of the root, or nil
	errs    []error
	failed  bool // within the innermost Choice
}

// slot is the context of a value that its error messages need.
type slot struct {
	label  string   // names the value in a message
	outer  *layout  // the struct that contains it
	strays []string // its keys that were found beside it, and reported there
}

func (d *decoder) open(target any) (*shape, reflect.Value, error) {
	pointer := reflect.ValueOf(target)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return nil, pointer, fmt.Errorf("cannot decode into %T: it needs a pointer to a value", target)
	}
	s, err := d.shapes.describe(pointer.Type().Elem())
	return s, pointer.Elem(), err
}

func (d *decoder) fail(err error) {
	d.errs = append(d.errs, err)
	d.failed = true
}

func (d *decoder) mismatch(n *Node, at slot, expected string) {
	switch {
	case n.Kind == Null && n.Text == "":
		d.fail(n.Errorf("%s has no value; it must be %s", at.label, expected))
	case n.Kind == Null && expected == stringType.expected:
		d.fail(n.Errorf("%s must be text, and YAML reads this as null; put it in quotes", at.label))
	default:
		d.fail(n.Errorf("%s must be %s, not %s", at.label, expected, n.summary()))
	}
}

func (d *decoder) decode(n *Node, s *shape, target reflect.Value, at slot) {
	if n.broken || s.form == scalarForm {
		redactSecrets(n, s)
	}
	if n.broken {
		d.failed = true
		return
	}
	switch s.form {
	case scalarForm:
		d.scalar(n, s, target, at)
	case customForm:
		d.custom(n, s, target, at)
	case nodeForm:
		target.Set(reflect.ValueOf(n))
		d.failed = d.failed || n.containsInvalid()
	case pointerForm:
		target.Set(reflect.New(s.element.goType))
		d.decode(n, s.element, target.Elem(), at)
	case listForm:
		d.list(n, s, target, at)
	case mapForm, entriesForm:
		d.mapping(n, s, target, at)
	case structForm:
		d.structure(n, s.layout, target, at)
	}
}

func (d *decoder) scalar(n *Node, s *shape, target reflect.Value, at slot) {
	value := reflect.New(s.goType).Elem()
	switch {
	case !d.inEnum(n, s, at):
	case n.Kind != Scalar || !s.scalar.matches(n.Text):
		d.mismatch(n, at, s.scalar.expected)
	case s.nonEmpty && n.Text == "":
		d.empty(n, at)
	case !s.scalar.set(value, n.Text):
		d.fail(n.Errorf("%s is out of range for %s", n.summary(), at.label))
	case s.min != nil && compare(value, s.min.value) < 0:
		d.mismatch(n, at, "at least "+s.min.text)
	case s.max != nil && compare(value, s.max.value) > 0:
		d.mismatch(n, at, "at most "+s.max.text)
	default:
		target.Set(value)
	}
}

// inEnum reports n if the shape lists its values and n is none of them.
func (d *decoder) inEnum(n *Node, s *shape, at slot) bool {
	switch {
	case s.enum == nil, n.Kind == Scalar && slices.Contains(s.enum, n.Text):
		return true
	case n.Kind == Scalar:
		d.fail(n.Errorf("%s must be %s, not %s%s", at.label, joinAlternatives(s.enum), n.summary(), Suggest(n.Text, s.enum)))
	default:
		d.mismatch(n, at, joinAlternatives(s.enum))
	}
	return false
}

func (d *decoder) empty(n *Node, at slot) { d.fail(n.Errorf("%s must not be empty", at.label)) }

func (d *decoder) custom(n *Node, s *shape, target reflect.Value, at slot) {
	if n.containsInvalid() || !d.inEnum(n, s, at) {
		d.failed = true
		return
	}
	custom, _ := reflect.TypeAssert[Unmarshaler](target.Addr())
	for _, err := range flatten([]error{custom.UnmarshalNode(n)}) {
		if getPosition(err) == (Position{}) {
			err = n.Errorf("%w", err)
		}
		d.fail(err)
	}
}

func (d *decoder) list(n *Node, s *shape, target reflect.Value, at slot) {
	var items []*Node
	if n.Kind != Null {
		items = asList(n)
	}
	if s.nonEmpty && len(items) == 0 {
		d.empty(n, at)
	}
	if n.Kind == Sequence {
		at.label = "an item of " + at.label
	}
	target.Set(reflect.MakeSlice(s.goType, len(items), len(items)))
	for i, item := range items {
		d.decode(item, s.element, target.Index(i), at)
	}
}

func (d *decoder) mapping(n *Node, s *shape, target reflect.Value, at slot) {
	if n.Kind != Mapping && n.Kind != Null {
		d.mismatch(n, at, "a mapping")
		return
	}
	fields := d.fieldsOf(n)
	if s.nonEmpty && len(n.Fields) == 0 {
		d.empty(n, at)
	}
	if s.form == entriesForm {
		target.Set(reflect.MakeSlice(s.goType, len(fields), len(fields)))
	} else {
		target.Set(reflect.MakeMap(s.goType))
	}
	for i, field := range fields {
		inner := slot{label: getLabel(field.Key)}
		if s.form == entriesForm {
			e, _ := reflect.TypeAssert[entry](target.Index(i).Addr())
			d.decode(field.Value, s.element, e.open(field.Key), inner)
			continue
		}
		value := reflect.New(s.element.goType).Elem()
		d.decode(field.Value, s.element, value, inner)
		target.SetMapIndex(reflect.ValueOf(field.Key.Text).Convert(s.goType.Key()), value)
	}
}

// fieldsOf omits the root's x- keys, and keys that Parse has reported.
func (d *decoder) fieldsOf(n *Node) []Field {
	return slices.DeleteFunc(slices.Clone(n.Fields), func(field Field) bool {
		d.failed = d.failed || field.Key.broken
		return field.Key.broken || n == d.root && isExtension(field.Key)
	})
}

// getLabel names a value by its key as written, so never by a variable's value.
func getLabel(key *Node) string { return strconv.Quote(cmp.Or(key.written, key.Text)) }
