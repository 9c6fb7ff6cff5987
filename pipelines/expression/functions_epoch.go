package expression

import (
	"errors"
	"time"

	"github.com/pipectl/pipectl/pipelines/decimal"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// epochUnits has the suffix of each from_epoch_* and to_epoch_* function.
var epochUnits = map[string]time.Duration{
	"days": timestamp.Day, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
}

func addEpochFunctions(table map[string]function) map[string]function {
	for suffix, unit := range epochUnits {
		table["from_epoch_"+suffix] = function{call: fromEpoch(unit), signature: new(func(any) any)}
		table["to_epoch_"+suffix] = function{call: toEpoch(unit), signature: new(func(any) int)}
	}
	return table
}

func fromEpoch(unit time.Duration) callFunc {
	return func(_ *machine, args []any) (any, error) {
		if count := numberOf(args[0]); count.isNumber() {
			return timeOfEpochCount(count, unit)
		}
		return nil, newOperandTypeError(args[0], 0)
	}
}

// timeOfEpochCount takes a parsed number, whose fraction counts to the nanosecond.
func timeOfEpochCount(count operand, unit time.Duration) (time.Time, error) {
	if count.kind == intKind {
		return timestamp.FromEpoch(count.bits, unit)
	}
	if count.kind == floatKind {
		count = numeralOperand(count.digits()).parsed()
	}
	whole, err := truncate(count)
	if err != nil {
		return time.Time{}, timestamp.ErrYearRange
	}
	t, err := timestamp.FromEpoch(whole.bits, unit)
	fraction := toResult(calculate('-', count, whole))
	nanoseconds := toResult(roundNumber(toResult(calculate('*', fraction, intOperand(int64(unit)))), 0, decimal.Floor))
	return t.Add(time.Duration(nanoseconds.bits)), err
}

func toEpoch(unit time.Duration) callFunc {
	return func(_ *machine, args []any) (any, error) {
		t, err := timeOfArgument(args[0])
		if err != nil {
			return nil, err
		}
		count, err := timestamp.ToEpoch(t, unit)
		return int(count), err
	}
}

// timeOfArgument takes a time, or text that represents one.
func timeOfArgument(v any) (time.Time, error) {
	switch v := v.(type) {
	case time.Time:
		return v, nil
	case string:
		return timestamp.Parse(v)
	}
	if numberOf(v).isNumber() {
		return time.Time{}, errors.New("expected a time, got a number; convert it with from_epoch_s() or from_epoch_ms()")
	}
	return time.Time{}, newOperandTypeError(v)
}

var errNotTimestamp = errors.New("it is not a time, text that represents one, or whole epoch milliseconds; " +
	"convert other numbers with from_epoch_s() or from_epoch_ms()")

// ToEpochMillis reads d as the timestamp of a record.
func (d *Datum) ToEpochMillis() (int64, error) {
	switch d.Kind {
	case Time:
		return time.Unix(0, d.Int).UnixMilli(), nil
	case Text:
		t, err := timestamp.Parse(stringOf(d.Data))
		return t.UnixMilli(), err
	}
	if millis, whole := d.ToInt(); whole {
		return millis, timestamp.CheckEpoch(millis, time.Millisecond)
	}
	return 0, errNotTimestamp
}
