package schema

import (
	"strconv"
	"strings"
)

// style is how a scalar is written.
type style int

const (
	unwritten style = iota // a collection, a default, or a node made by hand
	plain
	singleQuoted
	doubleQuoted
	block
)

const blanks = " \t\n\r"

// locate maps a byte offset of n.written to an offset in the source.
//
// Folding and indentation change only whitespace, so in every style the k-th other
// character of a value is the k-th other character that the source encodes.
func (n *Node) locate(offset int) int {
	if n.style == unwritten || n.written == "" {
		return n.offset
	}
	offset = min(max(offset, 0), len(n.written))
	before := strings.TrimRight(n.written[:offset], blanks)
	at := n.contentStart()
	for _, r := range before {
		if !isBlank(r) {
			_, at = n.findNextLiteral(at)
		}
	}
	if offset < len(n.written) && !isBlank(rune(n.written[offset])) {
		start, _ := n.findNextLiteral(at)
		return start
	}
	return min(at+offset-len(before), n.source.skip(at, " \t"))
}

func (n *Node) contentStart() int {
	switch n.style {
	case singleQuoted, doubleQuoted:
		return n.offset + 1
	case block:
		return min(n.source.lineEnd(n.offset)+1, len(n.source.text))
	default:
		return n.offset
	}
}

// findNextLiteral finds the source text of the next character that is not whitespace.
func (n *Node) findNextLiteral(at int) (start, end int) {
	text := n.source.text
	for at < len(text) {
		width, blank := 1, isBlank(text[at])
		switch {
		case n.style == singleQuoted && text[at] == '\'':
			width = 2
		case n.style == doubleQuoted && text[at] == '\\':
			width, blank = n.source.escape(at)
		}
		if !blank {
			return at, min(at+width, len(text))
		}
		at += width
	}
	return len(text), len(text)
}

// escape measures the escape sequence at offset, and reports whether it encodes whitespace or nothing.
func (s *source) escape(offset int) (width int, blank bool) {
	switch letter := s.at(offset + 1); letter {
	case 'x':
		width = len(`\x00`)
	case 'u':
		width = len(`\u0000`)
	case 'U':
		width = len(`\U00000000`)
	default:
		return 2, isBlank(letter) || strings.ContainsRune("tnr", letter)
	}
	code, err := strconv.ParseInt(string(s.text[offset+2:min(offset+width, len(s.text))]), 16, 32)
	return width, err == nil && isBlank(rune(code))
}

func isBlank(r rune) bool { return strings.ContainsRune(blanks, r) }
