package expression

import (
	"errors"
	"math"

	"github.com/pipectl/pipectl/pipelines/decimal"
)

// withNumber adapts a function of one parsed number.
func withNumber(fn func(operand) (operand, error)) callFunc {
	return func(_ *machine, args []any) (any, error) {
		if n := numberOf(args[0]); n.isNumber() {
			return boxResult(fn(n))
		}
		return nil, newOperandTypeError(args...)
	}
}

func abs(n operand) (operand, error) {
	switch {
	case n.isOutOfRange():
		return operand{}, errOutOfRange
	case compareNumbers(n, intOperand(0)) < 0:
		return negate(n)
	default:
		return n, nil
	}
}

func roundTo(places uint8, mode decimal.RoundingMode) func(operand) (operand, error) {
	return func(n operand) (operand, error) { return roundNumber(n, places, mode) }
}

const maxPlaces = 18

var errPlaces = errors.New("takes a number and 0 to 18 decimal places")

// getPlaces returns the optional argument of round.
func getPlaces(args []any) (uint8, error) {
	if len(args) == 0 {
		return 0, nil
	}
	places, ok := toInteger(args[0])
	if !ok || places < 0 || places > maxPlaces || len(args) > 1 {
		return 0, errPlaces
	}
	return uint8(places), nil
}

func round(m *machine, args []any) (any, error) {
	places, err := getPlaces(args[1:])
	if err != nil {
		return nil, err
	}
	return withNumber(roundTo(places, decimal.HalfAwayFromZero))(m, args)
}

// divideIntegers rounds toward zero, to agree with the operator %.
func divideIntegers(_ *machine, args []any) (any, error) {
	dividend, dividendOK := toInteger(args[0])
	divisor, divisorOK := toInteger(args[1])
	switch {
	case !dividendOK || !divisorOK:
		return nil, newOperandTypeError(args...)
	case divisor == 0:
		return nil, errZero
	case divisor == -1:
		return boxResult(negate(intOperand(int64(dividend))))
	default:
		return dividend / divisor, nil
	}
}

// sum adds a list of numbers as the aggregate of that name does.
func sum(_ *machine, args []any) (any, error) {
	total, onlyIntegers, err := addItems(args[0].([]any))
	switch {
	case err != nil:
		return nil, err
	case total.Inexact:
		return boxResult(finite(total.Float()))
	}
	n := numeralOperand(stringOf(total.AppendExact(nil))).parsed()
	if n.kind == intKind && !onlyIntegers {
		n.kind = decimalKind
	}
	return n.boxed(), nil
}

func addItems(items []any) (total decimal.Sum, onlyIntegers bool, _ error) {
	onlyIntegers = true
	for _, item := range items {
		n := numberOf(item)
		if !n.isNumber() {
			return total, false, newOperandTypeError(item)
		}
		if n.kind == numeralKind && math.IsInf(n.float(), 0) {
			return total, false, errNotFinite
		}
		addToSum(&total, n)
		onlyIntegers = onlyIntegers && n.kind == intKind
	}
	return total, onlyIntegers, nil
}

func mean(m *machine, args []any) (any, error) {
	items, err := leaves(m, args)
	if err != nil {
		return nil, err
	}
	total, _, err := addItems(items)
	if err != nil {
		return nil, err
	}
	return boxResult(finite(total.Divide(uint64(max(len(items), 1)))))
}

func median(m *machine, args []any) (any, error) {
	items, err := leaves(m, args)
	if err == nil {
		_, _, err = addItems(items)
	}
	if err != nil || len(items) == 0 {
		return 0.0, err
	}
	sorted, _ := sortBy(items, items, nil) // numbers always have an order
	return mean(m, sorted.([]any)[(len(items)-1)/2:len(items)/2+1])
}

var flatten = getBuiltin("flatten")

// leaves returns the arguments, with every list replaced by its items.
func leaves(m *machine, args []any) ([]any, error) {
	flat, err := flatten(m, []any{args})
	list, _ := flat.([]any)
	return list, err
}

// extreme is min for the sign -1, and max for +1.
func extreme(sign int) callFunc {
	return func(m *machine, args []any) (any, error) {
		items, err := leaves(m, args)
		if err != nil || len(items) == 0 {
			return nil, err
		}
		if err := requireOrdered(items); err != nil {
			return nil, err
		}
		best := items[0]
		for _, item := range items {
			if order, _ := compare(item, best); order == sign {
				best = item
			}
		}
		return best, nil
	}
}
