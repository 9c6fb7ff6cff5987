package expression

// Records of one stream mostly have the same fields in the same order. So a scan
// first tries what stood before the last record's value: one comparison then
// checks the comma, the name and the colon, and finds the name's branch.

// These bound the number and the length of the field prefixes that are cached for an object.
const (
	maxLeads     = 1024
	maxLeadBytes = 256
)

// A fieldPrefix is the text from the start of a mapping, or the end of a value in it,
// to the next value.
type fieldPrefix struct {
	text []byte
	// child is nil for a field that nothing reads.
	child *branch
}

func (l *fieldPrefix) startsAt(data []byte, i int) bool {
	end := i + len(l.text)
	return end <= len(data) && string(data[i:end]) == string(l.text)
}

// visitFields is visit for the mapping that opens at i.
func (p *projection) visitFields(b *branch, data []byte, i, depth int) int {
	for n := 0; ; n++ {
		var child *branch
		from := i
		if n < len(b.layout) && b.layout[n].startsAt(data, i) {
			child, i = b.layout[n].child, skipSpace(data, i+len(b.layout[n].text))
		} else {
			var more bool
			if n == 0 {
				i, more = firstEntry(data, i, '}')
			} else {
				i, more = nextEntry(data, i, '}')
			}
			if !more {
				return i
			}
			name, value := scanName(data, i)
			if i, child = value, b.field(name); i == invalid {
				return invalid
			}
			b.cacheLayout(n, data[from:i], child)
		}
		switch {
		case child != nil:
			child.before, p.repeats = from, p.repeats || child.entered > b.entered
			i = p.visit(child, data, i, depth)
		case byteAt(data, i) == '"':
			i, _ = skipString(data, i)
		default:
			i = skipValue(data, i, depth)
		}
	}
}

func (b *branch) cacheLayout(n int, text []byte, child *branch) {
	if n > len(b.layout) || n == maxLeads || len(text) > maxLeadBytes {
		return
	}
	if n == len(b.layout) {
		b.layout = append(b.layout, fieldPrefix{})
	}
	b.layout[n] = fieldPrefix{append(b.layout[n].text[:0], text...), child}
}

func (b *branch) field(name []byte) *branch {
	for _, child := range b.fields {
		// The first byte turns most names away without a call.
		if len(child.name) == len(name) && (len(name) == 0 || child.name[0] == name[0]) && child.name == string(name) {
			return child
		}
	}
	return nil
}
