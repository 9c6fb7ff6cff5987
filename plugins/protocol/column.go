package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Append adds a row, which may be nil.
func (c *Column) Append(row []byte) {
	if row == nil {
		c.Lengths = append(c.Lengths, -1)
		return
	}
	c.Data, c.Lengths = append(c.Data, row...), append(c.Lengths, int32(len(row)))
}

// AppendString adds a row that is not nil.
func (c *Column) AppendString(row string) {
	c.Data, c.Lengths = append(c.Data, row...), append(c.Lengths, int32(len(row)))
}

// Clear drops the rows and keeps their memory, unless that of a huge record.
func (c *Column) Clear() {
	if c.Data, c.Lengths = c.Data[:0], c.Lengths[:0]; cap(c.Data) > maxPooledSize {
		c.Data = nil
	}
}

func (c *Column) check(rows int) error {
	if err := checkCount(len(c.GetLengths()), rows); err != nil {
		return err
	}
	size := 0
	for _, n := range c.GetLengths() {
		size += int(max(n, 0))
	}
	if size != len(c.GetData()) {
		return fmt.Errorf("the lengths add up to %d, but there are %d bytes", size, len(c.GetData()))
	}
	return nil
}

func checkCount(got, rows int) error {
	if got != rows {
		return fmt.Errorf("got %d rows, expected %d", got, rows)
	}
	return nil
}

// A BytesCursor reads the rows of a checked column in order, without copying them.
type BytesCursor struct {
	data    []byte
	lengths []int32
}

// A StringCursor is a [BytesCursor] for text.
type StringCursor struct {
	data    string
	lengths []int32
}

// Bytes returns a cursor at the first row.
func (c *Column) Bytes() BytesCursor {
	if c.GetData() == nil {
		return BytesCursor{[]byte{}, c.GetLengths()} // an empty row is not nil
	}
	return BytesCursor{c.Data, c.Lengths}
}

// Strings returns a cursor at the first row. All its strings share one copy of the data.
func (c *Column) Strings() StringCursor { return StringCursor{string(c.GetData()), c.GetLengths()} }

// Next returns the next row. Appending to it leaves its neighbour alone.
func (c *BytesCursor) Next() (row []byte) {
	n := c.lengths[0]
	if c.lengths = c.lengths[1:]; n >= 0 {
		row, c.data = c.data[:n:n], c.data[n:]
	}
	return row
}

// Next returns the next row, which is empty for nil.
func (c *StringCursor) Next() (row string) {
	n := max(c.lengths[0], 0)
	row, c.data, c.lengths = c.data[:n], c.data[n:], c.lengths[1:]
	return row
}

// At returns the name of a row of checked labels.
func (l *Labels) At(row int) string {
	switch {
	case len(l.GetIndexes()) > 0:
		return l.Names[l.Indexes[row]]
	case len(l.GetNames()) > 0:
		return l.Names[0]
	default:
		return ""
	}
}

// recentNames bounds the search for a name. One that is not found is listed again.
const recentNames = 16

// Append adds a name for row, which counts the rows before it.
func (l *Labels) Append(row int, name string) {
	if len(l.Names) == 1 && l.Names[0] == name && len(l.Indexes) == 0 {
		return
	}
	from := max(len(l.Names)-recentNames, 0)
	index := from + slices.Index(l.Names[from:], name)
	if index < from {
		index, l.Names = len(l.Names), append(l.Names, ValidText(name))
	}
	if row > 0 {
		l.Indexes = append(l.Indexes, make([]uint32, row-len(l.Indexes))...)
		l.Indexes = append(l.Indexes, uint32(index))
	}
}

// Clear drops the rows and keeps their memory.
func (l *Labels) Clear() { l.Names, l.Indexes = l.Names[:0], l.Indexes[:0] }

func (l *Labels) check(rows int) error {
	if len(l.GetIndexes()) == 0 {
		return nil
	}
	if int64(slices.Max(l.Indexes)) >= int64(len(l.Names)) {
		return errors.New("an index is out of range for names")
	}
	return checkCount(len(l.Indexes), rows)
}

// ValidText returns text as a string field takes it: in UTF-8.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
