package expression

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/record"
)

// These functions validate JSON in place, without the cost of jsontext's decoder, which is
// used only to describe an error. Unlike it they accept half of a surrogate pair, as RFC
// 8259 does, and tags, which [isValid] and the projection reject.
//
// Each takes the offset at which something starts, and returns the offset after
// it, or invalid. That lies beyond any data, so it passes through the next call
// like an early end, and needs checking only once.
const invalid = math.MaxInt / 2

// byteAt returns 0, which no JSON holds, beyond the end.
func byteAt(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) && data[i] <= ' ' && uint64(spaces)>>data[i]&1 != 0 {
		i++
	}
	return i
}

const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'

// endsAt reports whether only white space follows the value that ended at i.
func endsAt(data []byte, i int) bool { return skipSpace(data, i) == len(data) }

// isValid reports whether data is one value of plain JSON.
func isValid(data []byte) bool {
	return endsAt(data, skipValue(data, skipSpace(data, 0), 0)) && !record.HasTags(data)
}

// skipValue skips a value that lies within depth containers.
func skipValue(data []byte, i, depth int) int {
	var more bool
	switch opens := byteAt(data, i); {
	case opens == '"':
		i, _ = skipString(data, i)
		return i
	case opens == '-', opens-'0' <= 9:
		return skipNumber(data, i)
	case opens == '{' && depth < maxDepth:
		for i, more = firstEntry(data, i, '}'); more; i, more = nextEntry(data, i, '}') {
			i, _ = skipString(data, i)
			i = skipValue(data, skipColon(data, i), depth+1)
		}
		return i
	case opens == '[' && depth < maxDepth:
		for i, more = firstEntry(data, i, ']'); more; i, more = nextEntry(data, i, ']') {
			i = skipValue(data, i, depth+1)
		}
		return i
	case opens == record.TagMarker:
		i, _ = skipString(data, i+record.TagSize)
		return i
	case opens == 't':
		return skipWord(data, i, "true")
	case opens == 'f':
		return skipWord(data, i, "false")
	default:
		return skipWord(data, i, "null")
	}
}

// firstEntry goes from an opening bracket to the first entry, or else past the closing one.
func firstEntry(data []byte, i int, closer byte) (next int, more bool) {
	if i = skipSpace(data, i+1); byteAt(data, i) == closer {
		return i + 1, false
	}
	return i, true
}

// nextEntry goes from the end of an entry to the next, or else past the closing bracket.
func nextEntry(data []byte, i int, closer byte) (next int, more bool) {
	switch i = skipSpace(data, i); byteAt(data, i) {
	case ',':
		return skipSpace(data, i+1), true
	case closer:
		return i + 1, false
	default:
		return invalid, false
	}
}

func skipColon(data []byte, i int) int {
	if i = skipSpace(data, i); byteAt(data, i) != ':' {
		return invalid
	}
	return skipSpace(data, i+1)
}

// scanName reads a field's name, and advances to its value.
func scanName(data []byte, i int) (name []byte, value int) {
	end, escaped := skipString(data, i)
	switch {
	case end == invalid:
	case escaped:
		name = AppendUnquoted(nil, data[i:end])
	default:
		name = data[i+1 : end-1]
	}
	return name, skipColon(data, end)
}

func skipWord(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	return invalid
}

func skipNumber(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if byteAt(data, i) == '0' {
		i++
	} else {
		i = skipDigits(data, i)
	}
	if byteAt(data, i) == '.' {
		i = skipDigits(data, i+1)
	}
	if c := byteAt(data, i); c == 'e' || c == 'E' {
		if sign := byteAt(data, i+1); sign == '+' || sign == '-' {
			i++
		}
		i = skipDigits(data, i+1)
	}
	return i
}

func skipDigits(data []byte, start int) int {
	i := start
	for uint(i) < uint(len(data)) && data[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}

// specialBytes sets the top bit of the first of eight bytes that is a quote, a
// backslash, a control character or not ASCII, and perhaps of later ones.
func specialBytes(word uint64) uint64 {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	return (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones) | word) & tops
}

func skipString(data []byte, i int) (end int, escaped bool) {
	if byteAt(data, i) != '"' {
		return invalid, false
	}
	for i++; i < len(data); {
		if i+8 <= len(data) {
			found := specialBytes(binary.LittleEndian.Uint64(data[i:]))
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) / 8
		}
		switch c := data[i]; {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			i, escaped = skipEscape(data, i), true
		case c >= utf8.RuneSelf:
			i = skipBeyondASCII(data, i)
		case c >= ' ':
			i++
		default:
			return invalid, false
		}
	}
	return invalid, false
}

func skipBeyondASCII(data []byte, start int) int {
	i := start
	for byteAt(data, i) >= utf8.RuneSelf {
		i++
	}
	if !utf8.Valid(data[start:i]) {
		return invalid
	}
	return i
}

func skipEscape(data []byte, i int) int {
	switch byteAt(data, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	}
	const length = len(`\u0000`)
	if i+length > len(data) || data[i+1] != 'u' {
		return invalid
	}
	if _, err := strconv.ParseUint(stringOf(data[i+2:i+length]), 16, 16); err != nil {
		return invalid
	}
	return i + length
}
