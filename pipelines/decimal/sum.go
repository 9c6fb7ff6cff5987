package decimal

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// floatDigits is the number of significant digits that every float keeps.
const floatDigits = 15

// A Sum adds numbers exactly while the total fits 128 bits, and as floats past that.
// Adding never fails, so sums can be merged in any order. The zero Sum is 0.
type Sum struct {
	// The exact part is (High * 2^64 + Low) / 10^Scale.
	High  int64
	Low   uint64
	Scale uint8
	// Inexact is set once something was added as a float. Compensation holds what
	// the rounding of Approximation dropped.
	Inexact                     bool
	Approximation, Compensation float64
}

// Add adds d.
func (s *Sum) Add(d Decimal) {
	if d.Scale == s.Scale && s.addAligned(d.Coefficient>>63, uint64(d.Coefficient)) {
		return
	}
	s.addExact(d.Coefficient>>63, uint64(d.Coefficient), d.Scale)
}

// Merge adds another sum.
func (s *Sum) Merge(other Sum) {
	s.addExact(other.High, other.Low, other.Scale)
	if other.Inexact {
		s.addInexact(other.Approximation)
		s.Compensation += other.Compensation
	}
}

// AddFloat adds a finite float. One that prints as a short decimal, as 1999 / 100
// does, counts as that decimal.
func (s *Sum) AddFloat(f float64) {
	if d, ok := FromFloat(f, floatDigits); ok && d.Float() == f {
		s.Add(d)
	} else {
		s.addInexact(f)
	}
}

// AddNumeral adds a numeral of any length within the range of floats.
func (s *Sum) AddNumeral(numeral string) {
	if long := parseNumeral(numeral); long != nil {
		coefficient := long.Coeff.MathBigInt()
		if long.Negative {
			coefficient.Neg(coefficient)
		}
		s.addBig(coefficient, -int(long.Exponent))
		return
	}
	f, _ := strconv.ParseFloat(numeral, 64)
	s.addInexact(f)
}

func (s *Sum) addExact(high int64, low uint64, scale uint8) {
	switch {
	case scale > s.Scale && scale-s.Scale <= maxDigits && s.fitsInt64():
		s.High, s.Low = multiplyWide(int64(s.Low), powersOfTen[scale-s.Scale])
		s.Scale = scale
	case scale < s.Scale && s.Scale-scale <= maxDigits && high == int64(low)>>63:
		high, low = multiplyWide(int64(low), powersOfTen[s.Scale-scale])
		scale = s.Scale
	}
	if scale != s.Scale || !s.addAligned(high, low) {
		s.addBig(toBigInt(high, low), int(scale))
	}
}

// addAligned adds a coefficient of the sum's scale, unless that overflows.
func (s *Sum) addAligned(high int64, low uint64) bool {
	sumLow, carry := bits.Add64(s.Low, low, 0)
	sumHigh := s.High + high + int64(carry)
	if (s.High^sumHigh)&(high^sumHigh) < 0 {
		return false
	}
	s.High, s.Low = sumHigh, sumLow
	return true
}

// addBig is the general case. If the total does not fit, the new number becomes a float.
func (s *Sum) addBig(coefficient *big.Int, scale int) {
	totalScale := max(scale, int(s.Scale))
	total := shiftBigInt(toBigInt(s.High, s.Low), totalScale-int(s.Scale))
	total.Add(total, shiftBigInt(coefficient, totalScale-scale))
	const maxBits = 127
	for ; total.BitLen() > maxBits || totalScale > MaxScale; totalScale-- {
		var remainder big.Int
		if total.QuoRem(total, big.NewInt(10), &remainder); totalScale == 0 || remainder.Sign() != 0 {
			s.addInexact(toFloat(coefficient, scale))
			return
		}
	}
	s.Low = new(big.Int).And(total, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	s.High, s.Scale = total.Rsh(total, 64).Int64(), uint8(totalScale)
}

// addInexact is Neumaier's summation.
func (s *Sum) addInexact(f float64) {
	sum := s.Approximation + f
	if math.Abs(s.Approximation) >= math.Abs(f) {
		s.Compensation += (s.Approximation - sum) + f
	} else {
		s.Compensation += (f - sum) + s.Approximation
	}
	s.Approximation, s.Inexact = sum, true
}

func (s *Sum) fitsInt64() bool { return s.High == int64(s.Low)>>63 }

// Float returns the total as a float, which is not finite if the floats overflowed.
func (s Sum) Float() float64 {
	if s.fitsInt64() {
		s.addInexact(Decimal{int64(s.Low), s.Scale}.Float())
	} else {
		s.addInexact(toFloat(toBigInt(s.High, s.Low), int(s.Scale)))
	}
	return s.Approximation + s.Compensation
}

// Divide returns the total divided by count, which is not zero. An exact total is
// rounded only once where that is cheap, so that the mean of 0.1, 0.1 and 0.1 is 0.1.
func (s *Sum) Divide(count uint64) float64 {
	coefficient := int64(s.Low)
	if divisor, ok := shiftLeft(int64(count), s.Scale); ok && !s.Inexact && s.fitsInt64() && max(coefficient, -coefficient, divisor) <= 1<<53 {
		return float64(coefficient) / float64(divisor)
	}
	return s.Float() / float64(count)
}

// AppendExact appends the exact part as [Decimal.Append] does. That is the total
// unless Inexact is set.
func (s *Sum) AppendExact(dst []byte) []byte {
	if s.fitsInt64() {
		return Decimal{int64(s.Low), s.Scale}.Append(dst)
	}
	return insertPoint(toBigInt(s.High, s.Low).Append(dst, 10), len(dst), int(s.Scale))
}

func toBigInt(high int64, low uint64) *big.Int {
	n := big.NewInt(high)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(low))
}

// shiftBigInt returns a new integer, n * 10^places.
func shiftBigInt(n *big.Int, places int) *big.Int {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil)
	return power.Mul(power, n)
}

func toFloat(coefficient *big.Int, scale int) float64 {
	f, _ := strconv.ParseFloat(coefficient.String()+"e"+strconv.Itoa(-scale), 64)
	return f
}
