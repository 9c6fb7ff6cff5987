package avro

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
)

var (
	errUnknownSymbol = errors.New("it contains a symbol that schema.file lacks; add it, or give the enum a default")
	errNoDefault     = errors.New("the writer's schema lacks it, and schema.file gives it no default")
)

// Reading returns a codec that reads what writer wrote in the shape of s, by
// Avro's rules for schema resolution. It cannot write.
//
// Those rules ignore logical types. Here a time keeps the writer's unit and a
// decimal the writer's scale, so that neither changes its value.
func (s *Schema) Reading(writer *Schema) (transcode.Codec, error) {
	root := resolver{}.resolve(writer.root, s.root)
	if root.kind == unresolvedKind {
		return nil, root.err
	}
	return &Schema{parsed: s.parsed, root: root}, nil
}

// A resolver contains the plan for each pair of a writer's and a reader's type, which may be recursive.
type resolver map[[2]*node]*node

// resolve returns a plan that consumes the writer's bytes and produces the reader's JSON.
func (r resolver) resolve(writer, reader *node) *node {
	if n := r[[2]*node{writer, reader}]; n != nil {
		return n
	}
	n := new(*writer)
	n.name, r[[2]*node{writer, reader}] = reader.name, n
	var err error
	switch {
	case writer.kind == unionKind || reader.kind == unionKind:
		err = r.resolveUnion(n, writer, reader)
	case rankMatch(writer, reader) == noMatch:
		err = describeMismatch(writer, reader)
	case writer.kind == recordKind:
		err = r.resolveFields(n, writer, reader)
	case writer.items != nil:
		n.items = r.resolve(writer.items, reader.items)
		err = n.items.getResolutionError()
	default:
		n.resolveScalar(reader)
	}
	if err != nil {
		n.kind, n.err = unresolvedKind, err
	}
	return n
}

func (n *node) getResolutionError() error {
	if n.kind == unresolvedKind {
		return n.err
	}
	return nil
}

func describeMismatch(writer, reader *node) error {
	return fmt.Errorf("it was written as %s, which cannot be read as schema.file's %s", writer.describe(), reader.describe())
}

// resolveUnion leaves a writer's branch that has no match to fail only the records that use it.
func (r resolver) resolveUnion(n, writer, reader *node) error {
	n.kind, n.branches, n.hasNoIndex = unionKind, nil, writer.kind != unionKind
	n.tagged, n.mixed, n.ambiguousUnion = reader.tagged, reader.mixed, reader.ambiguousUnion
	for _, written := range writer.listAlternatives() {
		resolved, bestRank := &node{kind: unresolvedKind, err: describeMismatch(written, reader)}, noMatch
		for _, candidate := range reader.listAlternatives() {
			if rank := rankMatch(written, candidate); rank > bestRank {
				resolved, bestRank = r.resolve(written, candidate), rank
			}
		}
		n.branches = append(n.branches, resolved)
	}
	if n.hasNoIndex {
		return n.branches[0].getResolutionError()
	}
	return nil
}

func (n *node) listAlternatives() []*node {
	if n.kind == unionKind {
		return n.branches
	}
	return []*node{n}
}

// An outputField is one member of a resolved record's JSON.
type outputField struct {
	// source is the index of the writer's field, unless defaultMember is set.
	source        int
	defaultMember []byte
}

func (r resolver) resolveFields(n, writer, reader *node) error {
	n.fields = slices.Clone(writer.fields)
	for i := range n.fields {
		n.fields[i].unwanted = true
	}
	var layout []outputField
	inOrder := true
	for _, expected := range reader.fields {
		source := findWriterField(writer, expected)
		var member []byte
		var err error
		switch {
		case source >= 0 && !n.fields[source].unwanted:
			err = fmt.Errorf("%s is read from the same field of the writer's schema", n.fields[source].name)
		case source >= 0:
			n.fields[source] = field{node: r.resolve(writer.fields[source].node, expected.node), name: expected.name, label: expected.label}
			err = n.fields[source].getResolutionError()
		case expected.hasFallback:
			member, err = (&Schema{root: expected.node}).AppendJSON([]byte(expected.label), expected.fallback)
			member = append(member, ',')
		default:
			err = errNoDefault
		}
		if err != nil {
			// Not transcode.In, which changes the error that it is given: this one is shared.
			return fmt.Errorf("field %s: %w", expected.name, err)
		}
		inOrder = inOrder && source >= 0 && (layout == nil || layout[len(layout)-1].source < source)
		layout = append(layout, outputField{source, member})
	}
	if !inOrder {
		n.layout = layout
	}
	return nil
}

// findWriterField returns the index of the field with the expected one's name or an alias of it, or -1.
func findWriterField(writer *node, expected field) int {
	for _, name := range slices.Concat([]string{expected.name}, expected.aliases) {
		if i := slices.IndexFunc(writer.fields, func(f field) bool { return f.name == name }); i >= 0 {
			return i
		}
	}
	return -1
}

// resolveScalar adapts n, a copy of the writer's type, to a reader's type that matches it.
func (n *node) resolveScalar(reader *node) {
	switch {
	case n.kind == enumKind:
		n.symbols, n.err = slices.Clone(n.symbols), errUnknownSymbol
		for i, symbol := range n.symbols {
			if !slices.Contains(reader.symbols, symbol) {
				n.symbols[i] = reader.defaultSymbol
			}
		}
	case n.kind == timeKind && reader.kind == timeKind:
	case n.kind == decimalKind && reader.kind == decimalKind:
		n.extraScale = max(reader.scale-n.scale, 0)
	case n.isFloat():
		n.readsAsDouble = reader.kind == doubleKind
	case reader.isFloat():
		n.kind = longKind // an integer keeps all its digits
	default:
		n.kind, n.clock, n.scale = reader.kind, reader.clock, reader.scale
	}
}

// The ranks of a match. Of a union's branches, the first with the highest is read.
const (
	noMatch = iota
	promotedMatch
	shortNameMatch
	exactMatch
)

var promotions = map[string][]string{
	"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"},
	"string": {"bytes"}, "bytes": {"string"},
}

// rankMatch compares two types that are not unions, without their fields or items.
func rankMatch(writer, reader *node) int {
	switch {
	case !hasCompatibleLogicalTypes(writer, reader):
		return noMatch
	case slices.Contains(promotions[writer.baseType], reader.baseType):
		return promotedMatch
	case kinds[writer.baseType] != kinds[reader.baseType] || writer.baseType == "fixed" && writer.size != reader.size:
		return noMatch
	case writer.name == reader.name || slices.Contains(reader.aliases, writer.name):
		return exactMatch
	case trimNamespace(writer.name) == trimNamespace(reader.name) || slices.Contains(reader.aliases, trimNamespace(writer.name)):
		return shortNameMatch
	}
	return noMatch
}

func trimNamespace(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// hasCompatibleLogicalTypes reports whether the reader gives the writer's value no other meaning.
// A logical type may be added to its base type, or removed from it.
func hasCompatibleLogicalTypes(writer, reader *node) bool {
	switch {
	case writer.kind == timeKind && reader.kind == timeKind:
		return writer.clock.layout == reader.clock.layout
	case writer.kind == stringKind && reader.kind == decimalKind, writer.kind == decimalKind && reader.kind == stringKind:
		return false
	}
	return writer.logicalType == "" || reader.logicalType == "" || writer.logicalType == reader.logicalType
}

// describe names a type for an error.
func (n *node) describe() string {
	if n.kind != unionKind {
		if n.logicalType != "" {
			return n.logicalType
		}
		return n.name
	}
	names := make([]string, len(n.branches))
	for i, branch := range n.branches {
		names[i] = branch.describe()
	}
	return strings.Join(names, " or ")
}

// appendRearrangedFields is [decoder.fields] for a record whose JSON has other fields, or another order, than its bytes.
func (d *decoder) appendRearrangedFields(dst []byte, n *node, depth int) []byte {
	var buffer [32]int
	offsets := append(buffer[:0], len(dst))
	for i := 0; i < len(n.fields) && d.err == nil; i++ {
		dst = d.appendField(dst, &n.fields[i], depth)
		offsets = append(offsets, len(dst))
	}
	if d.err != nil {
		return dst
	}
	start, end := offsets[0], len(dst)
	for _, output := range n.layout {
		if output.defaultMember != nil {
			dst = append(dst, output.defaultMember...)
		} else {
			dst = append(dst, dst[offsets[output.source]:offsets[output.source+1]]...)
		}
	}
	return append(dst[:start], dst[end:]...)
}
