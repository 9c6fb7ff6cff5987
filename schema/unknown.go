package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reportUnknowns gives one message for a variant that is named as in "type: kafka",
// whose options would each be unknown too.
func (s *structDecoder) reportUnknowns(fields []Field) {
	for _, field := range fields {
		named := field.Value.Get("type")
		if choice, variant := s.findVariant(named.Text); variant != nil && s.chosen(choice) == nil && (field.Key.Text == "type" || field.Value.Has("type")) {
			s.puzzled = true
			s.redactAsOptionsOf(variant, fields)
			s.failChoice(field.Key.Errorf("%s is named by its key, not by a type; write \"- %s:\", with its options beneath", withArticle(choice.group), variant.Name))
			return
		}
	}
	for _, field := range fields {
		s.reportUnknown(field)
	}
}

func (s *structDecoder) redactAsOptionsOf(variant *Variant, fields []Field) {
	if config, err := s.shapes.variant(variant); err == nil {
		redactSecrets(&Node{Kind: Mapping, Fields: fields}, config)
		for _, field := range fields {
			redactSecrets(field.Value, config)
		}
	}
}

// reportUnknown reports a key that the struct does not have, with its most likely cause.
func (s *structDecoder) reportUnknown(field Field) {
	key, name := field.Key, field.Key.summary()
	if owner := s.findOwner(field); owner != nil {
		owner.strays = append(owner.strays, key.Text)
		report := s.fail
		if owner.choice != nil {
			report = s.failChoice
		}
		report(key.Errorf("%s belongs to %s; indent it further, under that key", name, getLabel(owner.Key)))
		return
	}
	if choice, variant := s.findVariant(key.Text); variant != nil {
		s.failChoice(key.Errorf("%s is a second %s beside %s; give each its own list item, starting with \"- \"",
			name, choice.group, getLabel(s.chosen(choice).Key)))
		return
	}
	if s.at.outer != nil && s.at.outer.option(key.Text) != nil && len(s.layout.choices) == 0 {
		s.fail(key.Errorf("%s does not belong to %s; indent it less, level with that key", name, s.at.label))
		return
	}
	if section := s.findSection(field); section != "" {
		s.fail(key.Errorf("%s belongs under the top-level %q key", name, section))
		return
	}
	known := s.knownKeys()
	meant := s.layout.option(findClosest(key.Text, known))
	if choice := s.findUnsetChoice(); choice != nil && meant == nil {
		s.puzzled = true
		s.failChoice(s.unknownVariant(key, choice.group))
		return
	}
	if meant != nil {
		s.excused = append(s.excused, meant.name)
		redactSecrets(field.Value, meant.shape)
	}
	s.fail(key.Errorf("unknown key %s%s", name, s.hint(key, known)))
}

// findOwner finds a neighbour of field that lacks an option of that name.
func (s *structDecoder) findOwner(field Field) *member {
	for _, m := range slices.Backward(s.members) {
		inner := m.shape.pointee().layout
		if inner == nil || m.Value.Has(field.Key.Text) {
			continue
		}
		if o := inner.option(field.Key.Text); o != nil {
			redactSecrets(field.Value, o.shape)
			return m
		}
		for _, choice := range inner.choices {
			if m.Value.Kind == Null && s.catalog.find(choice.group, field.Key.Text) != nil {
				return m
			}
		}
	}
	return nil
}

// findSection names the top-level variant that requires an option of field's name, or returns "".
func (s *structDecoder) findSection(field Field) string {
	if s.top == nil {
		return ""
	}
	for _, choice := range s.top.choices {
		for _, variant := range s.catalog[choice.group] {
			config, err := s.shapes.variant(&variant)
			if err != nil || config.layout == nil {
				continue
			}
			if o := config.layout.option(field.Key.Text); o != nil && o.required {
				redactSecrets(field.Value, o.shape)
				return variant.Name
			}
		}
	}
	return ""
}

// getHint ends a message about a key, or about a scalar if key is empty.
func (s *structDecoder) getHint(key string) string {
	if s.layout.adviser == nil || s.layout.adviser.Advise(key) == "" {
		return ""
	}
	return "; " + s.layout.adviser.Advise(key)
}

// knownKeys lists the options, and the variants that could still be named.
func (s *structDecoder) knownKeys() []string {
	var keys []string
	for _, o := range s.layout.options {
		keys = append(keys, o.name)
	}
	for _, choice := range s.layout.choices {
		if choice.many || s.chosen(choice) == nil {
			keys = append(keys, s.catalog.names(choice.group)...)
		}
	}
	return keys
}

// hint ends a message about an unknown word.
func (s *structDecoder) hint(word *Node, known []string) string {
	if before, _, found := strings.Cut(word.Text, ":"); found && slices.Contains(known, before) {
		s.excused = append(s.excused, before)
		return "; put a space after the colon"
	}
	if suggestion := Suggest(word.Text, known); suggestion != "" {
		return suggestion
	}
	for _, o := range s.layout.options {
		if inner := o.shape.pointee().layout; inner != nil && inner.option(word.Text) != nil && s.findUnsetChoice() == nil {
			return fmt.Sprintf("; it belongs under %q", o.name)
		}
	}
	if len(known) == 0 {
		return "; " + s.at.label + " takes no keys"
	}
	return "; expected " + joinAlternatives(known) + s.getHint(word.Text)
}

func (s *structDecoder) unknownVariant(word *Node, group string) error {
	var others []string
	for _, other := range slices.Sorted(maps.Keys(s.catalog)) {
		if s.catalog.find(other, word.Text) != nil {
			others = append(others, withArticle(other))
		}
	}
	if others != nil {
		return word.Errorf("%s is %s, not %s", word.summary(), joinAlternatives(others), withArticle(group))
	}
	return word.Errorf("unknown %s %s%s", group, word.summary(), s.hint(word, s.catalog.names(group)))
}

// reportNotMapping reports a scalar or a list where a struct is expected.
func (s *structDecoder) reportNotMapping() {
	n, choice := s.node, s.findUnsetChoice()
	switch {
	case n.Kind == Sequence && len(n.Items) == 1 && n.Items[0].Kind == Mapping:
		s.fail(n.Errorf("%s must be %s, not a list; omit the \"- \"", s.at.label, s.expectedMapping()))
		return
	case choice == nil && s.layout.hasSecret():
		n.redact() // it may be the secret, as in "auth: TOKEN"
		s.fail(n.Errorf("%s must be %s", s.at.label, s.expectedMapping()))
		return
	case choice == nil || n.Kind != Scalar:
		s.fail(n.Errorf("%s must be %s, not %s%s", s.at.label, s.expectedMapping(), n.summary(), s.getHint("")))
		return
	}
	variant := s.catalog.find(choice.group, n.Text)
	switch {
	case variant == nil && s.getHint("") != "":
		s.failChoice(n.Errorf("%s must be a mapping, not %s%s", s.at.label, n.summary(), s.getHint("")))
		return
	case variant == nil:
		s.failChoice(s.unknownVariant(n, choice.group))
		return
	}
	value := "…"
	if config, err := s.shapes.variant(variant); err == nil && config.form == structForm && !config.layout.needsKeys() {
		value = "{}"
	}
	s.failChoice(n.Errorf("%s needs a colon; write \"%s: %s\"", n.summary(), n.written, value))
}

func (s *structDecoder) expectedMapping() string {
	for _, o := range s.layout.options {
		if o.required && s.getHint("") == "" {
			return "a mapping, such as {" + o.name + ": …}"
		}
	}
	if s.layout.hasSecret() {
		return "a mapping, with keys such as " + joinAlternatives(s.knownKeys())
	}
	return "a mapping"
}
