package transcode

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/record"
)

// AppendFloat appends f as a number or, where JSON has none, as tagged text.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsNaN(f):
		return append(record.AppendTag(dst, record.NonFinite), `"NaN"`...)
	case math.IsInf(f, 1):
		return append(record.AppendTag(dst, record.NonFinite), `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(record.AppendTag(dst, record.NonFinite), `"-Infinity"`...)
	case math.Abs(f) >= 1<<53:
		// Plain digits would be read as an exact integer.
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	// Most doubles are amounts. With at most 15 digits, no shorter text gives the same double.
	if cents := math.Round(math.Abs(f) * 100); bits == 64 && cents > 0 && cents < 1e15 && cents/100 == math.Abs(f) {
		return appendCents(dst, uint64(cents), f < 0)
	}
	return jsontext.AppendFloat(dst, f, bits)
}

func appendCents(dst []byte, cents uint64, negative bool) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = append(strconv.AppendUint(dst, cents/100, 10), '.', byte('0'+cents/10%10), byte('0'+cents%10))
	switch {
	case cents%100 == 0:
		return dst[:len(dst)-len(".00")]
	case cents%10 == 0:
		return dst[:len(dst)-1]
	}
	return dst
}

// IsNonFinite reports whether a JSON value without its tag is NaN or an infinity.
func IsNonFinite(bare []byte) bool {
	return string(bare) == `"NaN"` || string(bare) == `"Infinity"` || string(bare) == `"-Infinity"`
}

// Float reverses [AppendFloat]. A number that would read back as another is an
// error, except that a computed double may be rounded to 32 bits.
func Float(json []byte, bits int) (float64, error) {
	if !IsNumber(json) {
		if valueType, bare := record.CutTag(json); IsNonFinite(bare) && valueType != record.Bytes {
			return strconv.ParseFloat(string(bare[1:len(bare)-1]), bits)
		}
		return 0, Mismatch("a number", json)
	}
	f, err := strconv.ParseFloat(string(json), bits)
	switch {
	case err != nil:
		return 0, fmt.Errorf("the number is out of range for a float of %d bits", bits)
	case !roundTrips(f, bits, json) && (bits == 64 || f == 0 || !isComputedDouble(json)):
		return 0, fmt.Errorf("a float of %d bits would change the number; shorten it with round(), or give the field a wider type", bits)
	}
	return f, nil
}

// roundTrips reports whether number is f, which was parsed from it: in its shortest
// representation, or rounded to as many digits as number has.
func roundTrips(f float64, bits int, number []byte) bool {
	// These many digits always survive, away from the ends of the range.
	safeDigits := 15
	if bits == 32 {
		safeDigits = 6
	}
	if len(number) <= safeDigits && math.Abs(f) > 1e-37 || len(number) == 1 || isNearestDecimal(number, f) {
		return true
	}
	var numberBuffer, textBuffer, digitsBuffer [32]byte
	digits := appendSignificantDigits(numberBuffer[:0], number)
	for _, precision := range [...]int{-1, min(len(digits), MaxDigits) - 1} {
		if bytes.Equal(digits, appendSignificantDigits(digitsBuffer[:0], strconv.AppendFloat(textBuffer[:0], f, 'e', precision, bits))) {
			return true
		}
	}
	return false
}

// isNearestDecimal is the fast path of readsBackAs. It reports whether number has at most 18
// digits and no exponent, and is less than half a unit of its last digit from f.
func isNearestDecimal(number []byte, f float64) bool {
	var unscaled int64
	scale := 0
	for i, c := range number {
		switch {
		case c == '.':
			scale = len(number) - i - 1
		case c == '-':
		case c > '9' || unscaled >= 1e17:
			return false
		default:
			unscaled = 10*unscaled + int64(c-'0')
		}
	}
	const maxExactPower = 22
	if scale > maxExactPower {
		return false
	}
	// The product and its rounding error add up to the exact product.
	magnitude, power := math.Abs(f), math.Pow10(scale)
	product := float64(magnitude * power)
	whole, fraction := math.Modf(product)
	return math.Abs(float64(unscaled-int64(whole))-fraction-math.FMA(magnitude, power, -product)) < 0.499
}

// appendSignificantDigits appends a number's digits without leading and trailing zeros to an empty dst.
func appendSignificantDigits(dst, number []byte) []byte {
	end := 0
	for _, c := range number {
		switch {
		case c == 'e' || c == 'E':
			return dst[:end]
		case '1' <= c && c <= '9':
			dst = append(dst, c)
			end = len(dst)
		case c == '0' && end > 0:
			dst = append(dst, c)
		}
	}
	return dst[:end]
}

// isComputedDouble distinguishes a result such as 1/3, which is approximate already, from an
// integer or an amount, whose digits are all significant. JSON represents both alike.
func isComputedDouble(number []byte) bool {
	const minDigits, minScale = 10, 7
	f, _ := strconv.ParseFloat(string(number), 64) // it is in range for 32 bits
	return len(appendSignificantDigits(nil, number)) >= minDigits && roundTrips(f, 64, number) &&
		(ScaleOf(number) >= minScale || strings.ContainsAny(string(number), "eE"))
}
