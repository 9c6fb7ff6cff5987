package idl

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pipectl/pipectl/schema"
)

type tokenKind int

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	textToken
	symbolToken
)

type file struct{ path, text string }

type token struct {
	kind tokenKind
	// text has neither quotes nor escapes for a textToken.
	text   string
	file   *file
	offset int
}

func (t token) String() string {
	switch t.kind {
	case endToken:
		return "the end of the file"
	case textToken:
		return "quoted text"
	default:
		return strconv.Quote(t.text)
	}
}

// maxExcerptLength keeps a generated file's one endless line out of a message.
const maxExcerptLength = 200

// errorf returns an error that shows the token's line with a caret, as those in a pipeline file do.
func (t token) errorf(format string, args ...any) error {
	before := t.file.text[:t.offset]
	start := strings.LastIndexByte(before, '\n') + 1
	column := utf8.RuneCountInString(before[start:])
	message := fmt.Sprintf(format, args...)
	line, _, _ := strings.Cut(t.file.text[start:], "\n")
	if line = strings.TrimRight(strings.Map(printable, line), " "); line != "" && len(line) <= maxExcerptLength {
		message += "\n    " + line + "\n    " + strings.Repeat(" ", column) + "^"
	}
	return &schema.Error{
		Position: schema.Position{File: t.file.path, Line: 1 + strings.Count(before, "\n"), Column: 1 + column},
		Message:  message,
	}
}

// place adds the token's position to err, unless it has one.
func (t token) place(err error) error {
	if _, placed := errors.AsType[*schema.Error](err); placed {
		return err
	}
	return t.errorf("%v", err)
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}

var (
	blankPattern  = regexp.MustCompile(`^(?:\s+|(?:#|//).*|/\*(?s:.*?)\*/)`)
	wordPattern   = regexp.MustCompile(`^[A-Za-z_][\w.-]*`)
	numberPattern = regexp.MustCompile(`^[+-]?(?:0x[[:xdigit:]]+|0b[01]+|\d*\.?\d+(?:[eE][+-]?\d+)?)`)
	escapes       = map[byte]byte{'n': '\n', 'r': '\r', 't': '\t', '"': '"', '\'': '\'', '\\': '\\'}
)

const symbols = "{}()[]<>,;:=*&"

// A scanner cuts a file into tokens.
type scanner struct {
	file   *file
	offset int
}

func (s *scanner) rest() string { return s.file.text[s.offset:] }

func (s *scanner) match(pattern *regexp.Regexp) string {
	text := pattern.FindString(s.rest())
	s.offset += len(text)
	return text
}

func (s *scanner) scan() (token, error) {
	for s.match(blankPattern) != "" {
	}
	t := token{file: s.file, offset: s.offset}
	rest := s.rest()
	switch {
	case rest == "":
		return t, nil
	case rest[0] == '"' || rest[0] == '\'':
		return s.scanText(t)
	case strings.IndexByte(symbols, rest[0]) >= 0:
		s.offset++
		t.kind, t.text = symbolToken, rest[:1]
		return t, nil
	case strings.HasPrefix(rest, "/*"):
		return t, t.errorf("this comment is never closed")
	}
	if t.kind, t.text = wordToken, s.match(wordPattern); t.text != "" {
		return t, nil
	}
	if t.kind, t.text = numberToken, s.match(numberPattern); t.text != "" {
		return t, nil
	}
	r, _ := utf8.DecodeRuneInString(rest)
	return t, t.errorf("unexpected character %q", r)
}

func (s *scanner) scanText(t token) (token, error) {
	rest := s.rest()
	var text []byte
	for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
		switch c := rest[i]; {
		case c == rest[0]:
			s.offset += i + 1
			t.kind, t.text = textToken, string(text)
			return t, nil
		case c != '\\':
			text = append(text, c)
		case i+1 < len(rest) && escapes[rest[i+1]] != 0:
			i++
			text = append(text, escapes[rest[i]])
		default:
			t.offset += i
			return t, t.errorf(`unknown escape: there are only \n, \r, \t, \", \' and \\`)
		}
	}
	return t, t.errorf("this text is not closed on its line")
}

// integer reads a number token. A leading zero does not mean octal.
func (t token) integer() (int64, bool) {
	base := 10
	if strings.ContainsAny(t.text, "xb") {
		base = 0
	}
	n, err := strconv.ParseInt(t.text, base, 64)
	return n, err == nil && t.kind == numberToken
}
