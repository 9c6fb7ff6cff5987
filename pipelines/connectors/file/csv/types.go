package csv

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
	"github.com/pipectl/pipectl/schema"
)

// A Type is what a column's cells are converted to. It is empty if none is declared.
type Type string

// The types of a column.
const (
	Text    Type = "text"
	Number  Type = "number"
	Integer Type = "integer"
	Boolean Type = "boolean"
	Time    Type = "time"
)

var typeNames = []string{string(Text), string(Number), string(Integer), string(Boolean), string(Time)}

// typeSynonyms contains what other systems call the types.
var typeSynonyms = map[string]Type{
	"string": Text, "str": Text, "float": Number, "double": Number, "decimal": Number, "numeric": Number,
	"int": Integer, "long": Integer, "bool": Boolean, "date": Time, "datetime": Time, "timestamp": Time,
}

// UnmarshalNode takes a type's name.
func (t *Type) UnmarshalNode(n *schema.Node) error {
	if !slices.Contains(typeNames, n.Text) {
		name := n.Text
		if synonym, ok := typeSynonyms[strings.ToLower(name)]; ok {
			name = string(synonym)
		}
		return n.Errorf("expected a column type: one of %s%s", strings.Join(typeNames, ", "), schema.Suggest(name, typeNames))
	}
	*t = Type(n.Text)
	return nil
}

// Describe presents a Type in the reference.
func (*Type) Describe() schema.Description {
	return schema.Description{
		Name:       "type (" + strings.Join(typeNames, ", ") + ")",
		JSONSchema: map[string]any{"type": "string", "enum": typeNames},
	}
}

// SetTypes declares the types of columns. A name may differ from its column's in letter case.
func (h *Header) SetTypes(types map[string]Type) error {
	for _, name := range slices.Sorted(maps.Keys(types)) {
		column, err := h.findColumn(name)
		if err != nil {
			return err
		}
		if h.types[column] != "" {
			return fmt.Errorf("`types` names the column %q twice, in different letter cases", h.Names[column])
		}
		h.types[column] = types[name]
	}
	return nil
}

func (h *Header) findColumn(name string) (int, error) {
	if column := slices.Index(h.Names, name); column >= 0 {
		return column, nil
	}
	matches := func(column string) bool { return strings.EqualFold(column, name) }
	switch column := slices.IndexFunc(h.Names, matches); {
	case column < 0:
		return 0, fmt.Errorf("`types` names %q, but the table has no such column%s", name, schema.Suggest(name, h.Names))
	case slices.ContainsFunc(h.Names[column+1:], matches):
		return 0, fmt.Errorf("`types` names %q, which matches several columns in another letter case; spell it as one of them", name)
	default:
		return column, nil
	}
}

// ConvertRow returns the typed JSON of a row that is given by its cells. It may lack columns of types.
func (o Options) ConvertRow(cells []string, types map[string]Type) ([]byte, error) {
	h, err := o.Header(nil)
	if err != nil {
		return nil, err
	}
	for name, t := range types {
		if column, err := h.findColumn(name); err == nil {
			h.types[column] = t
		}
	}
	row := Row{width: len(cells)}
	for _, cell := range cells {
		row.cells = append(row.cells, []byte(cell))
	}
	return h.AppendJSON(nil, &row, math.MaxInt)
}

// appendConverted appends the JSON for a cell of any declared type but Text.
func (h *Header) appendConverted(dst, cell []byte, t Type) ([]byte, error) {
	switch cell = bytes.TrimFunc(cell, isInvisible); {
	case len(cell) == 0:
		return append(dst, "null"...), nil
	case t == Boolean:
		return appendBoolean(dst, cell)
	case t == Time:
		return appendTime(dst, cell)
	default:
		return h.numbers.appendNumber(dst, cell, t == Integer)
	}
}

var (
	booleans = map[string]bool{
		"true": true, "t": true, "yes": true, "y": true, "on": true, "1": true,
		"false": false, "f": false, "no": false, "n": false, "off": false, "0": false,
	}
	errNotBoolean = errors.New("the cell is not a boolean: expected true or false, yes or no, t or f, y or n, on or off, or 1 or 0; " +
		"for other words, declare the column as text and compare it")
)

func appendBoolean(dst, cell []byte) ([]byte, error) {
	value, ok := booleans[string(cell)]
	if !ok {
		if value, ok = booleans[string(bytes.ToLower(cell))]; !ok {
			return dst, errNotBoolean
		}
	}
	return strconv.AppendBool(dst, value), nil
}

var (
	localDate    = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d\d`)
	errLocalDate = errors.New("the cell's date may start with the day or with the month; " +
		`declare the column as text, and convert it with parse_time(text, "%d/%m/%Y") or parse_time(text, "%m/%d/%Y")`)
	serialDate    = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
	errSerialDate = errors.New("the cell is a number that may be a spreadsheet's count of days; format the column as YYYY-MM-DD before the export")
	errYearRange  = errors.New("the cell's time is outside the years 0 to 9999 in UTC")
)

func appendTime(dst, cell []byte) ([]byte, error) {
	t, err := timestamp.Parse(string(cell))
	switch t = t.UTC(); {
	case err != nil && localDate.Match(cell):
		return dst, errLocalDate
	case err != nil && serialDate.Match(cell):
		return dst, errSerialDate
	case err != nil:
		return dst, fmt.Errorf("%w; to convert it in a step, declare the column as text", err)
	case t.Year() < 0 || t.Year() > 9999:
		return dst, errYearRange
	}
	dst = append(record.AppendTag(dst, record.Time), '"')
	return append(t.AppendFormat(dst, time.RFC3339Nano), '"'), nil
}
