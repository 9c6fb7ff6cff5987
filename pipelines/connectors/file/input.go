package file

import (
	"io"

	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// readOptions are those that both sources have.
type readOptions struct {
	Encoding  charset   `yaml:"encoding" doc:"Such as windows-1252, utf-16le or shift_jis. Defaults to UTF-8, or what a byte-order mark says, and a line that is not valid is a record error. none lets lines of text hold any bytes."`
	SkipRows  *int      `yaml:"skip_rows" min:"0" doc:"How many lines to skip at the top, such as a title above a table's header."`
	Separator separator `yaml:"separator" doc:"The delimiter between a table's cells. If unset, the first row shows whether it is a tab, a comma, a semicolon or a bar."`
	Columns   []string  `yaml:"columns" doc:"The names of the columns, for a table with no header. To replace a header, skip it with skip_rows."`
	Quotes    *bool     `yaml:"quotes" doc:"false makes a double quote an ordinary character, as it is in some TSV."`

	Types            map[string]csv.Type `yaml:"types" doc:"The types of a table's columns, by name. Other columns are text. An empty cell is nil, unless its type is text, and a cell that does not fit is a record error."`
	DecimalSeparator string              `yaml:"decimal_separator" doc:"A point or a comma, for the number and integer columns of types; the other may then separate thousands. Defaults to a point, and a cell such as 1,234 is a record error."`
}

func rejectTableOptions(config *schema.Node) error {
	return rejectOptions(config, "separator", "columns", "quotes", "types", "decimal_separator")
}

// validate finds the errors in the options that need no look at the input.
func (o *readOptions) validate(config *schema.Node) error {
	switch at := config.Get("decimal_separator"); {
	case !config.Has("decimal_separator"):
	case o.DecimalSeparator != "." && o.DecimalSeparator != ",":
		return at.Errorf(`decimal_separator must be "." or ","`)
	case len(o.Types) == 0:
		return at.Errorf("decimal_separator applies only to the columns that `types` declares as number or integer")
	}
	// Errors in columns are reported with the input.
	if header, _ := (csv.Options{Columns: o.Columns}).Header(nil); len(o.Columns) > 0 {
		if err := header.SetTypes(o.Types); err != nil {
			return config.Get("types").Errorf("%w", err)
		}
	}
	return nil
}

func (o *readOptions) getDecimalSeparator() byte {
	if o.DecimalSeparator == "" {
		return 0
	}
	return o.DecimalSeparator[0]
}

// An input is one file, or the standard input.
type input struct {
	readOptions
	name string
	// rank is the input's index in its source.
	rank   int32
	format fileFormat
	// byExtension is set when the format is only what the name suggests.
	byExtension bool
	// stream is set for a pipe or a terminal, which may block for ever.
	stream bool
	open   func() (io.ReadCloser, error)
	fields readFields
}

// markInvalid wraps undecodable input in a value that keeps its bytes for a dead letter, and
// returns the cause to whatever reads it.
func (in *input) markInvalid(data []byte, cause error) record.Value {
	fail := func(*record.Arena, []byte) (record.Value, error) { return record.Value{}, in.Encoding.explain(cause) }
	return record.Value{Data: data, Format: &record.Format{Name: string(in.format), Decode: fail}}
}

// Check fails the records whose values are invalid, even if no step reads them.
func (*readOptions) Check(r *record.Record) error {
	_, err := r.Value.Decoded(nil)
	return err
}
