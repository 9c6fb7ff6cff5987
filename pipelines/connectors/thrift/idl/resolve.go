package idl

import (
	"maps"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// resolve binds each name in a document whose includes are resolved. Constants are
// evaluated only if the types are valid, so that no error is reported twice.
func resolve(d *Document) error {
	var invalidCases []error
	for _, t := range d.references {
		invalidCases = append(invalidCases, d.resolveType(t))
	}
	for i := range d.Services {
		invalidCases = append(invalidCases, d.inherit(i))
	}
	if err := schema.Join(invalidCases...); err != nil {
		return err
	}

	e := evaluator{budget: maxConstantValues}
	for _, c := range d.constOrder {
		_, err := e.value(d, c.written, c.typ, 0)
		invalidCases = append(invalidCases, err)
	}
	for _, f := range d.defaulted {
		var err error
		f.Default, err = e.value(d, f.written, f.Type, 0)
		invalidCases = append(invalidCases, err)
	}
	return schema.Join(invalidCases...)
}

// getScope splits "file.Name" into the included file and the name within it.
// A file's own name may contain dots.
func (d *Document) getScope(name string) (*Document, string) {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 && d.included[name[:dot]] != nil {
		return d.included[name[:dot]], name[dot+1:]
	}
	return d, name
}

func (d *Document) findType(name string) *Type {
	scope, local := d.getScope(name)
	return scope.types[local]
}

// resolveType turns a reference into what it names, through any typedefs.
func (d *Document) resolveType(reference *Type) error {
	target := reference
	for range maxNesting {
		named := d.findType(target.Name)
		switch {
		case named == nil:
			return target.at.errorf("unknown type %q%s", target.Name, schema.Suggest(target.Name, d.typeNames()))
		case named.Kind != unresolved:
			name := reference.Name
			*reference = *named
			reference.Name = name
			return nil
		}
		target = named
	}
	return reference.at.errorf("the typedef %s is cyclic, or is nested in more than %d others", reference.Name, maxNesting)
}

func (d *Document) typeNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(baseKinds)), maps.Keys(d.types))
	for prefix, included := range d.included {
		for name := range included.types {
			names = append(names, prefix+"."+name)
		}
	}
	slices.Sort(names)
	return names
}

// inherit gives the i'th service the methods of its parent. That must come
// before it, as Apache's compiler also demands, which rules out a cycle.
func (d *Document) inherit(i int) error {
	s := d.Services[i]
	if s.extends.text == "" {
		return nil
	}
	scope, name := d.getScope(s.extends.text)
	parent := scope.Service(name)
	if parent == nil || slices.Contains(d.Services[i:], parent) {
		return s.extends.errorf("no service %s is defined before this", s.extends)
	}
	for _, m := range s.Methods {
		if parent.Method(m.Name) != nil {
			return m.at.errorf("%s inherits a method %q already", s.Name, m.Name)
		}
	}
	s.Methods = slices.Concat(parent.Methods, s.Methods)
	return nil
}
