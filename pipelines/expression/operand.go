package expression

import (
	"math"
	"strconv"
	"time"
	"unsafe"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/record"
)

// An operand is a value without the cost of an interface. Fast paths compute with operands, and every result
// is converted to one. Its four words are the most that the compiler keeps in registers.
type operand struct {
	kind kind
	attributes
	bits int64
	text string
}

// attributes are one field of an operand, since the compiler keeps at most four in registers.
type attributes struct {
	// borrowed is set when text points into the scope's scratch buffer.
	borrowed bool
	// scale is that of a decimal, whose coefficient is in bits.
	scale    uint8
	textType record.Type
}

type kind uint8

const (
	// fallback is the result of a fast path that leaves the case to expr.
	fallback kind = iota
	nilKind
	boolKind
	intKind
	decimalKind
	floatKind
	// numeralKind is a number as it was written, not yet parsed.
	numeralKind
	textKind
	// timeKind contains Unix nanoseconds.
	timeKind
	// rawKind is a list or mapping as it was read: valid JSON, perhaps with spaces and tags.
	rawKind
	// compactKind is a list or mapping as compact JSON, perhaps with tags.
	compactKind
)

var nilOperand = operand{kind: nilKind}

func boolOperand(b bool) operand {
	if b {
		return operand{kind: boolKind, bits: 1}
	}
	return operand{kind: boolKind}
}

func intOperand(n int64) operand { return operand{kind: intKind, bits: n} }

func floatOperand(f float64) operand {
	return operand{kind: floatKind, bits: int64(math.Float64bits(f))}
}

func decimalOperand(d decimal.Decimal) operand {
	return operand{kind: decimalKind, attributes: attributes{scale: d.Scale}, bits: d.Coefficient}
}

func numeralOperand(digits string) operand { return operand{kind: numeralKind, text: digits} }

func typedOperand(textType record.Type, text string) operand {
	return operand{kind: textKind, attributes: attributes{textType: textType}, text: text}
}

func textOperand(text string) operand { return operand{kind: textKind, text: text} }

// timeOperand returns a fallback for a time that overflows int64 nanoseconds.
func timeOperand(t time.Time) operand {
	if nanos := t.UnixNano(); time.Unix(0, nanos).Equal(t) {
		return operand{kind: timeKind, bits: nanos}
	}
	return operand{}
}

func (o operand) isTrue() bool { return o.bits != 0 }

func (o operand) isContainer() bool { return o.kind == rawKind || o.kind == compactKind }

func (o operand) isList() bool { return o.isContainer() && o.text[0] == '[' }

// decimal returns an integer or a decimal as a decimal.
func (o operand) decimal() decimal.Decimal {
	return decimal.Decimal{Coefficient: o.bits, Scale: o.scale}
}

// float returns the float nearest to a number, which is infinite if it is out of range.
func (o operand) float() float64 {
	switch o.kind {
	case intKind:
		return float64(o.bits)
	case decimalKind:
		return o.decimal().Float()
	case numeralKind:
		f, _ := strconv.ParseFloat(o.text, 64)
		return f
	default:
		return math.Float64frombits(uint64(o.bits))
	}
}

// boxed returns o as expr sees it. A list or mapping comes back empty.
func (o operand) boxed() any {
	switch o.kind {
	case boolKind:
		return o.isTrue()
	case intKind:
		return int(o.bits)
	case decimalKind:
		return o.decimal()
	case floatKind:
		return o.float()
	case numeralKind:
		return numeral(o.text)
	case textKind:
		if o.textType != 0 {
			return typedText{o.textType, o.text}
		}
		return o.text
	case timeKind:
		return time.Unix(0, o.bits).UTC()
	case rawKind, compactKind:
		if o.isList() {
			return []any{}
		}
		return object{}
	default:
		return nil
	}
}

// appendJSON appends o as compact JSON, with tags.
func (o operand) appendJSON(dst []byte) ([]byte, error) {
	switch o.kind {
	case textKind:
		return appendQuoted(record.AppendTag(dst, o.textType), o.text)
	case timeKind:
		return append(o.appendText(append(record.AppendTag(dst, record.Time), '"')), '"'), nil
	default:
		return o.appendText(dst), nil
	}
}

// appendText appends text and times without quotes, and the rest as JSON with tags.
func (o operand) appendText(dst []byte) []byte {
	switch o.kind {
	case nilKind:
		return append(dst, "null"...)
	case boolKind:
		return strconv.AppendBool(dst, o.isTrue())
	case intKind:
		return strconv.AppendInt(dst, o.bits, 10)
	case decimalKind:
		return o.decimal().Append(dst)
	case floatKind:
		return appendFinite(dst, o.float())
	case timeKind:
		return time.Unix(0, o.bits).UTC().AppendFormat(dst, time.RFC3339Nano)
	case rawKind:
		return appendCompact(dst, o.text, normalizeEscapes)
	default:
		return append(dst, o.text...)
	}
}

// stringOf views data as a string. That is sound because a record's bytes never
// change, and the scratch buffer only grows during an evaluation.
func stringOf(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// bytesOf views text as bytes that nobody may write to. They are never nil.
func bytesOf(text string) []byte {
	if text == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(text), len(text))
}
