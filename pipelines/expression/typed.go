package expression

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// A typedText is a string that had a tag. Operators and functions that know its type
// use that; to all others it is its text.
type typedText struct {
	textType record.Type
	text     string
}

// ErrUntypedCell is the error for ordering or adding cells of [record.NumericCell].
var ErrUntypedCell = errors.New("a table cell that represents a number is text, by which 9.50 sorts above 120.00; " +
	"convert it with float() or string(), or declare its column in the source's `types`")

// ErrNaN is the error for ordering NaN.
var ErrNaN = errors.New(`NaN has no order; filter it out with != "NaN"`)

func isCell(v any) bool {
	typed, ok := v.(typedText)
	return ok && typed.textType == record.NumericCell
}

// asPlainText returns a typedText as a string, and any other value unchanged.
func asPlainText(v any) any {
	if typed, ok := v.(typedText); ok {
		return typed.text
	}
	return v
}

// withPlainTexts adapts a function that has no use for the types of its text arguments.
func withPlainTexts(fn callFunc) callFunc {
	return func(m *machine, args []any) (any, error) {
		for i, arg := range args {
			args[i] = asPlainText(arg)
		}
		return fn(m, args)
	}
}

// asTemporal returns a typedText that is a time or a duration as one, and any other
// value unchanged.
func asTemporal(v any) any {
	switch typed, _ := v.(typedText); typed.textType {
	case record.Time:
		if t, err := timestamp.Parse(typed.text); err == nil {
			return t
		}
	case record.Duration:
		if d, err := time.ParseDuration(typed.text); err == nil {
			return d
		}
	}
	return v
}

// compareScalars orders two values that are not containers. Text beside a typed value
// is read as that type if it can be, and two texts otherwise compare by their bytes.
func compareScalars(a, b operand) (order int, ordered bool) {
	if a.isNumber() && b.isNumber() {
		return compareNumbers(a.parsed(), b.parsed()), true
	}
	if a.textType == record.NumericCell || b.textType == record.NumericCell {
		return 0, false
	}
	switch textType := cmp.Or(a.getType(), b.getType()); textType {
	case record.Time:
		order, ordered = compareAs(a, b, operand.toTime, time.Time.Compare)
	case record.Duration:
		order, ordered = compareAs(a, b, operand.toDuration, cmp.Compare)
	case record.Bytes:
		order, ordered = compareAs(a, b, operand.toBytes, bytes.Compare)
	case record.NonFinite:
		return compareAs(a, b, operand.toExtendedFloat, cmp.Compare)
	}
	if !ordered && a.kind == textKind && b.kind == textKind {
		return strings.Compare(a.text, b.text), true
	}
	return order, ordered
}

func compareAs[T any](a, b operand, convert func(operand) (T, bool), compare func(T, T) int) (order int, ordered bool) {
	x, xOK := convert(a)
	y, yOK := convert(b)
	if !xOK || !yOK {
		return 0, false
	}
	return compare(x, y), true
}

// equalScalars takes two decided operands, of which one at most is a container.
func equalScalars(a, b operand) bool {
	switch {
	case a.kind == textKind && b.kind == textKind && (a.textType == 0 && b.textType == 0 || a.text == b.text):
		return a.text == b.text
	case a.textType == record.NumericCell && b.isNumber():
		return equalScalars(toResult(parseNumberText(a.text)), b)
	case b.textType == record.NumericCell && a.isNumber():
		return equalScalars(b, a)
	}
	if order, ordered := compareScalars(a, b); ordered {
		return order == 0
	}
	return a.kind == b.kind && a.bits == b.bits && a.text == b.text
}

func (o operand) getType() record.Type {
	if o.kind == timeKind {
		return record.Time
	}
	return o.textType
}

func (o operand) toTime() (time.Time, bool) {
	if o.kind != textKind {
		return time.Unix(0, o.bits).UTC(), o.kind == timeKind
	}
	t, err := timestamp.Parse(o.text)
	return t, err == nil
}

func (o operand) toDuration() (time.Duration, bool) {
	d, err := time.ParseDuration(o.text)
	return d, o.kind == textKind && err == nil
}

func (o operand) toBytes() ([]byte, bool) {
	data, err := base64.StdEncoding.DecodeString(o.text)
	return data, o.textType == record.Bytes && err == nil
}

// toExtendedFloat is for comparing with an infinity. NaN has no order.
func (o operand) toExtendedFloat() (float64, bool) {
	if o.isNumber() {
		return 0, true
	}
	f, _ := strconv.ParseFloat(o.text, 64)
	return f, o.kind == textKind && math.IsInf(f, 0)
}
