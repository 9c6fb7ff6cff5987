package expression

import (
	"iter"

	"github.com/pipectl/pipectl/pipelines/record"
)

// Members yields the names and values of a JSON object that is valid and compact.
// Values keep their tags.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for i, more := firstEntry(object, 0, '}'); more; i, more = nextEntry(object, i, '}') {
			name, start := scanName(object, i)
			if i = skipValue(object, start, 0); !yield(name, object[start:i]) {
				return
			}
		}
	}
}

// Items yields the items of a JSON array that is valid and compact.
func Items(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i, more := firstEntry(array, 0, ']'); more; i, more = nextEntry(array, i, ']') {
			start := i
			if i = skipValue(array, start, 0); !yield(array[start:i]) {
				return
			}
		}
	}
}

// AppendQuoted appends text as a JSON string, and reports whether it is UTF-8.
func AppendQuoted(dst, text []byte) ([]byte, bool) {
	dst, err := appendQuoted(dst, stringOf(text))
	return dst, err == nil
}

// RestoreTags gives the strings in edited the types that the same strings have in
// original, which is TypedJSON. It is for JSON that was changed where tags do not exist.
func RestoreTags(arena *record.Arena, original, edited record.Value) record.Value {
	if edited.Format != record.JSON || !isValid(edited.Data) {
		return edited
	}
	types := map[string]record.Type{}
	eachStringValue(original.Data, func(start, end int) {
		var t record.Type
		if start >= record.TagSize {
			t, _ = record.CutTag(original.Data[start-record.TagSize : end])
		}
		text := stringOf(original.Data[start:end])
		if known, seen := types[text]; seen && known != t {
			t = 0 // ambiguous
		}
		types[text] = t
	})
	var typed []byte
	copied := 0
	eachStringValue(edited.Data, func(start, end int) {
		typed = record.AppendTag(append(typed, edited.Data[copied:start]...), types[stringOf(edited.Data[start:end])])
		copied = start
	})
	return record.JSONValue(arena.Join(typed, edited.Data[copied:]))
}

// eachStringValue visits the strings of valid JSON that are not names, with their quotes.
func eachStringValue(data []byte, visit func(start, end int)) {
	for i := 0; i < len(data); i++ {
		if data[i] == '"' {
			end, _ := skipString(data, i)
			if byteAt(data, skipSpace(data, end)) != ':' {
				visit(i, end)
			}
			i = end - 1
		}
	}
}
