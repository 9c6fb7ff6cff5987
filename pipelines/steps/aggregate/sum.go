package aggregate

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A total is the state of sum, and with count that of avg.
type total struct {
	decimal.Sum
	count uint64
}

// The layouts of a stored sum. Any later number is firstScaledLayout, plus twice
// the scale, plus 1 if floats follow.
const (
	integerLayout = iota
	// format1FloatLayout is read only. Its floats include every number that had a fraction.
	format1FloatLayout
	firstScaledLayout
)

type sumAccumulator struct {
	rowStates[total]
	binding
	average bool
	datum   expression.Datum
}

func newSum(b binding) accumulator     { return &sumAccumulator{binding: b} }
func newAverage(b binding) accumulator { return &sumAccumulator{binding: b, average: true} }

func (c *sumAccumulator) evaluate(r *record.Record) (_ int, err error) {
	c.datum, err = c.args[0].Datum(r)
	switch d := &c.datum; {
	case err != nil || d.Kind == expression.Nil || d.IsFinite():
		return 0, err
	case d.Type == record.NumericCell:
		return 0, errors.New("the argument is a table cell, which is text; convert it with float(), or declare its column in the source's `types`")
	case d.Kind == expression.Text:
		return 0, errors.New("the argument is text, not a number; convert it with int() or float()")
	default:
		return 0, errors.New("the argument is not a finite number")
	}
}

func (c *sumAccumulator) add(row int, _ *record.Record) int {
	if t := &c.rows[row]; c.datum.Kind != expression.Nil {
		c.datum.AddTo(&t.Sum)
		t.count++
	}
	return 0
}

func (c *sumAccumulator) encode(dst []byte, row int) []byte {
	t := &c.rows[row]
	low := int64(t.Low)
	dst = binary.AppendVarint(binary.AppendVarint(dst, low), t.High-low>>63)
	switch layout := firstScaledLayout + 2*t.Scale; {
	case t.Inexact:
		dst = wire.AppendFloat(wire.AppendFloat(append(dst, layout+1), t.Approximation), t.Compensation)
	case t.Scale > 0:
		dst = append(dst, layout)
	default:
		dst = append(dst, integerLayout)
	}
	if c.average {
		dst = binary.AppendUvarint(dst, t.count)
	}
	return dst
}

func (c *sumAccumulator) merge(row int, src *wire.Reader) {
	t, low := &c.rows[row], src.Int()
	stored := decimal.Sum{Low: uint64(low), High: src.Int() + low>>63}
	layout := src.Uint()
	if layout > firstScaledLayout+2*decimal.MaxScale+1 {
		src.Fail()
		return
	}
	stored.Scale = uint8(max(layout, firstScaledLayout)-firstScaledLayout) / 2
	if stored.Inexact = layout%2 == 1; stored.Inexact {
		stored.Approximation, stored.Compensation = src.Float(), src.Float()
	}
	if layout == format1FloatLayout {
		recoverDecimal(&stored)
	}
	t.Merge(stored)
	if c.average {
		t.count += src.Uint()
	}
}

// recoverDecimal makes the floats of a format 1 sum exact again, where they differ
// from a short decimal only by their own rounding error: 0.30000000000000004 becomes 0.3.
func recoverDecimal(s *decimal.Sum) {
	const digitCount, relativeError = 14, 0x1p-51
	f := s.Approximation + s.Compensation
	if d, ok := decimal.FromFloat(f, digitCount); ok && math.Abs(d.Float()-f) <= relativeError*math.Abs(f) {
		s.Inexact, s.Approximation, s.Compensation = false, 0, 0
		for d.Scale > 0 && d.Coefficient%10 == 0 {
			d = decimal.Decimal{Coefficient: d.Coefficient / 10, Scale: d.Scale - 1}
		}
		s.Add(d)
	}
}

func (c *sumAccumulator) getResult(scratch []byte, row int) (_ record.Value, err error) {
	switch t := &c.rows[row]; {
	case c.average && t.count == 0:
		return null, nil
	case c.average:
		scratch, err = expression.AppendFloat(scratch, t.Divide(t.count))
	case t.Inexact:
		scratch, err = expression.AppendFloat(scratch, t.Float())
	default:
		scratch = t.AppendExact(scratch)
	}
	return newJSONValue(scratch), err
}
