package decimal

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// These bound the work on one numeral. One beyond them is computed with as a float.
const (
	maxNumeralLength = 1100
	maxExponent      = 1500
)

var roundingModes = [...]apd.Rounder{HalfAwayFromZero: apd.RoundHalfUp, TowardZero: apd.RoundDown, Floor: apd.RoundFloor, Ceiling: apd.RoundCeiling}

// parseNumeral returns nil for other text, and beyond the limits.
func parseNumeral(numeral string) *apd.Decimal {
	if len(numeral) > maxNumeralLength {
		return nil
	}
	d, _, err := apd.NewFromString(numeral)
	if err != nil || d.Form != apd.Finite || d.Exponent > maxExponent || d.Exponent < -maxExponent {
		return nil
	}
	return d
}

// Parse reads a numeral, and reports false if a [Decimal] cannot hold it exactly.
func Parse(numeral string) (Decimal, bool) {
	if d, ok := ParsePlain(numeral); ok {
		return d, true
	}
	if i := strings.IndexAny(numeral, "eE"); i >= 0 {
		d, ok := ParsePlain(numeral[:i])
		exponent, err := strconv.ParseInt(numeral[i+1:], 10, 8)
		if scale := int64(d.Scale) - exponent; ok && err == nil && 0 <= scale && scale <= MaxScale {
			return Decimal{d.Coefficient, uint8(scale)}, true
		}
	}
	long := parseNumeral(numeral)
	if long == nil {
		return Decimal{}, false
	}
	long.Reduce(long)
	scale := max(-long.Exponent, 0)
	long.Exponent += scale
	coefficient, err := long.Int64()
	return Decimal{coefficient, uint8(scale)}, err == nil && scale <= MaxScale
}

// CalculateNumerals applies +, - or * to two numerals. exact is set if the result
// has at most 18 significant digits; the caller otherwise rounds it to a float.
// result is empty if an operand is beyond the limits.
func CalculateNumerals(operator byte, a, b string) (result string, exact bool) {
	x, y := parseNumeral(a), parseNumeral(b)
	if x == nil || y == nil {
		return "", false
	}
	operation := apd.BaseContext.Add
	switch operator {
	case '-':
		operation = apd.BaseContext.Sub
	case '*':
		operation = apd.BaseContext.Mul
	}
	if _, err := operation(x, x, y); err != nil {
		return "", false
	}
	return formatResult(x)
}

// RoundNumeral is [Decimal.Round] for a numeral, with the results of [CalculateNumerals].
func RoundNumeral(numeral string, places uint8, mode RoundingMode) (result string, exact bool) {
	x := parseNumeral(numeral)
	if x == nil {
		return "", false
	}
	if dropped := -x.Exponent - int32(places); dropped > 0 {
		var remainder apd.BigInt
		divisor := new(apd.BigInt).Exp(apd.NewBigInt(10), apd.NewBigInt(int64(dropped)), nil)
		x.Coeff.QuoRem(&x.Coeff, divisor, &remainder)
		if remainder.Sign() != 0 && roundingModes[mode].ShouldAddOne(&x.Coeff, x.Negative, remainder.Lsh(&remainder, 1).Cmp(divisor)) {
			x.Coeff.Add(&x.Coeff, apd.NewBigInt(1))
		}
		x.Exponent += dropped
	}
	return formatResult(x)
}

// Normalize returns one spelling for all numerals of the same value.
func Normalize(numeral string) string {
	if x := parseNumeral(numeral); x != nil {
		numeral, _ = formatResult(x)
	}
	return numeral
}

// formatResult writes an exponent, since plain digits would be read as an integer.
func formatResult(x *apd.Decimal) (result string, exact bool) {
	x.Reduce(x)
	return x.Text('e'), x.Coeff.IsInt64()
}

// CompareNumerals is [Compare] for numerals of any length.
func CompareNumerals(a, b string) int {
	aFloat, _ := strconv.ParseFloat(a, 64) // infinite if out of range, which still orders it
	bFloat, _ := strconv.ParseFloat(b, 64)
	if aFloat != bFloat {
		return cmp.Compare(aFloat, bFloat)
	}
	if x, y := parseNumeral(a), parseNumeral(b); x != nil && y != nil {
		return x.Cmp(y)
	}
	return cmp.Compare(aFloat, 0) * cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}
