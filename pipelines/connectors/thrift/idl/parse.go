package idl

import (
	"strings"

	"github.com/pipectl/pipectl/schema"
)

type parser struct {
	cursor
	doc *Document
}

// parse reads one file as far as its first error, and resolves nothing.
func parse(path, text string) (*Document, error) {
	p := parser{doc: &Document{
		path: path, included: map[string]*Document{}, types: map[string]*Type{}, constants: map[string]*constant{},
	}}
	p.file = &file{path, strings.TrimPrefix(text, "\uFEFF")}
	for p.advance(); p.next.kind != endToken; p.separator() {
		p.definition()
		p.annotations()
	}
	return p.doc, p.err
}

var definitionWords = []string{"include", "namespace", "const", "typedef", "enum", "struct", "union", "exception", "service"}

func (p *parser) definition() {
	switch {
	case p.accept("include"):
		p.doc.includes = append(p.doc.includes, p.take(textToken, "a path in quotes"))
	case p.accept("cpp_include"):
		p.take(textToken, "a path in quotes")
	case p.accept("namespace"):
		if !p.accept("*") {
			p.take(wordToken, "a language")
		}
		p.take(wordToken, "a namespace")
	case p.accept("const"):
		p.constant()
	case p.accept("typedef"):
		t := p.fieldType()
		p.declare(p.name("the typedef's name"), t)
	case p.accept("enum"):
		p.enum()
	case p.accept("struct"), p.accept("exception"):
		p.structure(Struct)
	case p.accept("union"):
		p.structure(Union)
	case p.accept("service"):
		p.service()
	default:
		p.fail(p.next, "expected a definition, such as a struct or a service, found %s%s",
			p.next, schema.Suggest(p.next.text, definitionWords))
	}
}

// annotations skips hints for code generators.
func (p *parser) annotations() {
	if p.accept("(") {
		p.until(")", func() {
			p.take(wordToken, "an annotation")
			if p.accept("=") {
				p.take(textToken, "text in quotes")
			}
		})
	}
}

func (p *parser) rejectDuplicate(name token, repeated bool) {
	if repeated {
		p.fail(name, "%s is defined twice", name)
	}
}

func (p *parser) declare(name token, t *Type) {
	p.rejectDuplicate(name, p.doc.types[name.text] != nil)
	p.doc.types[name.text] = t
}

func (p *parser) constant() {
	c := &constant{typ: p.fieldType()}
	name := p.name("the constant's name")
	p.rejectDuplicate(name, p.doc.constants[name.text] != nil)
	p.expect("=")
	c.written = p.literal()
	p.doc.constants[name.text] = c
	p.doc.constOrder = append(p.doc.constOrder, c)
}

func (p *parser) literal() *literal {
	defer p.nest()()
	l := &literal{token: p.next}
	switch {
	case p.accept("["):
		p.until("]", func() { l.items = append(l.items, p.literal()) })
	case p.accept("{"):
		p.until("}", func() {
			l.keys = append(l.keys, p.literal())
			p.expect(":")
			l.items = append(l.items, p.literal())
		})
	case l.kind == symbolToken || l.kind == endToken:
		p.expected("a value")
	default:
		p.advance()
	}
	return l
}

func (p *parser) enum() {
	name := p.name("the enum's name")
	t := &Type{Kind: Enum, Name: name.text}
	p.declare(name, t)
	p.expect("{")
	number := int64(-1)
	p.until("}", func() {
		member := p.name("a name")
		_, repeated := t.MemberNumber(member.text)
		p.rejectDuplicate(member, repeated)
		number++
		whole := true
		if p.accept("=") {
			number, whole = p.take(numberToken, "a number").integer()
		}
		if !whole || !Enum.Holds(number) {
			p.fail(member, "the value of %s must be an integer of 32 bits", member.text)
		}
		p.annotations()
		t.Members = append(t.Members, Member{member.text, number})
	})
}

func (p *parser) structure(kind Kind) {
	name := p.name("a name")
	p.accept("xsd_all")
	p.expect("{")
	p.declare(name, p.fields(kind, name.text, "}"))
}

func (p *parser) service() {
	name := p.name("the service's name")
	p.rejectDuplicate(name, p.doc.Service(name.text) != nil)
	s := &Service{Name: name.text}
	if p.accept("extends") {
		s.extends = p.take(wordToken, "a service")
	}
	p.expect("{")
	p.until("}", func() {
		m := p.method()
		p.rejectDuplicate(m.at, s.Method(m.Name) != nil)
		s.Methods = append(s.Methods, m)
	})
	p.doc.Services = append(p.doc.Services, s)
}

func (p *parser) method() *Method {
	m := &Method{Oneway: p.accept("oneway") || p.accept("async")}
	if !p.accept("void") {
		if m.Oneway {
			p.expected("void, since a oneway method gets no reply")
		}
		m.Returns = p.fieldType()
	}
	m.at = p.name("the method's name")
	m.Name = m.at.text
	p.expect("(")
	m.Arguments = p.fields(Struct, m.Name, ")")
	if p.accept("throws") {
		p.expect("(")
		p.fields(Struct, m.Name, ")")
	}
	p.annotations()
	return m
}
