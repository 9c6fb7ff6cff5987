package sql

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/expression"
)

const (
	// maxNumeral bounds a number's length and its exponent, and so the work of
	// exact arithmetic. PostgreSQL's decimals end at 1,000 declared digits.
	maxNumeral = 20_000
	// floatDigits is how many significant digits any 64-bit float keeps.
	floatDigits = 15
	// normalPlaces is the decimal places beyond which such floats lose digits.
	normalPlaces = 300
)

var (
	errNotNumber     = errors.New("expected a number")
	errNotWhole      = errors.New("the number has a fraction, and the column stores integers; use round()")
	errOutOfRange    = errors.New("the number is out of the column's range")
	errInexact       = errors.New("the column stores floats, which would change this integer")
	errTooManyDigits = errors.New("the number has more digits than the column's floats keep; use round(x, places), or in a double-precision column x / 1 for the nearest float")
	errNonFinite     = errors.New("the number is NaN or infinite, which the column cannot store")
	errNeedsText     = errors.New("SQLite would store this as a number with other digits; declare the column as TEXT")
)

// A numeral is the shape of a number in decimal notation.
type numeral struct {
	// digits counts the significant ones.
	digits int
	// places is the decimal places that it needs: 1 for 2.50, and -2 for 300.
	places int
	// integer is set if it is written with no point and no exponent.
	integer bool
}

func parseNumeral(text []byte) (numeral, bool) {
	if len(text) == 0 || len(text) > maxNumeral {
		return numeral{}, false
	}
	if text[0] == '-' || text[0] == '+' {
		text = text[1:]
	}
	// These count digits: all so far, those before the point, and those up to
	// the first and the last that are not 0.
	count, whole, first, last := 0, -1, 0, 0
	exponent, scaled := 0, false
	for i := 0; i < len(text) && !scaled; i++ {
		switch c := text[i]; {
		case c == '0':
			count++
		case '1' <= c && c <= '9':
			count++
			if last = count; first == 0 {
				first = count
			}
		case c == '.' && whole < 0:
			whole = count
		case c == 'e' || c == 'E':
			var err error
			if exponent, err = strconv.Atoi(string(text[i+1:])); err != nil || exponent > maxNumeral || exponent < -maxNumeral {
				return numeral{}, false
			}
			scaled = true
		default:
			return numeral{}, false
		}
	}
	n := numeral{integer: whole < 0 && !scaled}
	if whole < 0 {
		whole = count
	}
	if last > 0 {
		n.digits, n.places = last-first+1, last-whole-exponent
	}
	return n, count > 0
}

func (t *columnType) convertNumeric(d *expression.Datum) (cell, error) {
	switch {
	case d.Kind == expression.Bytes: // whose base64 may spell a number
		return cell{}, errNotNumber
	case d.Kind != expression.Float:
	case math.IsNaN(d.Float) && !t.allowsNaN, math.IsInf(d.Float, 0) && !t.allowsInfinity:
		return cell{}, errNonFinite
	case !d.IsFinite(), t.family == untypedFamily:
		return newFloatCell(d.Float), nil
	}
	return t.convertNumber(getText(d))
}

func (t *columnType) convertNumber(text []byte) (cell, error) {
	n, ok := parseNumeral(text)
	switch {
	case !ok:
		return cell{}, errNotNumber
	case t.family == integerFamily:
		return t.convertInteger(text, n)
	case t.family == floatFamily:
		return t.convertFloat(text, n)
	case t.numeric:
		return convertTo64Bits(text, n)
	case n.digits > 0 && n.places > t.scale:
		return cell{}, fmt.Errorf("the number has more than the column's %d decimal places; use round()", t.scale)
	default:
		return newTextCell(text), nil
	}
}

func (t *columnType) convertInteger(text []byte, n numeral) (cell, error) {
	if n.places > 0 {
		return cell{}, errNotWhole
	}
	if n.integer {
		if i, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return newIntCell(i), nil
		}
	}
	switch i := toExactDecimal(text).Num(); {
	case i.IsInt64():
		return newIntCell(i.Int64()), nil
	case i.IsUint64() && !t.numeric:
		return newTextCell(i.Append(nil, 10)), nil // the column may be unsigned
	default:
		return cell{}, errOutOfRange
	}
}

// convertFloat takes a number whose digits the nearest float keeps.
func (t *columnType) convertFloat(text []byte, n numeral) (cell, error) {
	bits := 64
	if t.single {
		bits = 32
	}
	f, err := strconv.ParseFloat(string(text), bits)
	const alwaysExact = 7 // digits of an integer
	switch {
	case err != nil || f == 0 && n.digits > 0:
		return cell{}, errOutOfRange
	case t.hasScale && toExactDecimal(strconv.AppendFloat(nil, f, 'f', t.scale, 64)).Cmp(toExactDecimal(text)) != 0:
		return cell{}, fmt.Errorf("the column stores floats with %d decimal places, which would change this number; use round(), or a DECIMAL column", t.scale)
	case n.integer && len(text) > alwaysExact && new(big.Rat).SetFloat64(f).Cmp(toExactDecimal(text)) != 0 && (t.single || !isShortest(text, f)):
		return cell{}, errInexact
	case !n.integer && !keepsDigits(text, n, f, bits):
		return cell{}, errTooManyDigits
	}
	return newFloatCell(f), nil
}

// keepsDigits reports whether f, the float of that size nearest to text, prints as text: in its
// shortest form or with as many digits, as C's %.17g writes 0.1 as 0.10000000000000001.
func keepsDigits(text []byte, n numeral, f float64, bits int) bool {
	const singleDigits, singlePlaces = 6, 37
	if bits == 64 && n.digits <= floatDigits && n.places < normalPlaces || n.digits <= singleDigits && n.places < singlePlaces {
		return true
	}
	var sent, stored, buffer [32]byte
	digits := appendSignificantDigits(sent[:0], text)
	return bytes.Equal(digits, appendSignificantDigits(stored[:0], strconv.AppendFloat(buffer[:0], f, 'e', -1, bits))) ||
		bytes.Equal(digits, appendSignificantDigits(stored[:0], strconv.AppendFloat(buffer[:0], f, 'e', n.digits-1, 64)))
}

func appendSignificantDigits(dst, numeral []byte) []byte {
	for _, c := range numeral {
		if c == 'e' || c == 'E' {
			break
		} else if '0' <= c && c <= '9' {
			dst = append(dst, c)
		}
	}
	return bytes.Trim(dst, "0")
}

// convertTo64Bits is for a decimal in SQLite, which has only integers and floats.
func convertTo64Bits(text []byte, n numeral) (cell, error) {
	if n.places <= 0 {
		if c, err := (&columnType{numeric: true}).convertInteger(text, n); err == nil {
			return c, nil
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !isShortest(text, f) {
		return cell{}, errNeedsText
	}
	return newFloatCell(f), nil
}

// isShortest reports whether f, the float nearest to text, prints as the same number.
func isShortest(text []byte, f float64) bool {
	n, ok := parseNumeral(text)
	return ok && (n.digits <= floatDigits && n.places < normalPlaces || toExactDecimal(text).Cmp(toExactDecimal(strconv.AppendFloat(nil, f, 'e', -1, 64))) == 0)
}

// roundTripsAsNumber reports whether text reads the same after SQLite has made a
// number of it, if it can.
func roundTripsAsNumber(text []byte) bool {
	n, ok := parseNumeral(bytes.TrimSpace(text))
	if !ok {
		return true
	}
	switch c, _ := convertTo64Bits(bytes.TrimSpace(text), n); c.kind {
	case intCell:
		return strconv.FormatInt(c.bits, 10) == string(text)
	case floatCell:
		return strconv.FormatFloat(c.float(), 'f', -1, 64) == string(text)
	default:
		return false
	}
}

// toExactDecimal returns the value of text, which is a numeral.
func toExactDecimal(text []byte) *big.Rat {
	r, _ := new(big.Rat).SetString(string(text))
	return r
}
