package expression

import (
	"iter"
	"math"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/record"
)

// DatumKind selects the fields of a [Datum] that are set.
type DatumKind uint8

// The kinds of datum.
const (
	Nil DatumKind = iota
	Int
	// Decimal is any other number that was written in digits, also an integer beyond 64 bits.
	Decimal
	// Float may be infinite or NaN.
	Float
	// Time covers the years 1678 to 2261. Any other time is Text of the Type Time.
	Time
	// Duration covers 292 years. A longer one is Text of the Type Duration.
	Duration
	Bytes
	Text
	// Other is a boolean, a list or an object.
	Other
)

// A Datum is a result in the form that an aggregate or a typed sink computes with.
type Datum struct {
	Kind DatumKind
	// Type is that of Data, where that is a string.
	Type record.Type
	// isLong is set for a Decimal that only Data holds. Any other is Int / 10^scale.
	isLong bool
	scale  uint8
	// Int is Unix nanoseconds for a Time, and nanoseconds for a Duration.
	Int   int64
	Float float64
	// Data is the text for Text, base64 for Bytes, and plain JSON for Other. For the other kinds it
	// is the original literal, unless they were computed. The caller may keep it.
	Data []byte
	// typedJSON is the Data of an Other with its tags, if it has any.
	typedJSON string
}

// Datum evaluates the expression for an aggregate or a sink.
func (e *Evaluator) Datum(r *record.Record) (Datum, error) {
	if e.passesText(r) {
		return Datum{Kind: Text, Data: r.Value.Data}, nil
	}
	e.begin()
	o, err := e.evaluate(r)
	if err != nil {
		return Datum{}, err
	}
	if o.isContainer() {
		return datumOfContainer(e.scope.keep(o), &e.scope.Arena), nil
	}
	if o.borrowed {
		o.text = stringOf(e.scope.keep(o).Data)
	}
	return datumOf(o), nil
}

func datumOfContainer(v record.Value, arena *record.Arena) Datum {
	if v.Format != record.TypedJSON {
		return Datum{Kind: Other, Data: v.Data}
	}
	return Datum{Kind: Other, Data: v.WithoutTypes(arena).Data, typedJSON: stringOf(v.Data)}
}

// DatumOf returns the datum of a valid value that is nil, text or compact JSON.
func DatumOf(v record.Value) Datum {
	switch {
	case v.IsNil():
		return Datum{}
	case v.IsText():
		return datumOf(typedOperand(v.Format.Type, stringOf(v.Data)))
	}
	o, _ := operandOfJSON(nil, v.Data)
	return datumOf(o)
}

// DatumOfNumeral parses digits as a Decimal, even if it is an integer.
func DatumOfNumeral(digits []byte) Datum {
	d := datumOf(numeralOperand(stringOf(digits)))
	d.Kind = Decimal
	return d
}

func datumOf(o operand) (d Datum) {
	if o.kind == numeralKind {
		d.Data, o = bytesOf(o.text), o.parsed()
	}
	switch o.kind {
	case intKind:
		d.Kind, d.Int = Int, o.bits
	case decimalKind, numeralKind:
		d.Kind, d.Int, d.scale, d.isLong = Decimal, o.bits, o.scale, o.kind == numeralKind
	case floatKind:
		d.Kind, d.Float = Float, o.float()
	case timeKind:
		d.Kind, d.Type, d.Int = Time, record.Time, o.bits
	case textKind:
		if d.Kind, d.Type, d.Data = Text, o.textType, bytesOf(o.text); d.Type != 0 {
			d.parseText(o)
		}
	case boolKind:
		d.Kind, d.Data = Other, bytesOf(strconv.FormatBool(o.isTrue()))
	case rawKind, compactKind:
		if d.Kind, d.Data = Other, bytesOf(o.text); record.HasTags(d.Data) {
			d.typedJSON, d.Data = o.text, record.AppendUntagged(nil, d.Data)
		}
	}
	return d
}

func (d *Datum) parseText(o operand) {
	switch d.Type {
	case record.Bytes:
		d.Kind = Bytes
	case record.NonFinite:
		d.Kind = Float
		d.Float, _ = strconv.ParseFloat(o.text, 64)
	case record.Duration:
		if duration, ok := o.toDuration(); ok {
			d.Kind, d.Int = Duration, int64(duration)
		}
	case record.Time:
		if t, ok := o.toTime(); ok && timeOperand(t).kind == timeKind {
			d.Kind, d.Int = Time, t.UnixNano()
		}
	}
}

// toOperand returns d parsed, without its original literal where that is faster.
func (d *Datum) toOperand() operand {
	switch {
	case d.Kind == Nil:
		return nilOperand
	case d.Kind == Int:
		return intOperand(d.Int)
	case d.isLong:
		return numeralOperand(stringOf(d.Data))
	case d.Kind == Decimal:
		return decimalOperand(decimal.Decimal{Coefficient: d.Int, Scale: d.scale})
	case d.Kind == Float && d.Type == 0:
		return floatOperand(d.Float)
	case d.Kind == Time:
		return operand{kind: timeKind, bits: d.Int}
	case d.Kind == Other:
		return operand{kind: compactKind, text: stringOf(d.Data)}
	default:
		return typedOperand(d.Type, stringOf(d.Data))
	}
}

// IsNumber reports whether d is an Int, a Decimal or a Float.
func (d *Datum) IsNumber() bool { return Int <= d.Kind && d.Kind <= Float }

// ToFloat returns the float nearest to a number.
func (d *Datum) ToFloat() float64 {
	if d.Kind == Float {
		return d.Float
	}
	return d.toOperand().float()
}

// IsFinite reports whether d is a number within the range of floats.
func (d *Datum) IsFinite() bool {
	if d.Kind != Float && !d.isLong {
		return d.IsNumber()
	}
	f := d.ToFloat()
	return !math.IsInf(f, 0) && !math.IsNaN(f)
}

// ToInt returns a number that has no fraction and fits 64 bits.
func (d *Datum) ToInt() (int64, bool) { return d.toOperand().whole() }

// AddTo adds d, for which [Datum.IsFinite] holds, to sum.
func (d *Datum) AddTo(sum *decimal.Sum) {
	if d.Kind != Float && !d.isLong {
		sum.Add(decimal.Decimal{Coefficient: d.Int, Scale: d.scale})
	} else {
		addToSum(sum, d.toOperand())
	}
}

// IsExactFloat reports whether a number is the one that its nearest float prints as.
func (d *Datum) IsExactFloat() bool {
	return d.IsFinite() && compareNumbers(d.toOperand(), floatOperand(d.ToFloat())) == 0
}

// Compare orders two data as the operator < does.
func (d *Datum) Compare(other *Datum) (order int, ordered bool) {
	return compareScalars(d.toOperand(), other.toOperand())
}

// AppendText appends d as string() writes it.
func (d Datum) AppendText(dst []byte) []byte {
	if d.Data != nil {
		return append(dst, d.Data...)
	}
	return d.toOperand().appendText(dst)
}

// AppendJSON appends d as plain, compact JSON.
func (d Datum) AppendJSON(dst []byte) ([]byte, error) {
	switch {
	case d.Kind == Text || d.Type != 0 || d.Kind == Time:
		if d.Data == nil {
			d.Data = d.AppendText(nil)
		}
		return appendQuoted(dst, stringOf(d.Data))
	case d.Kind == Float && d.Data == nil:
		return AppendFloat(dst, d.Float)
	default:
		return d.AppendText(dst), nil
	}
}

// IsList reports whether d is a list.
func (d Datum) IsList() bool { return d.Kind == Other && d.Data[0] == '[' }

// Items yields the items of a list, with their types.
func (d Datum) Items() iter.Seq[Datum] {
	list := d.Data
	if d.typedJSON != "" {
		list = bytesOf(d.typedJSON)
	}
	return func(yield func(Datum) bool) {
		for item := range Items(list) {
			if !yield(DatumOf(record.Value{Data: item, Format: record.TypedJSON})) {
				return
			}
		}
	}
}
