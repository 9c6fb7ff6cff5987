package expression

import (
	"bytes"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A patch is the fast path for an edit. It uses the projection's offsets and updates
// them, so that many edits of one value share a single scan.

// patch sets the field at the end of route, or with nil removes it. It leaves to
// the editor all but a field of a mapping that exists, and every error.
func (s *Scope) patch(route []*branch, v *record.Value, replacement *record.Value) (done bool) {
	p, field := &s.value, route[len(route)-1]
	if field.isIndex() || !v.IsJSON() || p.load(&s.Arena, *v) != nil || p.repeats {
		return false
	}
	data := p.plain.Data
	parent, left := p.follow(route[:len(route)-1])
	if parent == nil || left > 0 || data[parent.start] != '{' {
		return false
	}
	exists := field.entered > parent.entered
	if replacement == nil {
		if exists {
			from, to := extent(data, field)
			field.entered = 0
			*v = p.replace(&s.Arena, route, from, to, nil)
		}
		return true
	}

	from, to, text := field.start, field.end, s.editor.out[:0]
	var err error
	if !exists {
		if from, to = parent.end-1, parent.end-1; skipSpace(data, parent.start+1) < from {
			text = append(text, ',')
		}
		if text, err = appendQuoted(text, field.name); err != nil {
			return false
		}
		text = append(text, ':')
	}
	start := from + len(text)
	if text, err = AppendTypedJSON(text, *replacement); err != nil {
		return false
	}
	if *v = p.replace(&s.Arena, route, from, to, text); !exists {
		field.before = from
	}
	if p.visit(field, v.Data, start, len(route)) == invalid {
		p.reset() // it nests too deeply now, which the next reader will say
	}
	if cap(text) <= maxRetainedScratch {
		s.editor.out = text
	}
	return true
}

// extent returns the byte range of a field, with one adjacent comma.
func extent(data []byte, field *branch) (from, to int) {
	name := field.before + bytes.IndexByte(data[field.before:], '"')
	if comma := bytes.LastIndexAny(data[:name], "{,"); data[comma] == ',' {
		return comma, field.end
	}
	if next, more := nextEntry(data, field.end, '}'); more {
		return name, next
	}
	return name, field.end
}

// replace loads a copy of the value, with text for [from, to), which lies on route.
func (p *projection) replace(arena *record.Arena, route []*branch, from, to int, text []byte) record.Value {
	data, grown := p.plain.Data, len(text)-(to-from)
	p.plain.Data = arena.Join(data[:from], text, data[to:])
	if record.HasTags(text) {
		p.plain.Format = record.TypedJSON
	}
	p.loaded = p.plain
	p.top.end, p.top.decodedAt = p.top.end+grown, 0
	for _, b := range p.branches {
		if b.start > from {
			b.before, b.start, b.end = max(b.before+grown, from), b.start+grown, b.end+grown
		} else if b.end > from {
			b.end += grown
		}
	}
	for _, b := range route {
		b.decodedAt = 0
	}
	return p.plain
}

// edit stores replacement at ref within v, or with nil removes what is there.
func (s *Scope) edit(ref *reference, v *record.Value, replacement *record.Value) error {
	route := s.edited[ref]
	if route == nil {
		route = s.value.register(ref.path)
		s.edited[ref] = route
	}
	if s.patch(route, v, replacement) {
		return nil
	}
	return s.editor.edit(&s.Arena, v, ref.path, replacement)
}
