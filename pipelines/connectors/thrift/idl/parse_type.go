package idl

// fields reads a list of fields that is already open.
func (p *parser) fields(kind Kind, name, closing string) *Type {
	defer p.nest()()
	t := &Type{Kind: kind, Name: name}
	var implicitID int64
	p.until(closing, func() {
		start := p.next
		id := p.fieldID(&implicitID)
		if other := t.FieldByID(id); other != nil {
			p.fail(start, "the id %d is taken by %s", id, other.Name)
		}
		f, at := p.field(id)
		p.rejectDuplicate(at, t.FieldByName(f.Name) != nil)
		t.Fields = append(t.Fields, f)
	})
	return t
}

// fieldID numbers the fields that have no id from -1 downwards, as Apache's compiler does.
func (p *parser) fieldID(implicit *int64) int16 {
	at := p.next
	id, whole := *implicit-1, true
	if at.kind == numberToken {
		id, whole = p.advance().integer()
		p.expect(":")
	}
	if id <= 0 {
		*implicit--
	}
	// The compiler replaces any other id below 1, or keeps it, depending on a flag. A wrong
	// guess would silently drop the field from every call.
	if !whole || !I16.Holds(id) || id <= 0 && id != *implicit {
		p.fail(at, "a field's id must be from 1 to 32767")
	}
	return int16(id)
}

func (p *parser) field(id int16) (f *Field, name token) {
	f = &Field{ID: id, Required: p.accept("required")}
	if !f.Required {
		p.accept("optional")
	}
	f.Type = p.fieldType()
	p.accept("&")
	name = p.name("the field's name")
	f.Name = name.text
	if p.accept("=") {
		f.written = p.literal()
		p.doc.defaulted = append(p.doc.defaulted, f)
	}
	p.accept("xsd_optional")
	p.accept("xsd_nillable")
	if p.accept("xsd_attrs") {
		p.expect("{")
		p.fields(Struct, f.Name, "}")
	}
	p.annotations()
	return f, name
}

var containerKinds = map[string]Kind{"list": List, "set": Set, "map": Map}

func (p *parser) fieldType() *Type {
	defer p.nest()()
	at := p.take(wordToken, "a type")
	t := &Type{Kind: baseKinds[at.text], Name: at.text, at: at}
	if kind, ok := containerKinds[at.text]; ok {
		t.Kind = kind
		p.containerOf(t)
	} else if t.Kind == unresolved {
		p.doc.references = append(p.doc.references, t)
	}
	p.annotations()
	return t
}

func (p *parser) containerOf(t *Type) {
	p.cppType()
	p.expect("<")
	t.Name += "<"
	if t.Kind == Map {
		t.Key = p.fieldType()
		p.expect(",")
		t.Name += t.Key.Name + ", "
	}
	t.Item = p.fieldType()
	p.expect(">")
	t.Name += t.Item.Name + ">"
	p.cppType()
}

func (p *parser) cppType() {
	if p.accept("cpp_type") {
		p.take(textToken, "a C++ type in quotes")
	}
}
