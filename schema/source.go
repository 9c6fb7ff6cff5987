package schema

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Position is a location in a file. Lines and columns count from 1, in characters.
type Position struct {
	File         string
	Line, Column int
}

// String returns file:line:col.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// source is the text of a file. Offsets into it count characters, as yaml.v3's
// columns do.
type source struct {
	file       string
	text       []rune
	lineStarts []int

	mu      sync.Mutex
	secrets []span // found by Decode, and omitted of excerpts
}

// span is the half-open range [start, end).
type span struct{ start, end int }

const byteOrderMark = '\uFEFF'

// newSource drops a byte order mark, decodes the UTF-16 that one indicates, and makes every line end in "\n".
func newSource(file string, src []byte) (*source, error) {
	src, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(src))
	s := &source{file: file, text: []rune(text), lineStarts: []int{0}}
	for offset, r := range s.text {
		if r == '\n' {
			s.lineStarts = append(s.lineStarts, offset+1)
		}
	}
	offset := 0
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(r)) || r == 0 && offset < 2 {
			return nil, s.errorf(offset, "the file is not valid UTF-8; save it with that encoding")
		}
		if isForbidden(r) {
			return nil, s.errorf(offset, `the character %U is not allowed; between double quotes, write \u%04X`, r, r)
		}
		offset++
	}
	return s, nil
}

// isForbidden covers what YAML rejects, and the invisible characters that yaml.v3
// takes for line breaks, which would set its line numbers apart from an editor's.
func isForbidden(r rune) bool {
	switch r {
	case '\t', '\n':
		return false
	case '\u2028', '\u2029', byteOrderMark, '\uFFFE', '\uFFFF':
		return true
	}
	return unicode.IsControl(r)
}

func (s *source) position(offset int) Position {
	if s == nil {
		return Position{}
	}
	line := s.line(offset)
	return Position{File: s.file, Line: line, Column: offset - s.lineStarts[line-1] + 1}
}

// offset is the inverse of position. yaml.v3 may name a line past the last.
func (s *source) offset(line, column int) int {
	if line > len(s.lineStarts) {
		return len(s.text)
	}
	return min(s.lineStarts[line-1]+column-1, len(s.text))
}

func (s *source) line(offset int) int {
	line, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return line
}

func (s *source) lineStart(offset int) int { return s.lineStarts[s.line(offset)-1] }

func (s *source) lineEnd(offset int) int {
	if line := s.line(offset); line < len(s.lineStarts) {
		return s.lineStarts[line] - 1
	}
	return len(s.text)
}

// at returns the character at offset, or 0 outside the text.
func (s *source) at(offset int) rune {
	if offset < 0 || offset >= len(s.text) {
		return 0
	}
	return s.text[offset]
}

// skip returns the first offset from offset on whose character is not in set.
func (s *source) skip(offset int, set string) int {
	for strings.ContainsRune(set, s.at(offset)) {
		offset++
	}
	return offset
}

// errorf reports an error in the YAML itself.
func (s *source) errorf(offset int, format string, args ...any) *Error {
	return &Error{Position: s.position(offset), Message: fmt.Sprintf(format, args...), source: s, inSyntax: true}
}
