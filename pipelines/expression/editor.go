package expression

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines/record"
)

// An editor makes changed copies of values and headers. It splices JSON: all
// that lies outside the containers on the path is copied byte for byte.
type editor struct {
	out []byte
	// entries is a stack of the entries of the containers on the path.
	entries []entry
	// headers is to header lists what the arena is to bytes.
	headers []record.Header
}

// An entry is a field or an item, as offsets into its container. An item's value
// is all of it.
type entry struct {
	start, value, end int
	onPath            bool
}

var errPastEnd = errors.New("the index is more than one past the end of the list")

// edit stores replacement at path within v, or with nil removes what is there.
func (e *editor) edit(arena *record.Arena, v *record.Value, path []segment, replacement *record.Value) error {
	plain, err := v.Decoded(arena)
	if err != nil {
		return err
	}
	if !plain.IsJSON() {
		return errFieldOfText
	}
	if plain.Format == record.JSON && record.HasTags(plain.Data) {
		return newNotJSONError(valueRoot, plain.Data)
	}
	e.out, e.entries = e.out[:0], e.entries[:0]
	if cap(e.out) > maxRetainedScratch {
		e.out, e.entries = nil, nil
	}
	if err := e.splice(plain.Data, path, replacement); err != nil {
		return err
	}
	*v = record.JSONValue(arena.Copy(e.out))
	return nil
}

var null = []byte("null")

// splice writes data with the edit made.
func (e *editor) splice(data []byte, path []segment, replacement *record.Value) (err error) {
	if len(path) == 0 {
		e.out, err = AppendTypedJSON(e.out, *replacement)
		return err
	}
	step, below := path[0], len(e.entries)
	opens, valid := e.list(data, step)
	switch {
	case !valid:
		return newNotJSONError(valueRoot, data)
	case opens != step.opener() && replacement == nil:
		e.out = append(e.out, data...)
		return nil
	case opens != step.opener() && opens != 'n':
		return fmt.Errorf("its parent path contains %s", describeJSON(opens))
	}
	entries := e.entries[below:]

	// Duplicates of the name become one entry, so that a masked field does not survive in a
	// duplicate. It has the position of the first and the value of the last.
	first, current := -1, null
	for i, entry := range slices.Backward(entries) {
		if entry.onPath {
			if first < 0 {
				current = data[entry.value:entry.end]
			}
			first = i
		}
	}
	removes := replacement == nil && len(path) == 1
	e.out = append(e.out, step.opener())
	empty := len(e.out)
	for i, entry := range entries {
		switch {
		case !entry.onPath:
			e.out = append(e.separated(empty), data[entry.start:entry.end]...)
		case i == first && !removes:
			e.out = append(e.separated(empty), data[entry.start:entry.value]...)
			if err := e.splice(current, path[1:], replacement); err != nil {
				return err
			}
		}
	}
	if first < 0 && replacement != nil {
		if step.index > len(entries) {
			return errPastEnd
		}
		e.out = e.separated(empty)
		if err := e.create(path, replacement); err != nil {
			return err
		}
	}
	e.out = append(e.out, step.closer())
	return nil
}

// separated returns the output with a comma, unless the container is still empty.
func (e *editor) separated(empty int) []byte {
	if len(e.out) > empty {
		return append(e.out, ',')
	}
	return e.out
}

// create writes the entry that a container lacks.
func (e *editor) create(path []segment, replacement *record.Value) (err error) {
	if !path[0].isIndex() {
		if e.out, err = appendQuoted(e.out, path[0].name); err != nil {
			return err
		}
		e.out = append(e.out, ':')
	}
	return e.splice(null, path[1:], replacement)
}

// list validates data and returns its kind. If it is the container that step indexes, its entries are pushed.
func (e *editor) list(data []byte, step segment) (opens byte, valid bool) {
	i := skipSpace(data, 0)
	if opens = byteAt(data, i); opens != step.opener() {
		return opens, endsAt(data, skipValue(data, i, 0))
	}
	var index int
	var more bool
	for i, more = firstEntry(data, i, step.closer()); more; i, more = nextEntry(data, i, step.closer()) {
		next := entry{start: i, value: i, onPath: index == step.index}
		if !step.isIndex() {
			var name []byte
			name, next.value = scanName(data, i)
			next.onPath = string(name) == step.name
		}
		i = skipValue(data, next.value, 1)
		next.end = i
		e.entries = append(e.entries, next)
		index++
	}
	return opens, endsAt(data, i)
}

func describeJSON(opens byte) string {
	switch opens {
	case '{':
		return "a mapping, which has no index"
	case '[':
		return "a list, which has no fields"
	case '"', record.TagMarker:
		return "text"
	case 't', 'f':
		return "a boolean"
	default:
		return "a number"
	}
}

const headerChunk = 256

// allocateHeaders returns an empty slice with capacity for n headers.
func (e *editor) allocateHeaders(n int) []record.Header {
	if n > len(e.headers) {
		e.headers = make([]record.Header, max(n, headerChunk))
	}
	room := e.headers[:0:n]
	e.headers = e.headers[n:]
	return room
}

// setHeader leaves one header of the name, at the index of the first.
func (e *editor) setHeader(old []record.Header, header record.Header) []record.Header {
	headers := e.allocateHeaders(len(old) + 1)
	placed := false
	for _, h := range old {
		if h.Name != header.Name {
			headers = append(headers, h)
		} else if !placed {
			headers, placed = append(headers, header), true
		}
	}
	if !placed {
		headers = append(headers, header)
	}
	return slices.Clip(headers)
}

func (e *editor) removeHeader(old []record.Header, name string) []record.Header {
	named := func(h record.Header) bool { return h.Name == name }
	if !slices.ContainsFunc(old, named) {
		return old
	}
	return slices.Clip(slices.DeleteFunc(append(e.allocateHeaders(len(old)), old...), named))
}
