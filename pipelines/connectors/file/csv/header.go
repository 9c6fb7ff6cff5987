package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/record"
)

// ErrNotUTF8 is about a row, or any other line.
var ErrNotUTF8 = errors.New("the text is not UTF-8; set the source's `encoding`, such as windows-1252")

// Options are what is known of a table before it is read.
type Options struct {
	// Separator is 0 if the header is to show it.
	Separator byte
	// Tabs is set for TSV, in which a table of one column may contain commas.
	Tabs     bool
	Unquoted bool
	// Columns, if not empty, replace the header.
	Columns []string
	// DecimalSeparator is that of the columns that are declared as numbers, or 0.
	DecimalSeparator byte
}

// A Header makes JSON objects of the rows below it.
type Header struct {
	Dialect
	// Names has an item for each column.
	Names []string
	// keys contains what comes before each cell in JSON, or nil for a column without a name.
	keys [][]byte
	// text is the header as it was written, if it has several columns.
	text []byte
	// unsure is set when one column gave no hint of the separator.
	unsure bool
	// types has an item for each column.
	types   []Type
	numbers numberFormat
}

// Header reads the first row of data. Even with an error, the result has a dialect.
func (o Options) Header(data []byte) (*Header, error) {
	h := &Header{Dialect: Dialect{Separator: o.Separator, Unquoted: o.Unquoted}}
	var err error
	if h.Separator == 0 {
		h.Separator, err = detectDialect(data, o.Unquoted)
		h.unsure = h.Separator == 0 && !o.Tabs
		h.Separator = cmp.Or(h.Separator, '\t')
	}
	if err != nil {
		return h, err
	}
	h.numbers = numberFormat{decimalSeparator: o.DecimalSeparator, mayUseDecimalComma: h.Separator == ';'}
	var first, row Row
	size := h.Cut(&first, data, true)
	h.KeepsCRLF = string(data[len(first.Text):size]) != "\r\n"
	for _, name := range o.Columns {
		row.cells = append(row.cells, []byte(name))
	}
	if len(o.Columns) == 0 {
		if h.Cut(&row, data, true); row.isPadded() {
			h.Padded = true
			h.Cut(&row, data, true)
		}
	}
	switch {
	case row.err != nil:
		return h, row.err
	case row.width > maxColumns:
		return h, fmt.Errorf("a table cannot have more than %d columns", maxColumns)
	}
	if row.width > 1 {
		h.text = bytes.Clone(row.Text)
	}
	return h, h.name(row.cells)
}

func (h *Header) name(names [][]byte) error {
	columns, before := map[string]int{}, byte('{')
	h.keys, h.Names = make([][]byte, len(names)), make([]string, len(names))
	h.types = make([]Type, len(names))
	for i, name := range names {
		// Data frames write their index as a first column without a name.
		if name = bytes.TrimFunc(name, isInvisible); len(name) == 0 && i > 0 {
			continue
		}
		if twin, ok := columns[string(name)]; ok {
			return fmt.Errorf("columns %d and %d have the same name; `columns` gives the names, and `skip_rows` skips a title or a header", twin+1, i+1)
		}
		key, err := jsontext.AppendQuote([]byte{before}, name)
		if err != nil {
			return ErrNotUTF8
		}
		columns[string(name)], h.keys[i], before = i, append(key, ':'), ','
		h.Names[i] = string(name)
	}
	return nil
}

// Rename gives a column that has a name another.
func (h *Header) Rename(column int, name string) {
	h.Names[column] = name
	h.keys[column] = append(appendString(h.keys[column][:1], []byte(name), math.MaxInt), ':')
}

// isInvisible includes a second byte-order mark, which a file gets that is converted twice.
func isInvisible(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

// check returns an error if a row does not match the header.
func (h *Header) check(row *Row) error {
	if h.unsure && bytes.ContainsAny(row.Text, separators) {
		if separator, _ := detectDialect(row.Text, h.Unquoted); separator != 0 {
			return fmt.Errorf("the header is one cell, but this row contains a %q; set `skip_rows` if there is a title above the header, "+
				"or `format: tsv` if the table has just one column", string(separator))
		}
	}
	switch {
	case row.err != nil:
		return row.err
	case row.width != len(h.keys):
		return fmt.Errorf("the header has %d columns, separated by %q, but this row has %d; "+
			"a cell that contains the separator needs quotes, and a title above the header needs `skip_rows`", len(h.keys), string(h.Separator), row.width)
	}
	for i, key := range h.keys {
		if key == nil && len(bytes.TrimSpace(row.cells[i])) > 0 {
			return fmt.Errorf("column %d contains something, but has no name; `columns` gives the names, and `skip_rows` skips a title or a header", i+1)
		}
	}
	return nil
}

// AppendJSON appends a row as an object, in typed JSON. It stops
// soon after dst has passed limit bytes: escapes can make a row six times as long.
func (h *Header) AppendJSON(dst []byte, row *Row, limit int) (_ []byte, err error) {
	if err := h.check(row); err != nil {
		return dst, err
	}
	if h.text != nil && bytes.Equal(bytes.TrimPrefix(row.Text, []byte(BOM)), h.text) {
		return dst, errors.New("this row repeats the header, as when files are joined; a file source takes them one by one")
	}
	if !utf8.Valid(row.Text) {
		return dst, ErrNotUTF8
	}
	for i, key := range h.keys {
		if key == nil {
			continue
		}
		dst = append(dst, key...)
		switch cell, t := row.cells[i], h.types[i]; {
		case t == "" && isNumeric(cell): // it needs no escapes
			dst = append(append(append(record.AppendTag(dst, record.NumericCell), '"'), cell...), '"')
		case t == "", t == Text:
			dst = appendString(dst, cell, limit)
		default:
			if dst, err = h.appendConverted(dst, cell, t); err != nil {
				return dst, fmt.Errorf("column %q (%s): %w", h.Names[i], t, err)
			}
		}
	}
	return append(dst, '}'), nil
}

// appendString appends valid UTF-8 in quotes.
func appendString(dst, text []byte, limit int) []byte {
	dst = append(dst, '"')
	start := 0
	for i, c := range text {
		if escape := escapes[c]; escape != "" {
			if dst = append(append(dst, text[start:i]...), escape...); len(dst) > limit {
				return dst
			}
			start = i + 1
		}
	}
	return append(append(dst, text[start:]...), '"')
}

// escapes contains the JSON escape sequence of each byte that needs one.
var escapes = func() (all [256]string) {
	for c := range byte(utf8.RuneSelf) {
		if quoted, _ := jsontext.AppendQuote(nil, []byte{c}); len(quoted) > len(`"c"`) {
			all[c] = string(quoted[1 : len(quoted)-1])
		}
	}
	return all
}()
