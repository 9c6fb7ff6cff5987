package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
)

// scanTable converts each row to a JSON object. A row that does not match the header is
// a record error, and scanning continues.
func (s *scanner) scanTable() error {
	header, err := s.readHeader()
	if header == nil || err != nil {
		return err
	}
	var row csv.Row
	var object []byte
	for {
		size, err := s.peekRow(header.Dialect, &row)
		if size == 0 {
			return err
		}
		if !header.IsBlank(&row) {
			object, err = header.AppendJSON(object[:0], &row, pipelines.MaxRecordSize)
			switch {
			case len(object) > pipelines.MaxRecordSize:
				return errTooLarge
			case err != nil:
				s.add(s.in.markInvalid(row.Text, err), s.line)
			case len(object) > chunkSize: // not worth a copy, or keeping
				s.add(record.JSONValue(object), s.line)
				object = nil
			default:
				s.add(record.JSONValue(s.arena.Copy(object)), s.line)
			}
		}
		s.takeRow(size, &row)
	}
}

// readHeader returns nil for an input with no rows.
func (s *scanner) readHeader() (*csv.Header, error) {
	options := csv.Options{
		Separator: byte(s.in.Separator), Tabs: s.in.format == formatTSV,
		Unquoted: s.in.Quotes != nil && !*s.in.Quotes, Columns: s.in.Columns,
		DecimalSeparator: s.in.getDecimalSeparator(),
	}
	var row csv.Row
	for {
		size, err := s.peekRow(csv.Dialect{Separator: ',', Unquoted: true}, &row)
		if size == 0 {
			return nil, err
		}
		hinted := csv.Hinted(row.Text)
		if hinted == 0 && !csv.IsEmptyLine(row.Text) {
			break
		}
		options.Separator = cmp.Or(options.Separator, hinted)
		s.takeRow(size, &row)
	}
	if len(options.Columns) > 0 {
		header, err := options.Header(s.rest)
		if err == nil {
			err = header.SetTypes(s.in.Types)
			_ = s.in.fields.matchCase(header) // names that were given are how a doubt is settled
		}
		return header, err
	}
	if bytes.HasPrefix(row.Text, []byte(`{"`)) && skipValue(row.Text) == nil {
		return nil, errors.New("this is JSON, and not a table; set `format: jsonl`")
	}
	// The first line determines the dialect, and so where the header ends.
	first, _ := options.Header(s.rest)
	if _, err := s.peekRow(first.Dialect, &row); err != nil {
		return nil, err
	}
	if s.in.SkipRows == nil {
		if err := options.FindTitle(s.rest[:min(len(s.rest), headSize)], s.line); err != nil {
			return nil, err
		}
	}
	header, err := options.Header(s.rest)
	if err == nil {
		err = cmp.Or(header.SetTypes(s.in.Types), s.in.fields.matchCase(header))
	}
	if err == nil {
		s.takeRow(header.Cut(&row, s.rest, true), &row)
	}
	return header, err
}

// ConvertRow returns the value that the source makes of a row, for the input of a
// pipeline's tests. names and cells have the same length, which is not 0.
func (o *readOptions) ConvertRow(names, cells []string) record.Value {
	options := csv.Options{Separator: byte(o.Separator), Columns: names, DecimalSeparator: o.getDecimalSeparator()}
	object, err := options.ConvertRow(cells, o.Types)
	if err != nil {
		return (&input{format: formatCSV}).markInvalid([]byte(strings.Join(cells, ",")), err)
	}
	return record.JSONValue(object)
}

// peekRow reads until the next row is whole, and returns its size: 0 at the end.
func (s *scanner) peekRow(d csv.Dialect, row *csv.Row) (size int, err error) {
	for {
		if size = d.Cut(row, s.rest, s.ended()); size > 0 || s.ended() {
			break
		}
		if !s.fill() {
			if open := row.OpenQuote(); open != nil && errors.Is(s.err, errTooLarge) {
				return 0, fmt.Errorf("%w, or %w", errTooLarge, open)
			}
			return 0, s.err
		}
		// Each try starts at the row's beginning, so a long row gets few of them,
		// even if that holds it back on a stream.
		for len(s.rest) > chunkSize && len(s.rest) < cap(s.rest) && s.fill() {
		}
	}
	if row.OpenQuote() != nil {
		return 0, row.OpenQuote()
	}
	if len(row.Text) > pipelines.MaxRecordSize {
		return 0, errTooLarge
	}
	return size, nil
}

func (s *scanner) takeRow(size int, row *csv.Row) {
	s.take(size)
	s.line += int64(row.Lines)
}
