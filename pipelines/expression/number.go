package expression

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines/decimal"
)

// A numeral is a JSON number as it was written. It stays one until something
// computes with it, and so keeps its digits wherever it travels.
type numeral string

// intLimit is the first float beyond the 64-bit integers.
const intLimit = 1 << 63

var (
	errOverflow   = errors.New("the result overflows a 64-bit integer")
	errNotFinite  = errors.New("the result is infinite or not a number, which JSON cannot represent")
	errOutOfRange = errors.New("the number does not fit 64 bits; float() takes a long integer and rounds it")
)

func isIntegral(digits string) bool { return !strings.ContainsAny(digits, ".eE") }

// parsed turns a numeral into an integer or a decimal. One that fits neither stays a
// numeral, which the functions that take parsed numbers call long.
func (o operand) parsed() operand {
	if o.kind != numeralKind {
		return o
	}
	d, ok := decimal.ParsePlain(o.text)
	switch {
	case ok && d.Scale == 0:
		return intOperand(d.Coefficient)
	case ok:
		return decimalOperand(d)
	case isIntegral(o.text):
		if n, err := strconv.ParseInt(o.text, 10, 64); err == nil {
			return intOperand(n)
		}
	default:
		if d, ok = decimal.Parse(o.text); ok {
			return decimalOperand(d)
		}
	}
	return o
}

func (o operand) isNumber() bool { return intKind <= o.kind && o.kind <= numeralKind }

// isScaled reports whether [operand.decimal] contains a parsed number.
func (o operand) isScaled() bool { return o.kind == intKind || o.kind == decimalKind }

// isOutOfRange reports whether a parsed number cannot be computed with: it is an
// integer beyond 64 bits, or beyond the floats.
func (o operand) isOutOfRange() bool {
	return o.kind == numeralKind && (isIntegral(o.text) || math.IsInf(o.float(), 0))
}

// digits returns a parsed number as a numeral; for a float, the shortest one.
func (o operand) digits() string {
	if o.kind == numeralKind {
		return o.text
	}
	return stringOf(o.appendText(nil))
}

// numberOf returns v parsed, or a fallback if it is not a number.
func numberOf(v any) operand {
	switch v := v.(type) {
	case int:
		return intOperand(int64(v))
	case decimal.Decimal:
		return decimalOperand(v)
	case float64:
		return floatOperand(v)
	case numeral:
		return numeralOperand(string(v)).parsed()
	default:
		return operand{}
	}
}

// toInteger returns v if it is a number with no fraction that fits an integer.
func toInteger(v any) (int, bool) {
	n, whole := numberOf(v).whole()
	return int(n), whole
}

func (o operand) whole() (int64, bool) {
	if o.kind == intKind || !o.isNumber() {
		return o.bits, o.kind == intKind
	}
	n, err := truncate(o)
	return n.bits, err == nil && compareNumbers(n, o) == 0
}

// finite rejects what JSON cannot represent, and turns -0 into 0.
func finite(f float64) (operand, error) {
	switch {
	case math.IsInf(f, 0) || math.IsNaN(f):
		return operand{}, errNotFinite
	case f == 0:
		return floatOperand(0), nil
	default:
		return floatOperand(f), nil
	}
}

// truncate drops the fraction of a parsed number.
func truncate(n operand) (operand, error) {
	switch {
	case n.isScaled():
		return intOperand(n.decimal().Round(0, decimal.TowardZero).Coefficient), nil
	case n.kind == floatKind && n.float() >= -intLimit && n.float() < intLimit:
		return intOperand(int64(n.float())), nil
	case n.kind == numeralKind:
		rounded, _ := decimal.RoundNumeral(n.text, 0, decimal.TowardZero)
		if d, ok := decimal.Parse(rounded); ok {
			return intOperand(d.Coefficient), nil
		}
	}
	return operand{}, errOverflow
}

// compareNumbers orders two parsed numbers exactly. Beside a decimal, a float counts
// as the digits that it prints as, so that 1 / 10 == 0.1.
func compareNumbers(a, b operand) int {
	switch {
	case a.kind == intKind && b.kind == intKind:
		return cmp.Compare(a.bits, b.bits)
	case a.isScaled() && b.isScaled():
		return decimal.Compare(a.decimal(), b.decimal())
	case a.kind == floatKind && b.kind != floatKind:
		return -compareNumbers(b, a)
	}
	switch order := cmp.Compare(a.float(), b.float()); {
	case order != 0 || a.kind == floatKind:
		return order
	case a.kind == decimalKind && b.kind == floatKind && max(a.bits, -a.bits) < 1e15:
		return 0 // a float keeps 15 digits, so it prints as this decimal
	case a.kind == intKind && b.kind == floatKind && b.float() < intLimit:
		return cmp.Compare(a.bits, int64(b.float())) // the float equals the rounded integer, so it is whole
	default:
		return decimal.CompareNumerals(a.digits(), b.digits())
	}
}
