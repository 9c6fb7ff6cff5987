// Package avro translates between Avro's binary encoding and plain JSON. The
// library parses schemas; the bytes of a record follow a plan that is compiled here.
package avro

import (
	"cmp"
	"fmt"
	"slices"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

// A kind is a type with its logical type. A union is written as the first kind,
// in this order, that takes the value, so the exact ones come before the lax.
type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	decimalKind
	doubleKind
	floatKind
	enumKind
	timeKind
	uuidKind
	stringKind
	fixedKind
	bytesKind
	recordKind
	mapKind
	arrayKind
	unionKind
	// unresolvedKind is a writer's type that the reader's schema cannot read.
	unresolvedKind
)

var kinds = map[string]kind{
	"null": nullKind, "boolean": booleanKind, "int": intKind, "long": longKind, "double": doubleKind, "float": floatKind,
	"enum": enumKind, "string": stringKind, "fixed": fixedKind, "bytes": bytesKind,
	"record": recordKind, "error": recordKind, "map": mapKind, "array": arrayKind, "union": unionKind,
}

// The sizes of bytes that are preceded by their length, and of those that run to the end of the data.
const (
	unsized    = -1
	unprefixed = -2
)

// A node is the plan for one type.
type node struct {
	kind kind
	// name is the full one of a named type, and else the type's.
	name    string
	aliases []string
	// logicalType is empty unless it is valid for baseType.
	baseType, logicalType string
	size                  int
	precision, scale      int
	clock                 timeType
	symbols               []string
	defaultSymbol         string
	fields                []field
	names                 transcode.Fields
	// items is the type of an array's items or a map's values.
	items    *node
	branches []*node
	// preferred contains the indexes of the branches in the order of their kinds.
	preferred []int
	// tagged is set for a union of several records, which then name their type.
	tagged bool
	// mixed is set for a union of integers and floats, which the notation then distinguishes.
	mixed bool
	// ambiguousUnion is the union, as the reader declares it, if its values may need hints.
	ambiguousUnion *node

	// The rest is set only by schema resolution.

	// err is that of an unresolved type, or of an enum's empty symbols.
	err error
	// layout is nil if a record's JSON has its fields in the writer's order, and no others.
	layout []outputField
	// hasNoIndex is set for a union that only the reader has.
	hasNoIndex    bool
	readsAsDouble bool
	// extraScale is the number of zeros that follow a decimal's digits.
	extraScale int
}

func (n *node) isInteger() bool { return n.kind == intKind || n.kind == longKind }
func (n *node) isFloat() bool   { return n.kind == doubleKind || n.kind == floatKind }

type field struct {
	*node
	name, label string
	aliases     []string
	// fallback is the encoded default, if hasFallback.
	fallback    []byte
	hasFallback bool
	unwanted    bool
}

// A Schema is a [transcode.Codec].
type Schema struct {
	parsed *library.Schema
	root   *node
}

// Compile parses a schema, after those that it refers to.
func Compile(text string, references []transcode.Source) (*Schema, error) {
	var cache library.SchemaCache
	for _, reference := range references {
		if _, err := cache.Parse(reference.Text, laxNames); err != nil {
			return nil, fmt.Errorf("%s: %w", reference.Name, err)
		}
	}
	parsed, err := cache.Parse(text, laxNames)
	if err != nil {
		return nil, err
	}
	root, err := planner{}.plan(parsed.Root(), "")
	return &Schema{parsed: parsed, root: root}, err
}

// laxNames admits the names that registries do, such as those with a hyphen.
var laxNames = library.WithLaxNames(nil)

// String returns the schema's text, with what it refers to written in.
func (s *Schema) String() string { return s.parsed.String() }

// WithoutLengthPrefix returns s as it is used after Confluent's header, where
// top-level bytes are not preceded by their length.
func (s *Schema) WithoutLengthPrefix() *Schema {
	if s.root.baseType != "bytes" {
		return s
	}
	root := *s.root
	root.size = unprefixed
	return &Schema{parsed: s.parsed, root: &root}
}

// A planner contains the named types that it has met.
type planner map[string]*node

func (p planner) plan(s *library.SchemaNode, namespace string) (n *node, err error) {
	k, builtin := kinds[s.Type]
	if !builtin || k == unionKind && s.Branches == nil {
		if n = cmp.Or(p[namespace+"."+s.Type], p[s.Type]); n == nil {
			return nil, fmt.Errorf("the type %s is not defined", s.Type)
		}
		return n, nil
	}
	n = &node{kind: k, name: s.Type, baseType: s.Type, size: unsized, symbols: s.Symbols, defaultSymbol: s.EnumDefault}
	if k == recordKind || k == enumKind || k == fixedKind {
		n.name, namespace = fullName(s)
		p[n.name] = n
		for _, alias := range s.Aliases {
			qualified, _ := fullName(&library.SchemaNode{Name: alias, Namespace: namespace})
			n.aliases = append(n.aliases, alias, qualified)
		}
	}
	switch k {
	case booleanKind:
		n.size = 1
	case floatKind:
		n.size = 4
	case doubleKind:
		n.size = 8
	case fixedKind:
		n.size = s.Size
	case arrayKind:
		n.items, err = p.plan(s.Items, namespace)
	case mapKind:
		n.items, err = p.plan(s.Values, namespace)
	case recordKind:
		err = p.planFields(n, s.Fields, namespace)
	case unionKind:
		err = p.planBranches(n, s.Branches, namespace)
	}
	if s.OkLogicalType() {
		applyLogicalType(n, s)
	}
	return n, err
}

func (p planner) planFields(n *node, fields []library.SchemaField, namespace string) (err error) {
	for _, s := range fields {
		f := field{name: s.Name, label: n.names.Add(s.Name), aliases: s.Aliases}
		if f.node, err = p.plan(&s.Type, namespace); err != nil {
			return err
		}
		if err = f.planDefault(s); err != nil {
			return err
		}
		n.fields = append(n.fields, f)
	}
	for i, s := range fields {
		for _, alias := range s.Aliases {
			n.names.Alias(alias, i)
		}
	}
	return nil
}

func (p planner) planBranches(n *node, branches []library.SchemaNode, namespace string) error {
	records := 0
	for i := range branches {
		branch, err := p.plan(&branches[i], namespace)
		if err != nil {
			return err
		}
		if branch.kind == recordKind {
			records++
		}
		n.branches, n.preferred = append(n.branches, branch), append(n.preferred, i)
	}
	if n.tagged = records > 1; hasAmbiguousBranches(n.branches) {
		n.ambiguousUnion = n
	}
	n.mixed = slices.ContainsFunc(n.branches, (*node).isInteger) && slices.ContainsFunc(n.branches, (*node).isFloat)
	slices.SortStableFunc(n.preferred, func(a, b int) int { return cmp.Compare(n.branches[a].kind, n.branches[b].kind) })
	return nil
}
