package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// describer makes shapes. It lays each struct out once, which also ends recursion.
type describer map[reflect.Type]*layout

func (d describer) variant(v *Variant) (*shape, error) {
	return d.describe(cmp.Or(v.Config, reflect.TypeFor[struct{}]()))
}

// describe is given the pointers, lists and maps that lead to t from the nearest struct.
func (d describer) describe(t reflect.Type, outer ...reflect.Type) (*shape, error) {
	if slices.Contains(outer, t) {
		return nil, fmt.Errorf("%s contains itself with no struct in between", t)
	}
	s := &shape{goType: t}
	if custom, ok := reflect.New(t).Interface().(Unmarshaler); ok {
		s.form, s.custom = customForm, custom.Describe()
		return s, nil
	}
	var (
		element reflect.Type
		err     error
	)
	switch s.scalar = scalarTypeOf(t); {
	case s.scalar != nil:
		s.form = scalarForm
	case t == reflect.TypeFor[*Node]():
		s.form = nodeForm
	case t.Kind() == reflect.Pointer:
		s.form, element = pointerForm, t.Elem()
	case t.Kind() == reflect.Slice:
		s.form, element = listForm, t.Elem()
		if e, ok := reflect.New(element).Interface().(entry); ok {
			s.form, element = entriesForm, e.open(&Node{}).Type()
		}
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		s.form, element = mapForm, t.Elem()
	case t.Kind() == reflect.Struct:
		s.form = structForm
		s.layout, err = d.layOut(t)
	default:
		err = fmt.Errorf("%s cannot be decoded from YAML", t)
	}
	if element != nil {
		s.element, err = d.describe(element, append(outer, t)...)
	}
	return s, err
}

func (d describer) layOut(t reflect.Type) (*layout, error) {
	if l := d[t]; l != nil {
		return l, nil
	}
	l := &layout{}
	l.adviser, _ = reflect.New(t).Interface().(Adviser)
	d[t] = l
	if err := d.addFields(l, t, nil); err != nil {
		delete(d, t)
		return nil, err
	}
	return l, nil
}

func (d describer) addFields(l *layout, t reflect.Type, prefix []int) error {
	for field := range t.Fields() {
		field.Index = slices.Concat(prefix, field.Index)
		if err := d.addField(l, field); err != nil {
			return fmt.Errorf("%s.%s: %w", t, field.Name, err)
		}
	}
	return nil
}

func (d describer) addField(l *layout, field reflect.StructField) error {
	name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	group := field.Tag.Get("choice")
	switch {
	case name == "-":
	case name == "" && group == "":
		if field.Name == "Node" && field.Type == reflect.TypeFor[*Node]() {
			l.nodes = append(l.nodes, field.Index)
		} else if field.Anonymous && field.Type.Kind() == reflect.Struct {
			return d.addFields(l, field.Type, field.Index)
		}
	case !field.IsExported():
		return errors.New("a tagged field must be exported")
	case group != "":
		many := field.Type == reflect.TypeFor[[]Choice]()
		if !many && field.Type != reflect.TypeFor[Choice]() {
			return errors.New("the choice tag needs a Choice or []Choice")
		}
		l.choices = append(l.choices, &choiceField{group, field.Index, many})
	case l.option(name) != nil:
		return fmt.Errorf("another field has the key %q", name)
	default:
		o, err := d.newOption(name, field)
		if err != nil {
			return err
		}
		l.options = append(l.options, o)
	}
	return nil
}

func (d describer) newOption(name string, field reflect.StructField) (*option, error) {
	s, err := d.describe(field.Type)
	if err != nil {
		return nil, err
	}
	tag := field.Tag
	o := &option{
		name: name, doc: tag.Get("doc"), index: field.Index, shape: s,
		required: tag.Get("required") == "true", defaultText: tag.Get("default"),
	}
	s.pointee().nonEmpty = o.required
	leaf := s.leaf()
	if enum := tag.Get("enum"); enum != "" {
		leaf.enum = strings.Split(enum, ",")
	}
	var minErr, maxErr error
	leaf.min, minErr = leaf.parseBound(tag.Get("min"))
	leaf.max, maxErr = leaf.parseBound(tag.Get("max"))
	if o.defaultText == "" {
		return o, errors.Join(minErr, maxErr)
	}
	documents, defaultErr := Parse("default", []byte(o.defaultText), nil)
	if len(documents) > 0 {
		o.defaultNode = documents[0]
	}
	return o, errors.Join(minErr, maxErr, defaultErr)
}

func (s *shape) parseBound(text string) (*bound, error) {
	if text == "" {
		return nil, nil
	}
	value := reflect.New(s.goType).Elem()
	if s.form != scalarForm || !s.scalar.ordered || !s.scalar.matches(text) || !s.scalar.set(value, text) {
		return nil, fmt.Errorf("%q cannot bound %s", text, s.goType)
	}
	return &bound{text, value}, nil
}
