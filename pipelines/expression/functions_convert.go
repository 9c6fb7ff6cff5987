package expression

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	errNotInteger = errors.New("the text is not an integer")
	errNotNumber  = errors.New("the text is not a finite number")
)

var typedTextNames = map[record.Type]string{
	record.Bytes: "bytes", record.Time: "time.Time", record.Duration: "time.Duration", record.NonFinite: "float", record.NumericCell: "string",
}

// typeOf uses the names of expr's type().
func typeOf(v any) string {
	switch v := v.(type) {
	case nil:
		return "nil"
	case bool:
		return "bool"
	case int:
		return "int"
	case float64, decimal.Decimal:
		return "float"
	case numeral:
		if isIntegral(string(v)) {
			return "int"
		}
		return "float"
	case string:
		return "string"
	case typedText:
		return typedTextNames[v.textType]
	case []any:
		return "array"
	case object:
		return "map"
	case time.Time:
		return "time.Time"
	case time.Duration:
		return "time.Duration"
	default:
		return "time.Location"
	}
}

func toInt(v any) (any, error) {
	if d, ok := asTemporal(v).(time.Duration); ok {
		return int(d), nil
	}
	return convert(v, intOf)
}

func toFloat(v any) (any, error) { return convert(v, floatOf) }

func convert(v any, to func(operand) (operand, error)) (any, error) {
	if text, ok := asPlainText(v).(string); ok {
		return boxResult(to(textOperand(text)))
	}
	if n := numberOf(v); n.isNumber() {
		return boxResult(to(n))
	}
	return nil, newOperandTypeError(v)
}

// intOf converts text or a parsed number.
func intOf(o operand) (operand, error) {
	if o.kind != textKind {
		return truncate(o)
	}
	switch n, err := strconv.Atoi(o.text); {
	case err == nil:
		return intOperand(int64(n)), nil
	case errors.Is(err, strconv.ErrRange):
		return operand{}, errOverflow
	default:
		return operand{}, errNotInteger
	}
}

// floatOf converts text or a parsed number to one that need not be whole: a decimal
// if that represents it, and else the nearest float.
func floatOf(o operand) (operand, error) {
	const maxExactInteger = 1 << 53
	switch {
	case o.kind == textKind:
		n, err := parseNumberText(o.text)
		if err != nil {
			return operand{}, err
		}
		return floatOf(n)
	case o.kind == decimalKind, o.kind == intKind && -maxExactInteger <= o.bits && o.bits <= maxExactInteger:
		return decimalOperand(o.decimal()), nil
	default:
		return finite(o.float())
	}
}

// parseNumberText reads what strconv does as a parsed number.
func parseNumberText(text string) (operand, error) {
	if n := numeralOperand(text).parsed(); n.kind != numeralKind {
		return n, nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return operand{}, errNotNumber
	}
	return finite(f)
}

func toJSON(_ *machine, args []any) (any, error) { return toPlainJSON(args[0]) }

func fromJSON(m *machine, args []any) (any, error) {
	text, ok := args[0].(string)
	if !ok {
		return nil, newOperandTypeError(args...)
	}
	data := record.TrimByteOrderMark(bytesOf(text))
	if !isValid(data) {
		return nil, fmt.Errorf("the text is not JSON (%s)", DescribeSyntaxError(data))
	}
	v, err := m.reader.decode(data)
	m.usedBytes += m.reader.items * itemBytes
	return v, err
}
