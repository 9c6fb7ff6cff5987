// Package decimal has exact decimal arithmetic.
//
// A [Decimal] is a scaled int64, and covers nearly all real numbers without an
// allocation. Where it is too small its operations report false, and the functions
// on numerals, which are numbers as JSON writes them, take over.
package decimal

import (
	"cmp"
	"math"
	"math/bits"
	"strconv"
)

// MaxScale is the most decimal places of a [Decimal] or a [Sum].
const MaxScale = 38

// maxDigits is the number of digits that always fit an int64.
const maxDigits = 18

var powersOfTen = [maxDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// A Decimal is Coefficient / 10^Scale. Equal numbers may differ in scale.
type Decimal struct {
	Coefficient int64
	Scale       uint8
}

// ParsePlain reads an optional minus, digits and an optional point. It is the fast
// case of [Parse], and its scale is 0 only without a point.
func ParsePlain(numeral string) (d Decimal, ok bool) {
	negative := numeral != "" && numeral[0] == '-'
	if negative {
		numeral = numeral[1:]
	}
	if numeral == "" || len(numeral) > MaxScale {
		return Decimal{}, false
	}
	for i := range len(numeral) {
		switch c := numeral[i]; {
		case c-'0' <= 9 && d.Coefficient < math.MaxInt64/10:
			d.Coefficient = 10*d.Coefficient + int64(c-'0')
		case c == '.' && d.Scale == 0 && i < len(numeral)-1:
			d.Scale = uint8(len(numeral) - 1 - i)
		default:
			return Decimal{}, false
		}
	}
	if negative {
		d.Coefficient = -d.Coefficient
	}
	return d, true
}

// Add returns a + b.
func Add(a, b Decimal) (Decimal, bool) {
	x, y, scale, ok := align(a, b)
	sum := x + y
	return Decimal{sum, scale}, ok && (sum > x) == (y > 0)
}

// Subtract returns a - b.
func Subtract(a, b Decimal) (Decimal, bool) {
	x, y, scale, ok := align(a, b)
	difference := x - y
	return Decimal{difference, scale}, ok && (difference < x) == (y > 0)
}

// Multiply returns a * b.
func Multiply(a, b Decimal) (Decimal, bool) {
	product, ok := multiplyInt64(a.Coefficient, b.Coefficient)
	return Decimal{product, a.Scale + b.Scale}, ok && a.Scale+b.Scale <= MaxScale
}

// IsTooLong reports whether a + b, a - b or a * b certainly has more significant digits
// than an int64 holds. That is usual for measurements, which then need no numerals.
func IsTooLong(operator byte, a, b Decimal) bool {
	var result Sum
	switch {
	case operator == '*':
		result.High, result.Low = multiplyWide(a.Coefficient, b.Coefficient)
	case max(a.Scale, b.Scale)-min(a.Scale, b.Scale) > maxDigits || b.Coefficient == math.MinInt64:
		return false
	default:
		if operator == '-' {
			b.Coefficient = -b.Coefficient
		}
		result = Sum{High: a.Coefficient >> 63, Low: uint64(a.Coefficient), Scale: a.Scale}
		result.Add(b)
	}
	high, low := uint64(result.High), result.Low
	if result.High < 0 {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	var remainder uint64
	for ; high != 0 || low > math.MaxInt64; high /= 10 {
		if low, remainder = bits.Div64(high%10, low, 10); remainder != 0 {
			return true
		}
	}
	return false
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare(a, b Decimal) int {
	if x, y, _, ok := align(a, b); ok {
		return cmp.Compare(x, y)
	}
	// The one with fewer places overflowed, so it is the further from zero.
	if a.Scale < b.Scale {
		return cmp.Compare(a.Coefficient, 0)
	}
	return cmp.Compare(0, b.Coefficient)
}

// align returns both coefficients at the larger scale.
func align(a, b Decimal) (x, y int64, scale uint8, ok bool) {
	switch {
	case a.Scale < b.Scale:
		x, ok = shiftLeft(a.Coefficient, b.Scale-a.Scale)
		return x, b.Coefficient, b.Scale, ok
	case a.Scale > b.Scale:
		y, ok = shiftLeft(b.Coefficient, a.Scale-b.Scale)
		return a.Coefficient, y, a.Scale, ok
	default:
		return a.Coefficient, b.Coefficient, a.Scale, true
	}
}

func shiftLeft(coefficient int64, places uint8) (int64, bool) {
	if places > maxDigits {
		return 0, coefficient == 0
	}
	return multiplyInt64(coefficient, powersOfTen[places])
}

func multiplyInt64(x, y int64) (int64, bool) {
	high, low := multiplyWide(x, y)
	return int64(low), high == int64(low)>>63
}

// multiplyWide returns the signed product in 128 bits.
func multiplyWide(x, y int64) (high int64, low uint64) {
	unsignedHigh, low := bits.Mul64(uint64(x), uint64(y))
	return int64(unsignedHigh) - x>>63&y - y>>63&x, low
}

// A RoundingMode says which neighbor a number is rounded to.
type RoundingMode uint8

// The rounding modes.
const (
	HalfAwayFromZero RoundingMode = iota
	TowardZero
	Floor
	Ceiling
)

// Round returns d with at most that many decimal places.
func (d Decimal) Round(places uint8, mode RoundingMode) Decimal {
	if d.Scale <= places {
		return d
	}
	quotient, remainder, reachesHalf := int64(0), d.Coefficient, false
	if dropped := d.Scale - places; dropped <= maxDigits {
		divisor := powersOfTen[dropped]
		quotient, remainder = d.Coefficient/divisor, d.Coefficient%divisor
		reachesHalf = max(remainder, -remainder) >= divisor/2
	} else if dropped == maxDigits+1 {
		reachesHalf = remainder >= 5e18 || remainder <= -5e18
	}
	if mode == HalfAwayFromZero && reachesHalf || mode == Floor && remainder < 0 || mode == Ceiling && remainder > 0 {
		quotient += int64(cmp.Compare(remainder, 0))
	}
	return Decimal{quotient, places}
}

// Float returns the float nearest to d.
func (d Decimal) Float() float64 {
	const maxExactInteger, maxExactPower = 1 << 53, 22
	if -maxExactInteger <= d.Coefficient && d.Coefficient <= maxExactInteger && d.Scale <= maxExactPower {
		return float64(d.Coefficient) / math.Pow10(int(d.Scale)) // one correctly rounded division
	}
	var buffer [MaxScale + 3]byte
	f, _ := strconv.ParseFloat(string(d.Append(buffer[:0])), 64)
	return f
}

// Append appends d in plain notation, with no trailing zeros after the point.
func (d Decimal) Append(dst []byte) []byte {
	return insertPoint(strconv.AppendInt(dst, d.Coefficient, 10), len(dst), int(d.Scale))
}

// insertPoint divides by 10^scale the integer that text holds from start on.
func insertPoint(text []byte, start, scale int) []byte {
	if text[start] == '0' {
		return text
	}
	for scale > 0 && text[len(text)-1] == '0' {
		text, scale = text[:len(text)-1], scale-1
	}
	if scale == 0 {
		return text
	}
	if text[start] == '-' {
		start++
	}
	for len(text)-start <= scale {
		text = insertByte(text, start, '0')
	}
	return insertByte(text, len(text)-scale, '.')
}

func insertByte(text []byte, index int, c byte) []byte {
	text = append(text, 0)
	for i := len(text) - 1; i > index; i-- {
		text[i] = text[i-1]
	}
	text[index] = c
	return text
}

// FromFloat returns the decimal of at most digitCount significant digits, which is up
// to 15, that is nearest to f. It reports false if the integer part has more.
func FromFloat(f float64, digitCount int) (Decimal, bool) {
	scale := digitCount
	for ; scale >= 0 && math.Abs(f) >= float64(powersOfTen[digitCount-scale]); scale-- {
	}
	if scale < 0 || math.IsNaN(f) {
		return Decimal{}, false
	}
	return Decimal{int64(math.Round(f * float64(powersOfTen[scale]))), uint8(scale)}, true
}
