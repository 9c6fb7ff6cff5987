package expression

import "github.com/pipectl/pipectl/pipelines/record"

// A projection finds, in one validating scan, every path that a worker's expressions
// read from a value, and caches them until the value changes.
type projection struct {
	of  root
	top branch
	// branches has all but top.
	branches []*branch
	reader   reader
	// clock ticks for each branch that a scan enters.
	clock uint64

	// loaded is the value that the rest describes. Holding it keeps its
	// address from being used for other bytes.
	loaded record.Value
	plain  record.Value
	err    error
	// repeats is set if a name on a path comes twice in one mapping.
	repeats bool

	// whole is set when something reads more of a value than its named fields.
	whole bool
	// narrow decodes only those fields, from the format narrowed.
	narrow   record.Decode
	narrowed *record.Format
}

// A branch is a node of the trie of paths.
type branch struct {
	segment
	fields, items []*branch
	// layout is how the last mapping here began each of its fields.
	layout []fieldPrefix

	// entered is when a scan last came here. What it found still counts if the
	// parent was entered earlier, so neither a new scan nor a duplicate name
	// needs to clear anything.
	entered    uint64
	start, end int
	// before is ahead of a field's name, with no other quote between them.
	before int

	decoded   any
	decodedAt uint64
}

// register adds a path, and returns the branches along it.
func (p *projection) register(path []segment) []*branch {
	route := make([]*branch, len(path))
	at := &p.top
	if len(path) == 0 || path[0].isIndex() {
		p.whole = true
		p.reset()
	}
	for i, step := range path {
		children := &at.fields
		if step.isIndex() {
			children = &at.items
		}
		if route[i] = findBranch(*children, step); route[i] == nil {
			route[i] = &branch{segment: step}
			*children, at.layout = append(*children, route[i]), nil
			p.branches = append(p.branches, route[i])
			p.reset()
		}
		at = route[i]
	}
	return route
}

func findBranch(branches []*branch, step segment) *branch {
	for _, b := range branches {
		if b.segment == step {
			return b
		}
	}
	return nil
}

func (p *projection) reset() { p.loaded, p.narrowed = record.Value{}, nil }

// load makes the projection describe v, which is not nil.
func (p *projection) load(arena *record.Arena, v record.Value) error {
	known := p.loaded.Data
	if len(known) != len(v.Data) || len(known) == 0 || &known[0] != &v.Data[0] || p.loaded.Format != v.Format {
		p.loaded = v
		p.plain, p.err = p.translate(arena, v)
		if p.err == nil && p.plain.IsJSON() {
			p.err = p.scan()
		}
	}
	return p.err
}

// translate is v.Decoded, but may omit the fields that nothing reads.
func (p *projection) translate(arena *record.Arena, v record.Value) (record.Value, error) {
	if v.Format.Narrow == nil || p.whole {
		return v.Decoded(arena)
	}
	if p.narrowed != v.Format {
		names := make([]string, len(p.top.fields))
		for i, b := range p.top.fields {
			names[i] = b.name
		}
		p.narrow, p.narrowed = v.Format.Narrow(names), v.Format
	}
	return p.narrow(arena, v.Data)
}

func (p *projection) scan() error {
	data := p.plain.Data
	p.repeats = false
	if !endsAt(data, p.visit(&p.top, data, skipSpace(data, 0), 0)) || p.plain.Format == record.JSON && record.HasTags(data) {
		return newNotJSONError(p.of, data)
	}
	return nil
}

// visit is skipValue for the value of the branch b.
func (p *projection) visit(b *branch, data []byte, i, depth int) int {
	p.clock++
	b.entered, b.start = p.clock, i
	var more bool
	switch opens := byteAt(data, i); {
	case opens == '{' && b.fields != nil && depth < maxDepth:
		i = p.visitFields(b, data, i, depth+1)
	case opens == '[' && b.items != nil && depth < maxDepth:
		index := 0
		for i, more = firstEntry(data, i, ']'); more; i, more = nextEntry(data, i, ']') {
			if child := findBranch(b.items, segment{index: index}); child != nil {
				i = p.visit(child, data, i, depth+1)
			} else {
				i = skipValue(data, i, depth+1)
			}
			index++
		}
	default:
		i = skipValue(data, i, depth)
	}
	b.end = i
	return i
}

// follow goes along a route as far as the scan did. It returns nil for a field
// that is plainly missing, and else the last branch found and the steps left.
func (p *projection) follow(route []*branch) (found *branch, left int) {
	found = &p.top
	for i, next := range route {
		if next.entered < found.entered {
			if opens := p.plain.Data[found.start]; opens == 'n' || opens == next.opener() {
				return nil, 0
			}
			return found, len(route) - i
		}
		found = next
	}
	return found, 0
}

func (p *projection) raw(b *branch) []byte { return p.plain.Data[b.start:b.end:b.end] }

// decode returns what was found at b as expr sees it, decoding once a scan.
func (p *projection) decode(b *branch) (any, error) {
	if scalar, _ := operandOfJSON(nil, p.raw(b)); !scalar.isContainer() {
		return scalar.boxed(), nil
	}
	if b.decodedAt != b.entered {
		v, err := p.reader.decode(p.raw(b))
		if err != nil {
			return nil, err
		}
		b.decoded, b.decodedAt = v, b.entered
	}
	return b.decoded, nil
}
