package expression

import (
	"errors"
	"math"
	"strconv"

	"github.com/pipectl/pipectl/pipelines/decimal"
)

var (
	errZero      = errors.New("division by zero")
	errRemainder = errors.New("a remainder needs integers; convert with int()")
)

// calculate applies one of + - * / % ^ to two parsed numbers.
func calculate(operator byte, a, b operand) (operand, error) {
	exact := operator != '/' && operator != '^'
	switch {
	case exact && a.kind == intKind && b.kind == intKind:
		return calculateInts(operator, a.bits, b.bits)
	case exact && operator != '%' && a.isScaled() && b.isScaled():
		if d, fits := calculateDecimals(operator, a.decimal(), b.decimal()); fits {
			return decimalOperand(d), nil
		}
		exact = !decimal.IsTooLong(operator, a.decimal(), b.decimal())
	case a.isOutOfRange() || b.isOutOfRange():
		return operand{}, errOutOfRange
	case operator == '%':
		return operand{}, errRemainder
	}
	if exact && a.kind != floatKind && b.kind != floatKind {
		if result, fits := decimal.CalculateNumerals(operator, a.digits(), b.digits()); result != "" {
			return resultOfNumeral(result, fits)
		}
	}
	return calculateFloats(operator, a.float(), b.float())
}

func calculateInts(operator byte, x, y int64) (operand, error) {
	if operator == '%' {
		if y == 0 {
			return operand{}, errZero
		}
		return intOperand(x % y), nil
	}
	result, fits := calculateDecimals(operator, decimal.Decimal{Coefficient: x}, decimal.Decimal{Coefficient: y})
	if !fits {
		return operand{}, errOverflow
	}
	return intOperand(result.Coefficient), nil
}

func calculateDecimals(operator byte, x, y decimal.Decimal) (result decimal.Decimal, fits bool) {
	switch operator {
	case '+':
		return decimal.Add(x, y)
	case '-':
		return decimal.Subtract(x, y)
	default:
		return decimal.Multiply(x, y)
	}
}

func calculateFloats(operator byte, x, y float64) (operand, error) {
	switch operator {
	case '+':
		return finite(x + y)
	case '-':
		return finite(x - y)
	case '*':
		return finite(x * y)
	case '/':
		if y == 0 {
			return operand{}, errZero
		}
		return finite(x / y)
	default:
		return finite(math.Pow(x, y))
	}
}

// resultOfNumeral keeps a long result if it is exact, and else rounds it to a float.
func resultOfNumeral(result string, exact bool) (operand, error) {
	f, err := strconv.ParseFloat(result, 64)
	if err != nil || !exact {
		return finite(f)
	}
	return numeralOperand(result).parsed(), nil
}

func negate(n operand) (operand, error) { return calculate('*', intOperand(-1), n) }

// roundNumber rounds a parsed number by the digits that it prints as, so that 1.005
// becomes 1.01 even as a float, which lies just below it. Integers stay as they are.
func roundNumber(n operand, places uint8, mode decimal.RoundingMode) (operand, error) {
	if n.isOutOfRange() {
		return operand{}, errOutOfRange
	}
	if n.kind == floatKind {
		var buffer [32]byte
		if d, ok := decimal.Parse(stringOf(appendFinite(buffer[:0], n.float()))); ok {
			n = decimalOperand(d)
		}
	}
	switch n.kind {
	case intKind:
		return n, nil
	case decimalKind:
		return decimalOperand(n.decimal().Round(places, mode)), nil
	}
	if result, exact := decimal.RoundNumeral(n.digits(), places, mode); result != "" {
		return resultOfNumeral(result, exact)
	}
	return roundNumber(floatOperand(n.float()), places, mode)
}

// addToSum adds a parsed number within the range of floats.
func addToSum(sum *decimal.Sum, n operand) {
	switch n.kind {
	case floatKind:
		sum.AddFloat(n.float())
	case numeralKind:
		sum.AddNumeral(n.text)
	default:
		sum.Add(n.decimal())
	}
}
