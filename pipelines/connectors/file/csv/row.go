// Package csv turns the rows of a table into JSON objects, and back. It does no I/O.
//
// It splits rows itself, because encoding/csv cannot bound a row's size, give
// back a bad row's bytes, or end a row at a lone CR.
package csv

import (
	"bytes"
	"errors"
)

// maxColumns is as many as a spreadsheet has.
const maxColumns = 16384

// BOM is the byte-order mark with which spreadsheets start a table.
const BOM = "\uFEFF"

var (
	errOpenQuote = errors.New("a quote is opened and never closed; if quotes are ordinary text in this file, set `quotes: false`")
	errStrayText = errors.New("text follows the closing quote of a cell; write a quote inside quotes as two, " +
		"or set `quotes: false` if quotes are ordinary text in this file")
)

// A Dialect is a way of writing rows.
type Dialect struct {
	Separator byte
	// Unquoted makes a quote an ordinary character.
	Unquoted bool
	// Padded drops the spaces that follow a separator.
	Padded bool
	// KeepsCRLF is set unless CRLF is the table's line ending. In quotes, it is then part of the text.
	KeepsCRLF bool
}

// A Row is the result of [Dialect.Cut], and lasts until it is cut into again.
type Row struct {
	// Text is the row as it was written, without its ending.
	Text []byte
	// Lines is how many lines the row takes up.
	Lines int

	// cells stops at maxColumns, and width does not.
	cells     [][]byte
	width     int
	err       error
	unescaped []byte
}

// Cut reads the first row of data, and returns its size with its ending, which is LF,
// CRLF or CR. The size is 0 if the row may continue beyond data.
func (d Dialect) Cut(row *Row, data []byte, atEnd bool) (size int) {
	*row = Row{Lines: 1, cells: row.cells[:0], unescaped: row.unescaped[:0]}
	i := 0
	for {
		for d.Padded && row.width > 0 && i < len(data) && data[i] == ' ' {
			i++
		}
		var cell []byte
		if i < len(data) && data[i] == '"' && !d.Unquoted {
			var closed int
			cell, closed = row.unquote(data, i, d.KeepsCRLF)
			if i = d.cellEnd(data, closed); i > closed {
				row.err = errStrayText
			}
		} else {
			start := i
			i = d.cellEnd(data, i)
			cell = data[start:i]
		}
		if row.width++; row.width <= maxColumns {
			row.cells = append(row.cells, cell)
		}
		if i == len(data) || data[i] != d.Separator {
			break
		}
		i++
	}
	row.Text = data[:i:i]
	switch rest := data[i:]; {
	case !atEnd && (len(rest) == 0 || string(rest) == "\r"):
		return 0
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return i + 2
	default:
		return min(i+1, len(data))
	}
}

func (d Dialect) cellEnd(data []byte, start int) int {
	separator := d.Separator
	for i, c := range data[start:] {
		if c == separator || c <= '\r' && (c == '\n' || c == '\r') {
			return start + i
		}
	}
	return len(data)
}

// unquote reads the cell whose opening quote is at data[open].
func (row *Row) unquote(data []byte, open int, keepCRLF bool) (cell []byte, end int) {
	doubled := false
	for end = open + 1; ; end++ {
		n := bytes.IndexByte(data[end:], '"')
		if n < 0 {
			row.err = errOpenQuote
			return nil, len(data)
		}
		if end += n + 1; end == len(data) || data[end] != '"' {
			break
		}
		doubled = true
	}
	cell = data[open+1 : end-1]
	row.Lines += bytes.Count(cell, []byte("\n"))
	if !doubled && bytes.IndexByte(cell, '\r') < 0 {
		return cell, end
	}
	start := len(row.unescaped)
	for i := 0; i < len(cell); i++ {
		isCRLF := bytes.HasPrefix(cell[i:], []byte("\r\n"))
		if cell[i] == '"' || isCRLF && !keepCRLF {
			i++
		} else if cell[i] == '\r' && !isCRLF {
			row.Lines++
		}
		row.unescaped = append(row.unescaped, cell[i])
	}
	return row.unescaped[start:], end
}

// IsBlank reports whether a row contains nothing but separators and white space.
func (d Dialect) IsBlank(row *Row) bool {
	for _, c := range row.Text {
		if c != d.Separator && c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// OpenQuote returns an error if the row has taken all the rest of its input
// for one cell. Such a row cannot be skipped.
func (row *Row) OpenQuote() error {
	if errors.Is(row.err, errOpenQuote) {
		return row.err
	}
	return nil
}
