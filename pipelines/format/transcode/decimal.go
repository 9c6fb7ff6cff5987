package transcode

import (
	"bytes"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// MaxDigits bounds a decimal's digits and its scale: converting takes quadratic time.
const MaxDigits = 1000

var errLongDecimal = fmt.Errorf("the decimal has more than %d digits", MaxDigits)

// AppendDecimal appends, with all its digits, the number whose unscaled value
// is in big-endian two's complement.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, error) {
	if len(unscaled) > MaxDigits/2 || scale > MaxDigits || scale < -MaxDigits {
		return dst, errLongDecimal
	}
	var room [40]byte
	digits, negative := bytes.CutPrefix(appendSigned(room[:0], unscaled), []byte("-"))
	if negative {
		dst = append(dst, '-')
	}
	switch whole := len(digits) - scale; {
	case scale == 0:
		return append(dst, digits...), nil
	case scale < 0:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(-scale), 10), nil
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...), nil
	default:
		return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...), nil
	}
}

func appendSigned(dst, complement []byte) []byte {
	negative := len(complement) > 0 && complement[0] >= 0x80
	if len(complement) > 8 {
		n := new(big.Int).SetBytes(complement)
		if negative {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(complement))))
		}
		return n.Append(dst, 10)
	}
	var n int64
	if negative {
		n = -1
	}
	for _, b := range complement {
		n = n<<8 | int64(b)
	}
	return strconv.AppendInt(dst, n, 10)
}

// Decimal returns a JSON number, multiplied by ten to the scale, in big-endian
// two's complement of at least size bytes, and the number of its digits. It never rounds.
func Decimal(json []byte, scale, size int) (unscaled []byte, precision int, err error) {
	digits, err := scaled(json, scale)
	if err != nil {
		return nil, 0, err
	}
	var n big.Int
	n.SetString(digits, 10)
	negative := n.Sign() < 0
	if negative {
		n.Not(&n)
	}
	unscaled = n.FillBytes(make([]byte, max(n.BitLen()/8+1, size)))
	if negative {
		for i := range unscaled {
			unscaled[i] ^= 0xff
		}
	}
	return unscaled, len(strings.TrimPrefix(digits, "-")), nil
}

// ScaleOf returns how many decimal places a JSON number is written with.
func ScaleOf(json []byte) int {
	_, scale := split(json)
	return scale
}

// split returns a number's digits, with their sign, and how many are decimal places.
func split(number []byte) (digits string, scale int) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(string(number)), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, _ := strconv.ParseInt(exponent, 10, 30) // none is 0, and a huge one is clamped
	return whole + fraction, len(fraction) - int(shift)
}

// scaled returns the integer that is a JSON number multiplied by ten to the scale.
func scaled(json []byte, scale int) (string, error) {
	if !IsNumber(json) {
		return "", Mismatch("a number", json)
	}
	signed, places := split(json)
	digits := strings.TrimLeft(signed, "-0")
	if digits == "" {
		return "0", nil
	}
	significant := strings.TrimRight(digits, "0")
	zeros := len(digits) - len(significant) + scale - places
	switch {
	case zeros < 0:
		return "", fmt.Errorf("the number has more than the schema's %d decimal places; shorten it with round()", scale)
	case len(significant)+zeros > MaxDigits || scale > MaxDigits || scale < -MaxDigits:
		return "", errLongDecimal
	case signed[0] == '-':
		significant = "-" + significant
	}
	return significant + strings.Repeat("0", zeros), nil
}
