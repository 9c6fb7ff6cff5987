package sql

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A cell is a value that its column can store. The zero cell is NULL.
type cell struct {
	kind cellKind
	// bits is an integer, those of a float, or beside a timestamp's text its Unix microseconds.
	bits int64
	data []byte
	// boxed is set for a dialect that boxes.
	boxed any
}

type cellKind uint8

const (
	nullCell cellKind = iota
	intCell
	floatCell
	textCell
	bytesCell
)

func newIntCell(n int64) cell      { return cell{kind: intCell, bits: n} }
func newFloatCell(f float64) cell  { return cell{kind: floatCell, bits: int64(math.Float64bits(f))} }
func newTextCell(text []byte) cell { return cell{kind: textCell, data: text} }

func (c *cell) float() float64 { return math.Float64frombits(uint64(c.bits)) }

// A typeFamily is the types that take the same values.
type typeFamily uint8

const (
	// textFamily takes any value, as its text.
	textFamily typeFamily = iota
	// literalFamily has the types that the server parses from text, such as UUID.
	literalFamily
	bitStringFamily
	binaryFamily
	jsonFamily
	booleanFamily
	integerFamily
	decimalFamily
	floatFamily
	timestampFamily
	dateFamily
	// clockFamily is a time of day, and zonedClockFamily one with an offset.
	clockFamily
	zonedClockFamily
	intervalFamily
	arrayFamily
	// untypedFamily is a column of SQLite that keeps whatever it is given.
	untypedFamily
)

// anyScale is the scale of a decimal that keeps all its places.
const anyScale = math.MaxInt

// A columnType is the information about a column that conversion needs.
type columnType struct {
	family     typeFamily
	rejectsNil bool

	// length is the most characters of text, or the exact size of binary data; maxBytes
	// is the most bytes of text. Zero is no limit.
	length, maxBytes int
	padding          padding
	// choices has those of an ENUM or SET of MySQL.
	choices []string
	isSet   bool
	// isCollated is set for text of MySQL, whose default collations ignore case and accents.
	isCollated bool

	// scale is the decimal places of a decimal, or of a float that hasScale.
	scale    int
	hasScale bool
	// least and most bound an integer, unless both are zero and the server does.
	least, most int64
	// single is set for a float of 32 bits.
	single bool
	// allowsInfinity and allowsNaN are for numbers.
	allowsInfinity, allowsNaN bool
	// numeric is set when SQLite stores what looks like a number in 64 bits.
	numeric bool

	// resolution is the smallest unit of a time or an interval. It is zero for months and years.
	resolution               time.Duration
	minDuration, maxDuration time.Duration
	// timeLayout is how the server reads a timestamp.
	timeLayout string

	// The rest is for PostgreSQL. cast follows the column's parameter.
	packing binaryEncoding
	cast    string
	// item is the type of an array's items.
	item *columnType
}

var (
	errNotBoolean = errors.New("expected true or false")
	errNotLiteral = errors.New("expected text in the syntax of the column's type")
)

// convert sets the zero cell c to d, which is not nil, as the column must be
// given it. Its errors hold nothing of d.
//
// The usual values are set in place: copying cells would take a third of a row's time.
func (t *columnType) convert(c *cell, d *expression.Datum, arena *record.Arena) (err error) {
	switch {
	case d.Kind == expression.Text && t.family == textFamily:
		c.kind, c.data = textCell, d.Data
		return t.checkText(d.Data)
	case d.Kind == expression.Int && (t.family == integerFamily || t.family == booleanFamily || t.family == untypedFamily):
		c.kind, c.bits = intCell, d.Int
	default:
		*c, err = t.convertByFamily(d, arena)
	}
	if err == nil && t.most > 0 && (c.kind != intCell || c.bits < t.least || c.bits > t.most) {
		return errOutOfRange
	}
	return err
}

func (t *columnType) convertByFamily(d *expression.Datum, arena *record.Arena) (cell, error) {
	switch t.family {
	case integerFamily, decimalFamily, floatFamily:
		return t.convertNumeric(d)
	case timestampFamily, dateFamily:
		return t.convertTime(d, arena)
	case clockFamily, intervalFamily:
		return t.convertDuration(d)
	case zonedClockFamily:
		return t.convertZonedClock(d)
	case binaryFamily:
		return t.convertBinary(d)
	case booleanFamily:
		return convertBoolean(d)
	case jsonFamily:
		return t.convertJSON(d)
	case arrayFamily:
		return t.convertArray(*d, arena)
	case untypedFamily:
		return t.convertUntyped(d)
	}
	text := getText(d)
	switch {
	case t.family == bitStringFamily && (d.Kind != expression.Text || len(bytes.Trim(text, "01")) > 0):
		return cell{}, errNotBits
	case t.family == literalFamily && d.Kind != expression.Text: // 10 would be a network, and [1,2] a range
		return cell{}, errNotLiteral
	}
	return newTextCell(text), t.checkText(text)
}

// getText returns d as string() writes it.
func getText(d *expression.Datum) []byte {
	if d.Data != nil {
		return d.Data
	}
	return d.AppendText(nil)
}

func (t *columnType) convertBinary(d *expression.Datum) (c cell, err error) {
	c = cell{kind: bytesCell, data: getText(d)}
	if d.Kind == expression.Bytes {
		c.data, err = base64.StdEncoding.AppendDecode(nil, d.Data)
	}
	if err == nil && t.length > 0 && len(c.data) != t.length {
		err = fmt.Errorf("the column stores exactly %d bytes, and would pad a shorter value; use VARBINARY", t.length)
	}
	return c, err
}

func (t *columnType) convertJSON(d *expression.Datum) (cell, error) {
	if d.Kind == expression.Other {
		return newTextCell(d.Data), t.checkText(d.Data)
	}
	if err := checkNotBinary(d.Data); err != nil {
		return cell{}, err
	}
	text, err := d.AppendJSON(nil)
	if err != nil {
		return cell{}, err
	}
	return newTextCell(text), t.checkText(text)
}

func convertBoolean(d *expression.Datum) (cell, error) {
	if d.Kind == expression.Bytes { // whose base64 may spell anything
		return cell{}, errNotBoolean
	}
	text := string(getText(d))
	switch text {
	case "true":
		return newIntCell(1), nil
	case "false":
		return newIntCell(0), nil
	}
	// MySQL's BOOLEAN is a small integer, and is used as one too.
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return newIntCell(n), nil
	}
	return cell{}, errNotBoolean
}

func (t *columnType) convertUntyped(d *expression.Datum) (cell, error) {
	text := getText(d)
	switch {
	case d.Kind == expression.Float:
		return t.convertNumeric(d)
	case d.Kind == expression.Decimal && d.IsExactFloat():
		return newFloatCell(d.ToFloat()), nil
	case d.Kind == expression.Bytes || checkNotBinary(text) != nil:
		return t.convertBinary(d)
	case d.Kind == expression.Other:
		if c, err := convertBoolean(d); err == nil {
			return c, nil
		}
	}
	return newTextCell(text), t.checkText(text)
}
