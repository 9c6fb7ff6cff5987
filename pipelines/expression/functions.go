package expression

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/builtin"

	"github.com/pipectl/pipectl/pipelines/decimal"
)

// A callFunc is a function or operator. Its errors never quote its arguments.
type callFunc func(m *machine, args []any) (any, error)

// A function is one that expr lacks, or one of expr's that needs to differ.
type function struct {
	call callFunc
	// signature points to a func type for the checker. Without it, expr's holds.
	signature any
}

// typeAware has the functions that get a typedText as it is. All others get its text.
var typeAware = []string{"min", "max", "type", "int", "get"}

// functions is what docs/expressions.md lists.
var functions = addEpochFunctions(map[string]function{
	"words":          {oneArg(words), new(func(string) []any)},
	"regex_find":     {withPattern(regexFind), new(func(text, pattern string) any)},
	"regex_find_all": {withPattern(regexFindAll), new(func(text, pattern string) []any)},
	"regex_groups":   {withPattern(regexGroups), new(func(text, pattern string) any)},
	"regex_replace":  {withPattern(regexReplace), new(func(text, pattern, replacement string) string)},
	"regex_split":    {withPattern(regexSplit), new(func(text, pattern string) []any)},
	"sha256":         {withTexts(sha256Hex), new(func(any) string)},
	"hmac_sha256":    {withTexts(hmacHex), new(func(message, secret any) string)},
	"crc32":          {withTexts(checksum), new(func(any) int)},
	"uuid":           {newUUID, new(func() string)},
	"div":            {divideIntegers, new(func(dividend, divisor any) int)},
	"format_time":    {formatTime, new(func(t any, format string, zone ...string) string)},
	"parse_time":     {parseTime, new(func(text, format string, zone ...string) time.Time)},
	"pick":           {keepFields(true), new(func(any, ...any) any)},
	"omit":           {keepFields(false), new(func(any, ...any) any)},

	"round":       {round, new(func(any, ...int) any)},
	"min":         {extreme(-1), new(func(any, ...any) any)},
	"max":         {extreme(+1), new(func(any, ...any) any)},
	"abs":         {call: withNumber(abs)},
	"ceil":        {call: withNumber(roundTo(0, decimal.Ceiling))},
	"floor":       {call: withNumber(roundTo(0, decimal.Floor))},
	"mean":        {call: mean},
	"median":      {call: median},
	"int":         {call: oneArg(toInt)},
	"float":       {call: oneArg(toFloat)},
	"string":      {call: withTexts(func(texts []string) any { return texts[0] })},
	"type":        {call: func(_ *machine, args []any) (any, error) { return typeOf(args[0]), nil }},
	"len":         {call: oneArg(length)},
	"toJSON":      {call: toJSON},
	"fromJSON":    {call: fromJSON},
	"indexOf":     {call: position(strings.Index)},
	"lastIndexOf": {call: position(strings.LastIndex)},
	"split":       {call: splitWithinBudget(getBuiltin("split"))},
	"splitAfter":  {call: splitWithinBudget(getBuiltin("splitAfter"))},
	"join":        {call: join(getBuiltin("join"))},
	"first":       {call: itemAt(0)},
	"last":        {call: itemAt(-1)},
	"get":         {call: getPath},
	"sort":        {call: sortList},
	"uniq":        {call: oneArg(uniq)},
	"keys":        {call: oneArg(keys)},
	"values":      {call: oneArg(values)},
	"toPairs":     {call: oneArg(toPairs)},
	"fromPairs":   {call: oneArg(fromPairs)},
	"merge":       {call: merge},
	"now":         {call: now},
	"date":        {call: date},
	"timezone":    {call: timezone},
})

// errorMessages replace the errors of expr's built-in functions, which quote their input.
var errorMessages = map[string]error{
	"duration":   errors.New("the text is not a duration such as 1h30m; the longest unit is h"),
	"fromBase64": errors.New("the text is not base64"),
	"repeat":     errors.New("the count is negative"),
}

func findFunction(name string) callFunc {
	call := functions[name].call
	if call == nil {
		call = getBuiltin(name)
	}
	if !slices.Contains(typeAware, name) {
		call = withPlainTexts(call)
	}
	if name == "first" || name == "last" || name == "get" {
		return call // what they return exists already
	}
	return withMemoryAccounting(call)
}

func withMemoryAccounting(fn callFunc) callFunc {
	return func(m *machine, args []any) (any, error) {
		result, err := fn(m, args)
		if err != nil {
			return nil, err
		}
		return result, m.accountMemory(result)
	}
}

// getBuiltin calls one of expr's functions, which panic on the wrong kind of argument.
func getBuiltin(name string) callFunc {
	f := builtin.Builtins[builtin.Index[name]]
	return func(m *machine, args []any) (result any, err error) {
		defer func() {
			if recover() != nil {
				result, err = nil, newOperandTypeError(args...)
			}
		}()
		for i, arg := range args {
			switch n := numberOf(arg); {
			case n.isOutOfRange():
				return nil, errOutOfRange
			case n.kind == intKind:
				args[i] = n.boxed()
			case n.isNumber():
				args[i] = n.float()
			}
		}
		switch {
		case f.Fast != nil:
			result = f.Fast(args[0])
		case f.Safe != nil:
			result, _, err = f.Safe(maxItems, args...)
		default:
			result, err = f.Func(args...)
		}
		switch {
		case err == nil:
			return wrapBuiltin(result)
		case err.Error() == exprOutOfMemory:
			return nil, errMemory
		case errorMessages[name] != nil:
			return nil, errorMessages[name]
		default:
			return nil, newOperandTypeError(args...)
		}
	}
}

// wrapBuiltin converts the result of a built-in function to this package's value types.
func wrapBuiltin(result any) (any, error) {
	switch result := result.(type) {
	case float64:
		return boxResult(finite(result))
	case []string:
		return listOf(result), nil
	case []any:
		if result == nil {
			return []any{}, nil // ?? would take it for nil
		}
	}
	return result, nil
}

func listOf(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// oneArg adapts a function of one argument, which is not nil.
func oneArg[T any](fn func(T) (any, error)) callFunc {
	return func(_ *machine, args []any) (any, error) {
		if arg, ok := args[0].(T); ok {
			return fn(arg)
		}
		return nil, newOperandTypeError(args...)
	}
}

func twoOf[A, B any](args []any) (A, B, bool) {
	a, aOK := args[0].(A)
	b, bOK := args[1].(B)
	return a, b, aOK && bOK
}
