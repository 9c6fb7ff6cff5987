package csv

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
)

// A Layout keeps the rows of one table to its header.
type Layout struct {
	style     *Style
	separator byte
	ending    string
	header    []byte
	columns   map[string]int

	// slots contains the column of each of names, which came with the last row.
	names []byte
	slots []int
	cells [][]byte
}

// Layout returns that of the table that starts with data, or nil if there is
// no header in it. A table that was there before keeps its own separator.
func (s *Style) Layout(data []byte) *Layout {
	data = bytes.TrimLeft(bytes.TrimPrefix(data, []byte(BOM)), "\r\n")
	if len(data) == 0 {
		return nil
	}
	var row Row
	d := Dialect{Separator: s.Separator}
	size := d.Cut(&row, data, true)
	if row.width == 1 || row.err != nil {
		other, _ := detectDialect(data, false)
		d.Separator = cmp.Or(other, s.Separator)
		size = d.Cut(&row, data, true)
	}
	l := &Layout{
		style: s, separator: d.Separator, ending: cmp.Or(string(data[len(row.Text):size]), "\n"),
		header: bytes.Clone(row.Text), columns: map[string]int{}, cells: make([][]byte, len(row.cells)),
	}
	for i, name := range row.cells {
		l.columns[columnKey(name)] = i
	}
	return l
}

// HeaderLine returns the table's header with its line ending.
func (l *Layout) HeaderLine() []byte { return slices.Concat(l.header, []byte(l.ending)) }

// EndsRowsWithCR reports whether a lone CR is the table's line ending. l may be nil.
func (l *Layout) EndsRowsWithCR() bool { return l != nil && l.ending == "\r" }

// EndsInsideQuotes reads a whole table, and reports whether its last quote is never closed.
func (l *Layout) EndsInsideQuotes(table io.Reader) bool {
	const maxRowSize = 64 << 20
	var row Row
	var unclosed bool
	rows := bufio.NewScanner(table)
	rows.Buffer(nil, maxRowSize)
	rows.Split(func(data []byte, atEnd bool) (int, []byte, error) {
		size := Dialect{Separator: l.separator}.Cut(&row, data, atEnd)
		if size == 0 {
			return 0, nil, nil
		}
		unclosed = row.OpenQuote() != nil
		return size, data[:size], nil
	})
	for rows.Scan() {
	}
	return unclosed
}

// Convert returns rows, which are whole lines of the table that from describes, as lines of this one.
func (l *Layout) Convert(rows []byte, from *Layout) (converted []byte, err error) {
	if bytes.Equal(l.HeaderLine(), from.HeaderLine()) {
		return rows, nil
	}
	target := *l
	target.style, target.names, target.slots = &Style{Separator: from.separator}, nil, nil
	var row Row
	for len(rows) > 0 && err == nil {
		rows = rows[Dialect{Separator: from.separator}.Cut(&row, rows, true):]
		converted, err = target.Append(converted, from.header, row.Text)
	}
	return converted, err
}

// columnKey is the same for a field's name and for the header's cell that shows it.
func columnKey(name []byte) string { return string(bytes.TrimFunc(asText(name), isInvisible)) }

// Append appends what an [Encoder] has made, as a line of this table.
func (l *Layout) Append(dst, names, row []byte) ([]byte, error) {
	if bytes.Equal(names, l.header) {
		return append(append(dst, row...), l.ending...), nil
	}
	if !bytes.Equal(names, l.names) {
		if err := l.arrange(names); err != nil {
			return dst, err
		}
	}
	clear(l.cells)
	for _, slot := range l.slots {
		l.cells[slot], row = cutWritten(row, l.style.Separator)
	}
	start := len(dst)
	for _, cell := range l.cells {
		dst = append(append(dst, cell...), l.separator)
	}
	return append(endRow(dst, start, len(l.cells)), l.ending...), nil
}

func (l *Layout) arrange(names []byte) error {
	var row Row
	Dialect{Separator: l.style.Separator}.Cut(&row, names, true)
	l.names, l.slots = nil, l.slots[:0]
	for _, name := range row.cells {
		slot, ok := l.columns[columnKey(name)]
		if !ok {
			return fmt.Errorf("the table has no column for the field %.80q; list the fields to write in `columns`", name)
		}
		l.slots = append(l.slots, slot)
	}
	l.names = names
	return nil
}

// cutWritten splits the first cell, with its quotes, off an encoder's row.
func cutWritten(row []byte, separator byte) (cell, rest []byte) {
	quoted := false
	for i, c := range row {
		if c == separator && !quoted {
			return row[:i], row[i+1:]
		}
		quoted = quoted != (c == '"')
	}
	return row, nil
}
