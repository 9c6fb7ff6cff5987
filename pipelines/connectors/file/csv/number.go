package csv

import (
	"bytes"
	"errors"
	"regexp"
)

var (
	errNotNumber = errors.New("the cell is not a number such as -1234.5; " +
		"if it may contain a unit, a currency or a word such as N/A, declare the column as text and convert it in a step")
	errNotInteger = errors.New("the cell has a fraction or an exponent; declare the column as number")
	errAmbiguous  = errors.New("the cell's comma or point may separate decimals or thousands; " +
		`set decimal_separator: "." if the file writes 1,234.5, or decimal_separator: "," if it writes 1.234,5`)
	errGrouping = errors.New("the cell's separators do not fit `decimal_separator`: thousands come in groups of three digits, before the decimals")

	// thousandsSeparators are those that are never a decimal separator.
	thousandsSeparators = []string{" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}
	exponent            = regexp.MustCompile(`^[eE][-+]?[0-9]+$`)
	digitsAndSeparators = regexp.MustCompile(`^[-+]?[0-9.,]*[0-9][0-9.,]*$`)
)

// A numberFormat describes the separators in a table's numbers.
type numberFormat struct {
	// decimalSeparator is 0 if it is not declared. It is then a point, in cells that leave no doubt.
	decimalSeparator byte
	// mayUseDecimalComma is set for a table that is separated by semicolons, as those with decimal commas are.
	mayUseDecimalComma bool
}

// appendNumber appends a cell that is not empty as a JSON number with the same digits.
func (f numberFormat) appendNumber(dst, cell []byte, isInteger bool) ([]byte, error) {
	point, comma := byte('.'), ","
	if f.decimalSeparator == ',' {
		point, comma = ',', "."
	}
	rest, isNegative := cutSign(cell)
	if isNegative {
		dst = append(dst, '-')
	}
	leading, rest := cutDigits(rest)
	significant := bytes.TrimLeft(leading, "0")
	if dst = append(dst, significant...); len(significant) == 0 {
		dst = append(dst, '0')
	}

	mayBeGrouped := len(leading) >= 1 && len(leading) <= 3 && leading[0] != '0'
	groupCount, separator := 0, ""
	if mayBeGrouped && len(rest) > 0 && rest[0] != point {
		separator = findThousandsSeparator(rest, comma)
	}
	for ; separator != "" && bytes.HasPrefix(rest, []byte(separator)); groupCount++ {
		var group []byte
		if group, rest = cutDigits(rest[len(separator):]); len(group) != 3 {
			return dst, f.explainMismatch(cell)
		}
		dst = append(dst, group...)
	}

	var fraction []byte
	hasPoint := len(rest) > 0 && rest[0] == point
	if hasPoint {
		fraction, rest = cutDigits(rest[1:])
	}
	// In an integer, 1.000 is more likely a thousand than one.
	pointMayGroup := mayBeGrouped && groupCount == 0 && len(fraction) == 3 && len(rest) == 0 && (f.mayUseDecimalComma || isInteger)
	switch {
	case len(leading)+len(fraction) == 0, len(rest) > 0 && !exponent.Match(rest):
		return dst, f.explainMismatch(cell)
	case f.decimalSeparator == 0 && (pointMayGroup || separator == "," && groupCount == 1 && !hasPoint):
		return dst, errAmbiguous
	case isInteger && (len(rest) > 0 || len(bytes.TrimLeft(fraction, "0")) > 0):
		return dst, errNotInteger
	case !isInteger && len(fraction) > 0:
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, rest...), nil
}

func (f numberFormat) explainMismatch(cell []byte) error {
	for _, separator := range thousandsSeparators {
		cell = bytes.ReplaceAll(cell, []byte(separator), nil)
	}
	switch {
	case !digitsAndSeparators.Match(cell) || !bytes.ContainsAny(cell, ".,"):
		return errNotNumber
	case f.decimalSeparator == 0:
		return errAmbiguous
	default:
		return errGrouping
	}
}

func findThousandsSeparator(text []byte, comma string) string {
	if text[0] == comma[0] {
		return comma
	}
	for _, separator := range thousandsSeparators {
		if bytes.HasPrefix(text, []byte(separator)) {
			return separator
		}
	}
	return ""
}

// cutSign also takes the minus sign U+2212, which some locales export.
func cutSign(text []byte) (rest []byte, isNegative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return bytes.CutPrefix(text, []byte("\u2212"))
}

func cutDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

// isNumeric reports whether a cell of no declared type is a number, with either
// decimal separator. It runs for each such cell, and rejects most at their first byte.
func isNumeric(cell []byte) bool {
	i := 0
	for i < len(cell) && cell[i] == ' ' {
		i++
	}
	if i < len(cell) && (cell[i] == '-' || cell[i] == '+') {
		i++
	}
	digitCount, pointCount, commaCount := 0, 0, 0
	for ; i < len(cell); i++ {
		switch c := cell[i]; {
		case c-'0' <= 9:
			digitCount++
		case c == '.':
			pointCount++
		case c == ',':
			commaCount++
		case digitCount == 0 || c != ' ' && c|0x20 != 'e':
			return false
		default:
			rest := bytes.TrimRight(cell[i:], " ")
			return pointCount <= 1 && (len(rest) == 0 || c != ' ' && exponent.Match(rest))
		}
	}
	return digitCount > 0 && (pointCount <= 1 || commaCount == 1)
}
