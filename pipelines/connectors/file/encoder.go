package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	null = []byte("null")

	errJSONInMarkup = errors.New("the value is JSON, which does not match the path's extension; make text of it with a map step, or end the path with .jsonl")
)

// writeOptions are those that both sinks have. They are all for tables.
type writeOptions struct {
	Columns      []string  `yaml:"columns" doc:"The fields to write as a table's columns, in order; others are omitted. If unset, they are those of the header that the file has, or else of the first record, and a record with any other field stops the pipeline."`
	Separator    separator `yaml:"separator" doc:"The delimiter between a table's cells. Defaults to a comma, or a tab for tsv."`
	KeepFormulas bool      `yaml:"keep_formulas" default:"false" doc:"Omit the apostrophe that keeps a spreadsheet from running a cell's text as a formula. Only for tables that programs read."`
	BOM          bool      `yaml:"bom" default:"false" doc:"Start a table with a byte-order mark, without which Excel does not take it for UTF-8."`
}

// A style defines how a sink encodes records as lines.
type style struct {
	// format is empty to write each value as what it is: text or JSON.
	format   fileFormat
	envelope bool
	// rejectsJSON is set if the extension indicates a text format such as XML, which a JSON object or list is not.
	rejectsJSON bool
	// table is nil unless the format is one.
	table *csv.Style
	bom   bool
}

func newStyle(b *pipelines.Builder, f fileFormat, o writeOptions) (style, error) {
	s := style{format: f, envelope: b.DeadLetter, bom: o.BOM}
	switch {
	case !f.isTable():
		return s, rejectOptions(b.Node, "columns", "separator", "keep_formulas", "bom")
	case b.DeadLetter:
		return s, b.Node.Errorf("dead letters are JSON objects, which a table cannot represent without loss; write them to a .jsonl file")
	case len(slices.Compact(slices.Sorted(slices.Values(o.Columns)))) < len(o.Columns):
		return s, b.Node.Get("columns").Errorf("a name is listed twice")
	case f == formatTSV:
		o.Separator = cmp.Or(o.Separator, '\t')
	}
	s.table = &csv.Style{Separator: byte(cmp.Or(o.Separator, ',')), Columns: o.Columns, KeepFormulas: o.KeepFormulas}
	return s, nil
}

// encoder returns one worker's function that replaces a record's value with its line, without the line ending.
func (s style) encoder(scope *expression.Scope) pipelines.Apply {
	switch {
	case s.envelope:
		return func(r *record.Record) error {
			r.Key, r.Value = r.Key.WithoutTypes(&scope.Arena), r.Value.WithoutTypes(&scope.Arena)
			r.Value = record.Value{Data: appendEnvelope(nil, r), Format: record.Text}
			return nil
		}
	case s.table != nil:
		return s.rowEncoder(&scope.Arena)
	}
	asJSON, asText := format.JSON.Encoder(&scope.Arena), format.Text.Encoder(&scope.Arena)
	return func(r *record.Record) error {
		isCompact := r.Value.Format == record.TypedJSON
		value, err := r.Value.Plain(&scope.Arena)
		var line []byte
		switch {
		case err != nil:
		case value.IsNil():
			line = null
		case s.rejectsJSON && value.Format == record.JSON && bytes.IndexAny(bytes.TrimLeft(value.Data, blanks), "{[") == 0:
			err = errJSONInMarkup
		case s.format != formatText && value.Format == record.JSON && (isCompact || scope.Wrote(value)):
			line = value.Data
		case s.format.isJSON(), s.format == "" && value.Format == record.JSON:
			line, err = asJSON(value)
		default:
			line, err = asText(value)
		}
		if err == nil {
			r.Value = record.Value{Data: line, Format: record.Text}
		}
		return err
	}
}

// rowEncoder also replaces the key with the names of the row's cells.
func (s style) rowEncoder(arena *record.Arena) pipelines.Apply {
	encoder := csv.Encoder{Style: s.table}
	return func(r *record.Record) error {
		value, err := r.Value.Decoded(arena)
		if err != nil {
			return err
		}
		names, row, err := encoder.Encode(value)
		if err == nil {
			r.Key, r.Value = record.Value{Data: names, Format: record.Text}, record.Value{Data: arena.Copy(row), Format: record.Text}
		}
		return err
	}
}

// header returns the first line of a new table that starts with these encoded
// records. It is nil if the columns are not known yet, or there is no table.
func (s style) header(records []record.Record) []byte {
	var names []byte
	if len(records) > 0 && s.table != nil {
		names = records[0].Key.Data
	} else if s.table != nil {
		names = s.table.Names()
	}
	if names == nil {
		return nil
	}
	return s.prependBOM(slices.Concat(names, []byte("\n")))
}

// repeatHeader returns the first line of a new table with that layout, which may be nil.
func (s style) repeatHeader(layout *csv.Layout) []byte {
	if layout == nil {
		return nil
	}
	return s.prependBOM(layout.HeaderLine())
}

func (s style) prependBOM(line []byte) []byte {
	if s.bom {
		return append([]byte(csv.BOM), line...)
	}
	return line
}

// appendLines appends the lines of encoded records. The layout is nil unless they are rows.
func appendLines(dst []byte, layout *csv.Layout, records []record.Record) (_ []byte, err error) {
	for i := range records {
		r := &records[i]
		if layout == nil {
			dst = append(append(dst, r.Value.Data...), '\n')
		} else if dst, err = layout.Append(dst, r.Key.Data, r.Value.Data); err != nil {
			return dst, fmt.Errorf("the record at %s does not fit: %w", r.Location(), err)
		}
	}
	return dst, nil
}
