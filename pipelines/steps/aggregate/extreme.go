package aggregate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"math"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// The kinds of value in a stored min or max. In a mixture that has no other order,
// they also sort in this one.
const (
	storedNil = iota
	storedInteger
	// storedFloat is followed by the exact digits, unless it was computed as a float.
	storedFloat
	storedTime
	storedText
	storedTypedText
)

// An extremeAccumulator is min or max.
type extremeAccumulator struct {
	rowStates[expression.Datum]
	binding
	// sign is that of a comparison which replaces the state.
	sign   int
	datum  expression.Datum
	digits []byte
}

func newMin(b binding) accumulator { return &extremeAccumulator{binding: b, sign: -1} }
func newMax(b binding) accumulator { return &extremeAccumulator{binding: b, sign: 1} }

func (c *extremeAccumulator) evaluate(r *record.Record) (_ int, err error) {
	c.datum, err = c.args[0].Datum(r)
	switch {
	case err != nil:
	case c.datum.Kind == expression.Other:
		err = errors.New("the argument is not a number, a time, a duration, text or bytes")
	case c.datum.Type == record.NumericCell:
		err = expression.ErrUntypedCell
	case math.IsNaN(c.datum.Float):
		err = expression.ErrNaN
	case c.datum.Kind == expression.Text && c.mapped:
		err = checkEmbeddable(record.Value{Data: c.datum.Data, Format: record.Text})
	}
	return len(c.datum.Data), err
}

func (c *extremeAccumulator) add(row int, _ *record.Record) int {
	return c.mergeCandidate(row, &c.datum)
}

func (c *extremeAccumulator) mergeCandidate(row int, d *expression.Datum) int {
	best := &c.rows[row]
	if d.Kind == expression.Nil || best.Kind != expression.Nil && compareData(d, best) != c.sign {
		return 0
	}
	buffer := best.Data
	*best = *d
	if d.Data != nil {
		best.Data = copyInto(buffer, d.Data)
	}
	return len(d.Data) - len(buffer)
}

// compareData orders all data, so that the result does not depend on the order
// in which partial states meet.
func compareData(a, b *expression.Datum) int {
	order, ordered := a.Compare(b)
	if !ordered {
		// An infinity is stored as typed text, but sorts among the numbers.
		order = cmp.Compare(getMixtureRank(a), getMixtureRank(b))
	}
	if order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(getStoredKind(a), getStoredKind(b)), bytes.Compare(a.Data, b.Data))
}

func getMixtureRank(d *expression.Datum) byte {
	if d.IsNumber() {
		return storedInteger
	}
	return getStoredKind(d)
}

func getStoredKind(d *expression.Datum) byte {
	switch {
	case d.Kind == expression.Nil:
		return storedNil
	case d.Kind == expression.Int:
		return storedInteger
	case d.Kind == expression.Time:
		return storedTime
	case d.Type != 0:
		return storedTypedText
	case d.IsNumber():
		return storedFloat
	default:
		return storedText
	}
}

func (c *extremeAccumulator) encode(dst []byte, row int) []byte {
	d := &c.rows[row]
	kind, data := getStoredKind(d), d.Data
	switch dst = append(dst, kind); kind {
	case storedFloat:
		if dst = wire.AppendFloat(dst, d.ToFloat()); data == nil && d.Kind == expression.Decimal {
			c.digits = d.AppendText(c.digits[:0])
			data = c.digits
		}
	case storedTypedText:
		dst = binary.AppendVarint(dst, int64(d.Type))
	default:
		dst = binary.AppendVarint(dst, d.Int)
	}
	return wire.AppendBytes(dst, data)
}

func (c *extremeAccumulator) merge(row int, src *wire.Reader) {
	var d expression.Datum
	switch src.Uint() {
	case storedNil:
		src.Int()
		src.Bytes()
	case storedInteger:
		d = expression.Datum{Kind: expression.Int, Int: src.Int(), Data: src.Bytes()}
	case storedFloat:
		if d = (expression.Datum{Kind: expression.Float, Float: src.Float(), Data: src.Bytes()}); len(d.Data) > 0 {
			d = expression.DatumOfNumeral(d.Data)
		}
	case storedTime:
		d = expression.Datum{Kind: expression.Time, Type: record.Time, Int: src.Int(), Data: src.Bytes()}
	case storedText, storedTypedText:
		if format := record.Type(src.Int()).Format(); format != nil {
			d = expression.DatumOf(record.Value{Data: src.Bytes(), Format: format})
		}
	default:
		src.Fail()
	}
	c.mergeCandidate(row, &d)
}

func (c *extremeAccumulator) getResult(scratch []byte, row int) (record.Value, error) {
	d := &c.rows[row]
	if d.Kind == expression.Text || d.Type != 0 {
		return record.Value{Data: d.AppendText(scratch), Format: d.Type.Format()}, nil
	}
	data, err := d.AppendJSON(scratch)
	return newJSONValue(data), err
}
