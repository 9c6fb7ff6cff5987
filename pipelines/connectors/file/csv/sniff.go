package csv

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// separators are those that a header may show.
const separators = "\t,;|"

// detectDialect returns the separator of the first row of data, or 0 if it is one cell.
// That is a tab if there is one, and else the one that makes the most cells.
func detectDialect(data []byte, unquoted bool) (best byte, err error) {
	var row Row
	widest := 1
	for _, separator := range []byte(separators) {
		Dialect{Separator: separator, Unquoted: unquoted, Padded: true}.Cut(&row, data, true)
		switch {
		case row.width == 1 || row.width < widest || errors.Is(row.err, errStrayText):
		case separator == '\t':
			return separator, nil
		case row.width == widest:
			err = fmt.Errorf("the cells could be separated by %q or by %q; set `separator`", string(best), string(separator))
		default:
			best, widest, err = separator, row.width, nil
		}
	}
	return best, err
}

// isPadded reports whether a space follows every separator of a header.
func (row *Row) isPadded() bool {
	bare := func(cell []byte) bool { return len(cell) > 0 && cell[0] != ' ' }
	return row.width > 1 && len(row.cells[1]) > 0 && !slices.ContainsFunc(row.cells[1:], bare)
}

var hint = regexp.MustCompile(`^"?sep=([[:punct:]\t])"?$`)

// Hinted returns the separator that a line such as "sep=;" names for Excel, or 0.
func Hinted(line []byte) byte {
	if match := hint.FindSubmatch(line); match != nil {
		return match[1][0]
	}
	return 0
}

// IsEmptyLine is [Dialect.IsBlank] for a line whose dialect is not known yet.
func IsEmptyLine(line []byte) bool { return len(bytes.Trim(line, separators+" ")) == 0 }

// How far [Options.FindTitle] looks.
const (
	longestTitle = 10
	sampleRows   = 30
)

// FindTitle returns an error if data, whose first line has the given number,
// seems to start with a title: a later row is a better header for those after it.
func (o Options) FindTitle(data []byte, line int64) error {
	type start struct {
		data []byte
		line int64
	}
	// A header that is rejected fits no row, but still has a dialect.
	first, firstErr := o.Header(data)
	var row Row
	var starts []start
	for len(starts) < sampleRows {
		size := first.Cut(&row, data, true)
		if size == 0 {
			break
		}
		if !IsEmptyLine(row.Text) {
			starts = append(starts, start{data, line})
		}
		data, line = data[size:], line+int64(row.Lines)
	}
	fits := func(h *Header, rows []start) (n int) {
		for _, s := range rows {
			if h.Cut(&row, s.data, true); h.check(&row) == nil {
				n++
			}
		}
		return n
	}
	for i := 1; i < min(len(starts), longestTitle+1); i++ {
		later, err := o.Header(starts[i].data)
		if err != nil || len(later.keys) < 2 || firstErr == nil && fits(first, starts[i:i+1]) > 0 {
			continue
		}
		if n := fits(later, starts[i+1:]); n > 0 && (firstErr != nil || n > fits(first, starts[i+1:])) {
			return fmt.Errorf("this line does not name the %d columns that start on line %d; if that is the header, set `skip_rows: %d`",
				len(later.keys), starts[i].line, starts[i].line-1)
		}
	}
	return nil
}
