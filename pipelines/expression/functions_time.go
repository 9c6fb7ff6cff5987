package expression

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/pipectl/pipectl/pipelines/timestamp"
)

// A zone hides a location's pointer, which expr would follow.
type zone struct{ location *time.Location }

var (
	errDurationRange = errors.New("the duration is longer than 292 years")
	errZone          = errors.New("the text does not name a time zone, such as Europe/Berlin or UTC")
)

// methodNames are all the Go methods that an expression can call, on a time or
// a duration.
var methodNames = []string{
	"Year", "Month", "Day", "Hour", "Minute", "Second", "Nanosecond", "Weekday", "YearDay",
	"Unix", "UnixMilli", "UnixMicro", "UnixNano", "Format", "String", "IsZero", "In", "UTC",
	"Add", "AddDate", "Sub", "Before", "After", "Equal", "Compare", "Round", "Truncate",
	"Hours", "Minutes", "Seconds", "Milliseconds", "Microseconds", "Nanoseconds", "Abs",
}

// callMethod takes the receiver, one of methodNames, and the arguments.
func callMethod(_ *machine, args []any) (any, error) {
	var method reflect.Value
	receiver, name, args := asTemporal(args[0]), args[1].(string), args[2:]
	switch receiver.(type) {
	case nil:
		return nil, nil
	case time.Time, time.Duration:
		method = reflect.ValueOf(receiver).MethodByName(name)
	}
	if !method.IsValid() {
		return nil, fmt.Errorf("%s has no such method", describeType(receiver))
	}
	if expected := method.Type().NumIn(); expected != len(args) {
		return nil, fmt.Errorf("got %d arguments, expected %d", len(args), expected)
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		if z, ok := arg.(zone); ok {
			arg = z.location
		} else if n, ok := toInteger(arg); ok {
			arg = n
		} else {
			arg = asPlainText(asTemporal(arg))
		}
		if in[i] = reflect.ValueOf(arg); arg == nil || in[i].Type() != method.Type().In(i) {
			return nil, newOperandTypeError(args...)
		}
	}
	result := method.Call(in)[0]
	if result.CanInt() && result.Type() != reflect.TypeFor[time.Duration]() {
		return int(result.Int()), nil
	}
	return result.Interface(), nil
}

// calculateTimes is the arithmetic of times and durations.
func calculateTimes(operator byte, args []any) (any, error) {
	adds := operator == '+' || operator == '-'
	if t, d, ok := twoOf[time.Time, time.Duration](args); ok && adds {
		if operator == '-' {
			d = -d
		}
		return t.Add(d), nil
	}
	if d, t, ok := twoOf[time.Duration, time.Time](args); ok && operator == '+' {
		return t.Add(d), nil
	}
	if end, start, ok := twoOf[time.Time, time.Time](args); ok && operator == '-' {
		if d := end.Sub(start); start.Add(d).Equal(end) {
			return d, nil
		}
		return nil, errDurationRange
	}
	a, aIsDuration := nanosOf(args[0])
	b, bIsDuration := nanosOf(args[1])
	scales := operator == '*' && aIsDuration != bIsDuration && a.isNumber() && b.isNumber()
	if sums := adds && aIsDuration && bIsDuration; !sums && !scales {
		return nil, newOperandTypeError(args...)
	}
	nanos, err := calculate(operator, a, b)
	if err == nil {
		nanos, err = truncate(nanos)
	}
	if err != nil {
		return nil, errDurationRange
	}
	return time.Duration(nanos.bits), nil
}

func nanosOf(v any) (n operand, isDuration bool) {
	if d, ok := v.(time.Duration); ok {
		return intOperand(int64(d)), true
	}
	return numberOf(v), false
}

// now has microseconds, which is the most that databases and most schemas keep.
func now(*machine, []any) (any, error) { return time.Now().UTC().Truncate(time.Microsecond), nil }

func loadZone(name string) (*time.Location, error) {
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, errZone
	}
	return location, nil
}

// getZone returns the zone that an optional last argument names, or else fallback.
func (m *machine) getZone(args []any, fallback *time.Location) (*time.Location, error) {
	if len(args) == 0 {
		return fallback, nil
	}
	name, ok := args[0].(string)
	if !ok || len(args) > 1 {
		return nil, newOperandTypeError(args...)
	}
	return m.zones.get(name, loadZone)
}

func timezone(m *machine, args []any) (any, error) {
	location, err := m.getZone(args, nil)
	return zone{location}, err
}

// date is date(time), date(text) or date(text, layout, zone?).
func date(m *machine, args []any) (any, error) {
	if len(args) == 1 {
		t, err := timeOfArgument(args[0])
		if text, isText := args[0].(string); isText && err != nil {
			if timeOfDay, notTimeOfDay := time.Parse(time.TimeOnly, text); notTimeOfDay == nil {
				return timeOfDay, nil
			}
		}
		return t, err
	}
	text, layout, ok := twoOf[string, string](args)
	if !ok {
		return nil, newOperandTypeError(args...)
	}
	location, zoneErr := m.getZone(args[2:], time.UTC)
	layout, err := m.parseLayouts.get(layout, func(layout string) (string, error) { return layout, timestamp.CheckParseLayout(layout) })
	if err = cmp.Or(err, zoneErr); err != nil {
		return nil, err
	}
	return timestamp.ParseLayout(text, layout, location)
}

func parseTime(m *machine, args []any) (any, error) {
	text, formatText, ok := twoOf[string, string](args)
	if !ok {
		return nil, newOperandTypeError(args...)
	}
	location, zoneErr := m.getZone(args[2:], time.UTC)
	format, err := m.parseFormats.get(formatText, timestamp.NewParseFormat)
	if err = cmp.Or(err, zoneErr); err != nil {
		return nil, err
	}
	return format.Parse(text, location)
}

func formatTime(m *machine, args []any) (any, error) {
	formatText, ok := args[1].(string)
	if !ok {
		return nil, newOperandTypeError(args...)
	}
	t, timeErr := timeOfArgument(args[0])
	// UTC by default, since a time loses its offset between steps.
	location, zoneErr := m.getZone(args[2:], time.UTC)
	format, err := m.formats.get(formatText, timestamp.NewFormat)
	if err = cmp.Or(timeErr, err, zoneErr); err != nil {
		return nil, err
	}
	return stringOf(format.Append(nil, t.In(location))), nil
}
