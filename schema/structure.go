package schema

import (
	"reflect"
	"slices"
	"strconv"
)

// member is a key that a struct accepts: an option, or a variant of a choice.
type member struct {
	Field
	shape   *shape
	option  *option
	choice  *choiceField
	variant *Variant
	strays  []string // its own keys, found beside it
}

// structDecoder fills one struct from one mapping.
type structDecoder struct {
	*decoder
	node   *Node
	layout *layout
	at     slot

	members []*member
	excused []string // absent options that another message already explains
	puzzled bool     // a key was not understood, and may have been meant as the choice
}

func (d *decoder) structure(n *Node, l *layout, target reflect.Value, at slot) {
	s := &structDecoder{decoder: d, node: n, layout: l, at: at, excused: slices.Clone(at.strays)}
	if n.Kind != Mapping && n.Kind != Null {
		n.misread = true
		s.reportNotMapping()
		d.applyDefaults(n, l, target)
		return
	}
	var unknown []Field
	for _, field := range d.fieldsOf(n) {
		if !s.acceptKey(field) {
			unknown = append(unknown, field)
		}
	}
	if unknown != nil {
		n.misread = true
		s.reportUnknowns(unknown)
	}
	for _, m := range s.members {
		if m.option != nil {
			d.decode(m.Value, m.shape, target.FieldByIndex(m.option.index), s.slotOf(m))
		} else {
			s.choose(m, target.FieldByIndex(m.choice.index))
		}
	}
	s.reportMissing()
	d.applyDefaults(n, l, target)
}

// acceptKey adds field to the members if the struct has a matching key.
func (s *structDecoder) acceptKey(field Field) bool {
	if o := s.layout.option(field.Key.Text); o != nil {
		s.members = append(s.members, &member{Field: field, shape: o.shape, option: o})
		return true
	}
	choice, variant := s.findVariant(field.Key.Text)
	if variant == nil || !choice.many && s.chosen(choice) != nil {
		return false
	}
	config, err := s.shapes.variant(variant)
	if err != nil {
		s.fail(err)
		s.puzzled = true
		return true
	}
	s.members = append(s.members, &member{Field: field, shape: config, choice: choice, variant: variant})
	return true
}

func (s *structDecoder) findVariant(name string) (*choiceField, *Variant) {
	for _, choice := range s.layout.choices {
		if variant := s.catalog.find(choice.group, name); variant != nil {
			return choice, variant
		}
	}
	return nil, nil
}

func (s *structDecoder) chosen(choice *choiceField) *member {
	if i := slices.IndexFunc(s.members, func(m *member) bool { return m.choice == choice }); i >= 0 {
		return s.members[i]
	}
	return nil
}

// findUnsetChoice returns a choice that needs a key and has none, or nil.
func (s *structDecoder) findUnsetChoice() *choiceField {
	for _, choice := range s.layout.choices {
		if !choice.many && s.chosen(choice) == nil {
			return choice
		}
	}
	return nil
}

func (s *structDecoder) slotOf(m *member) slot {
	return slot{label: getLabel(m.Key), outer: s.layout, strays: m.strays}
}

// choose decodes a variant. Its errors count against it alone.
func (s *structDecoder) choose(m *member, target reflect.Value) {
	outerFailed := s.failed
	s.failed = len(m.strays) > 0
	config := reflect.New(m.shape.goType)
	s.decode(m.Value, m.shape, config.Elem(), s.slotOf(m))
	choice := reflect.ValueOf(Choice{Variant: m.variant, Config: config.Interface(), Key: m.Key, Node: m.Value, Valid: !s.failed})
	s.failed = outerFailed

	if m.choice.many {
		choice = reflect.Append(target, choice)
	}
	target.Set(choice)
}

// failChoice reports an error in a nested choice, which leaves the outer one valid.
func (s *structDecoder) failChoice(err error) { s.errs = append(s.errs, err) }

func (s *structDecoder) reportMissing() {
	if slices.ContainsFunc(s.node.Fields, func(f Field) bool { return f.Key.broken }) {
		return // that key may be the missing one
	}
	for _, o := range s.layout.options {
		switch {
		case !o.required || s.node.Has(o.name):
		case slices.Contains(s.excused, o.name):
			s.failed = true
		default:
			s.fail(s.node.Errorf("%s needs %q", s.at.label, o.name))
		}
	}
	if choice := s.findUnsetChoice(); choice != nil && !s.puzzled && len(s.at.strays) == 0 {
		s.failChoice(s.node.Errorf("%s needs %s: %s", s.at.label, withArticle(choice.group), joinAlternatives(s.catalog.names(choice.group))))
	}
}

// applyDefaults gives a struct its node, and the defaults for the keys that n lacks.
func (d *decoder) applyDefaults(n *Node, l *layout, target reflect.Value) {
	for _, index := range l.nodes {
		if field := target.FieldByIndex(index); field.IsNil() {
			field.Set(reflect.ValueOf(n))
		}
	}
	for _, o := range l.options {
		switch field := target.FieldByIndex(o.index); {
		case n.Has(o.name):
		case o.defaultNode != nil && field.IsZero():
			d.applyDefault(o, n, field)
		case o.shape.form == structForm:
			d.applyDefaults(new(Node).withPosition(n), o.shape.layout, field)
		}
	}
}

func (d *decoder) applyDefault(o *option, owner *Node, field reflect.Value) {
	d.decode(o.defaultNode.withPosition(owner), o.shape, field, slot{label: "the default of " + strconv.Quote(o.name)})
}
