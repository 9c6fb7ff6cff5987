package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

// operators contains the binary operators that evaluate both sides.
var operators = map[string]callFunc{
	"+": arithmetic('+'), "-": arithmetic('-'), "*": arithmetic('*'), "/": arithmetic('/'),
	"%": arithmetic('%'), "**": arithmetic('^'), "^": arithmetic('^'),

	"==": func(_ *machine, args []any) (any, error) { return equal(args[0], args[1]), nil },
	"!=": func(_ *machine, args []any) (any, error) { return !equal(args[0], args[1]), nil },
	"<":  ordering("<"), "<=": ordering("<="), ">": ordering(">"), ">=": ordering(">="),

	"contains": textTest("contains"), "startsWith": textTest("startsWith"), "endsWith": textTest("endsWith"),
	"matches": falseForNil(withPlainTexts(withPattern(matches))),
	"in":      in,
	"..":      withMemoryAccounting(makeRange),
}

// orderings map an operator to its predicate on the result of a comparison.
var orderings = map[string]func(order int) bool{
	"<":  func(order int) bool { return order < 0 },
	"<=": func(order int) bool { return order <= 0 },
	">":  func(order int) bool { return order > 0 },
	">=": func(order int) bool { return order >= 0 },
}

var textTests = map[string]func(text, part string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

func boxResult(o operand, err error) (any, error) { return o.boxed(), err }

func arithmetic(operator byte) callFunc {
	return func(m *machine, args []any) (any, error) {
		if a, b := numberOf(args[0]), numberOf(args[1]); a.isNumber() && b.isNumber() {
			return boxResult(calculate(operator, a, b))
		}
		if isCell(args[0]) && isCell(args[1]) {
			return nil, ErrUntypedCell
		}
		if a, b, ok := twoOf[string, string](args); ok && operator == '+' {
			return concatenate(m, a, b)
		}
		result, err := calculateTimes(operator, []any{asTemporal(args[0]), asTemporal(args[1])})
		if a, b, ok := twoOf[string, string]([]any{asPlainText(args[0]), asPlainText(args[1])}); ok && operator == '+' && err != nil {
			return concatenate(m, a, b)
		}
		return result, err
	}
}

func concatenate(m *machine, a, b string) (any, error) {
	joined := a + b
	return joined, m.accountMemory(joined)
}

func minus(_ *machine, args []any) (any, error) {
	if n := numberOf(args[0]); n.isNumber() {
		return boxResult(negate(n))
	}
	return nil, newOperandTypeError(args...)
}

func plus(_ *machine, args []any) (any, error) {
	if numberOf(args[0]).isNumber() {
		return args[0], nil
	}
	return nil, newOperandTypeError(args...)
}

// equal compares numbers by size, and mappings in any order. It keeps a stack
// of its own, since an expression can build a value of any depth.
func equal(a, b any) bool {
	var pending []any
	for {
		switch x := a.(type) {
		case []any:
			y, ok := b.([]any)
			if !ok || len(x) != len(y) {
				return false
			}
			for i := range x {
				pending = append(pending, x[i], y[i])
			}
		case object:
			y, ok := b.(object)
			if !ok || len(x.names) != len(y.names) {
				return false
			}
			for i, name := range x.names {
				if y.find(name) < 0 {
					return false
				}
				pending = append(pending, x.values[i], y.get(name))
			}
		default:
			if !equalBoxedScalars(a, b) {
				return false
			}
		}
		last := len(pending) - 2
		if last < 0 {
			return true
		}
		a, b, pending = pending[last], pending[last+1], pending[:last]
	}
}

// equalBoxedScalars takes a scalar and any value.
func equalBoxedScalars(a, b any) bool {
	if order, ordered := compare(a, b); ordered {
		return order == 0
	}
	x, y := toResult(scalarOf(a)), toResult(scalarOf(b))
	return x.kind != fallback && y.kind != fallback && equalScalars(x, y)
}

// compare orders two numbers, texts, times, durations or bytes.
func compare(a, b any) (order int, ordered bool) {
	if x, y, ok := twoOf[time.Time, time.Time]([]any{a, b}); ok {
		return x.Compare(y), true // also beyond the years that an operand holds
	}
	return compareScalars(toResult(scalarOf(a)), toResult(scalarOf(b)))
}

// newOrderingError is the error for two values that compare does not order.
func newOrderingError(a, b any) error {
	nan := typedText{record.NonFinite, "NaN"}
	switch {
	case a != nil && b != nil && (isCell(a) || isCell(b)):
		return ErrUntypedCell
	case equalBoxedScalars(nan, a) || equalBoxedScalars(nan, b):
		return ErrNaN
	default:
		return newOperandTypeError(a, b)
	}
}

func ordering(operator string) callFunc {
	holds := orderings[operator]
	return func(_ *machine, args []any) (any, error) {
		if order, ordered := compare(args[0], args[1]); ordered {
			return holds(order), nil
		}
		return nil, newOrderingError(args[0], args[1])
	}
}

func falseForNil(fn callFunc) callFunc {
	return func(m *machine, args []any) (any, error) {
		if args[0] == nil || args[1] == nil {
			return false, nil
		}
		return fn(m, args)
	}
}

func textTest(operator string) callFunc {
	holds := textTests[operator]
	return falseForNil(withPlainTexts(func(_ *machine, args []any) (any, error) {
		if text, part, ok := twoOf[string, string](args); ok {
			return holds(text, part), nil
		}
		if _, isList := args[0].([]any); isList && operator == "contains" {
			return nil, errors.New("invalid operand type: a list; write `item in list`")
		}
		return nil, newOperandTypeError(args...)
	}))
}

func in(_ *machine, args []any) (any, error) {
	switch within := args[1].(type) {
	case nil:
		return false, nil
	case []any:
		return slices.ContainsFunc(within, func(item any) bool { return equal(item, args[0]) }), nil
	case object:
		name, err := fieldName(args[0])
		return err == nil && within.find(name) >= 0, nil
	default:
		return nil, newOperandTypeError(args...)
	}
}

func rangeOf(args []any) (first, last int, err error) {
	first, firstOK := toInteger(args[0])
	last, lastOK := toInteger(args[1])
	if !firstOK || !lastOK {
		return 0, 0, newOperandTypeError(args...)
	}
	return first, last, nil
}

func makeRange(_ *machine, args []any) (any, error) {
	first, last, err := rangeOf(args)
	if err != nil || last < first {
		return []any{}, err
	}
	if uint(last-first) >= maxItems {
		return nil, errMemory
	}
	list := make([]any, last-first+1)
	for i := range list {
		list[i] = first + i
	}
	return list, nil
}

// inRange is `n in first..last`, without the list.
func inRange(_ *machine, args []any) (any, error) {
	first, last, err := rangeOf(args[1:])
	n, whole := toInteger(args[0])
	return whole && first <= n && n <= last, err
}

func requireBool(_ *machine, args []any) (any, error) {
	if _, ok := args[0].(bool); !ok {
		return nil, newNotBoolError(args[0])
	}
	return args[0], nil
}

func newNotBoolError(v any) error {
	if v == nil {
		return fmt.Errorf("the condition is nil, not true or false; %w, as in `?? false`", errNil)
	}
	return fmt.Errorf("the condition is %s, not true or false", describeType(v))
}

func requireList(_ *machine, args []any) (any, error) {
	if _, ok := args[0].([]any); !ok {
		return nil, newNotListError(args[0])
	}
	return args[0], nil
}

func newNotListError(v any) error {
	if v == nil {
		return fmt.Errorf("needs a list, not nil; %w, as in `?? []`", errNil)
	}
	return fmt.Errorf("needs a list, not %s", describeType(v))
}
