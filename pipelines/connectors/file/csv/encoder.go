package csv

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Style is how a sink writes tables.
type Style struct {
	Separator byte
	// Columns is empty if the first record's fields are the columns.
	Columns []string
	// KeepFormulas writes text as it is, even if a spreadsheet would run it.
	KeepFormulas bool
}

// Names returns the header of the style's own columns, or nil.
func (s *Style) Names() []byte { return s.names(s.Columns) }

func (s *Style) names(columns []string) (line []byte) {
	for i, name := range columns {
		if i > 0 {
			line = append(line, s.Separator)
		}
		line = s.appendText(line, []byte(name))
	}
	return line
}

// An Encoder converts values to rows, for one goroutine. It does not know the columns
// of the destination table, so a [Layout] decides the final order.
type Encoder struct {
	*Style
	// fields are those of the last value, which the next mostly has too. slots
	// contains the column of each, or -1, and header the names of the columns.
	fields []string
	slots  []int
	header []byte

	values, cells [][]byte
	row, text     []byte
}

// Encode returns the names of the columns, which last, and the row, which is
// good until the next call. v is decoded, and may be typed.
func (e *Encoder) Encode(v record.Value) (names, row []byte, err error) {
	e.values = e.values[:0]
	same, n := e.header != nil, 0
	err = expression.EachField(v, func(name, value []byte) {
		if n++; n > maxColumns {
			return
		}
		if n > len(e.fields) || e.fields[n-1] != string(name) {
			e.fields, same = append(e.fields[:n-1], string(name)), false
		}
		e.values = append(e.values, value)
	})
	switch {
	case err != nil:
	case n > maxColumns:
		err = fmt.Errorf("a row cannot have more than %d fields", maxColumns)
	case n == 0 && len(e.Columns) == 0:
		err = errors.New("a mapping with no fields makes no row")
	case !same || n != len(e.fields):
		e.fields = e.fields[:n]
		err = e.arrange()
	}
	if err != nil {
		e.header = nil
		return nil, nil, err
	}
	clear(e.cells)
	for i, slot := range e.slots {
		if slot >= 0 {
			e.cells[slot] = e.values[i]
		}
	}
	e.row = e.row[:0]
	for _, value := range e.cells {
		e.row = append(e.appendValue(e.row, value), e.Separator)
	}
	return e.header, endRow(e.row, 0, len(e.cells)), nil
}

// arrange gives each field a column. Fields of one name share theirs.
func (e *Encoder) arrange() error {
	columns, index := e.Columns, map[string]int{}
	for i, name := range columns {
		index[name] = i
	}
	e.slots = e.slots[:0]
	for _, name := range e.fields {
		slot, known := index[name]
		if !known && len(e.Columns) > 0 {
			missed := func(column string) bool { return strings.EqualFold(column, name) && !slices.Contains(e.fields, column) }
			if slot = slices.IndexFunc(columns, missed); slot >= 0 {
				return fmt.Errorf("`columns` has %q, but the field is %q; the letter case must match", columns[slot], name)
			}
		} else if !known {
			slot, index[name], columns = len(columns), len(columns), append(columns, name)
		}
		e.slots = append(e.slots, slot)
	}
	e.header, e.cells = e.names(columns), make([][]byte, len(columns))
	return nil
}

// endRow finishes the row that starts at dst[start], and has a separator after
// each cell. If they are all empty, quotes keep readers from skipping it.
func endRow(dst []byte, start, cells int) []byte {
	if len(dst)-start == cells {
		dst = slices.Insert(dst, start, '"', '"')
	}
	return dst[:len(dst)-1]
}

// appendValue appends the cell for valid JSON, which may be typed, or for nil.
func (e *Encoder) appendValue(dst, token []byte) []byte {
	switch _, value := record.CutTag(token); {
	case value == nil, value[0] == 'n', string(value) == `""`:
		return dst
	case value[0] == '{', value[0] == '[':
		e.text, _ = expression.AppendJSON(e.text[:0], record.JSONValue(value))
		return e.appendText(dst, e.text)
	case value[0] != '"':
		return append(dst, value...)
	case bytes.IndexByte(value, '\\') < 0:
		return e.appendText(dst, value[1:len(value)-1])
	default:
		e.text, _ = jsontext.AppendUnquote(e.text[:0], value)
		return e.appendText(dst, e.text)
	}
}

// appendText quotes a cell that contains any of the usual separators, so that it is
// good in every dialect, and a header shows only its own.
func (s *Style) appendText(dst, text []byte) []byte {
	if !s.KeepFormulas {
		text = asText(text)
	}
	plain := len(text) > 0 && text[0] != ' '
	for _, c := range text {
		plain = plain && !needsQuotes[c] && c != s.Separator
	}
	if plain {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for part := range bytes.SplitAfterSeq(text, []byte(`"`)) {
		dst = append(append(dst, part...), '"') // the second of a pair, or the closing one
	}
	return dst
}

var (
	needsQuotes = [256]bool{'"': true, '\n': true, '\r': true, '\t': true, ',': true, ';': true, '|': true}
	// signedData matches text that starts with a sign, but can neither call a function nor refer to a cell.
	signedData = regexp.MustCompile(`^(` + strings.Join([]string{
		`[-+][0-9.,]+([eE][-+]?[0-9]+)?`,        // a number
		`[-+]Infinity`,                          // a non-finite float
		`-([0-9.]+(h|m|s|ms|us|µs|ns))+`,        // a duration
		`[-+][0-9]+(:[0-9]{2}){1,2}(\.[0-9]+)?`, // an offset or an interval
		`\+[0-9][0-9 ()./-]{5,}[0-9]`,           // a phone number
		`-+`,                                    // a placeholder
	}, "|") + `)$`)
)

// asText puts an apostrophe before text that a spreadsheet would run as a formula.
func asText(text []byte) []byte {
	for _, c := range text {
		switch {
		case c == ' ', c == '\t', c == '\r', c == '\n':
		case c == '=', c == '@', (c == '+' || c == '-') && !signedData.Match(text):
			return append([]byte("'"), text...)
		default:
			return text
		}
	}
	return text
}
