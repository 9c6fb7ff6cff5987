package sql

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

var (
	errNotTime   = errors.New("expected a time, text that represents one, or epoch milliseconds")
	errYearRange = errors.New("the time is outside the years 1 to 9999")
	errNotDate   = errors.New(`the column stores dates, and this has a time of day; use format_time(time, "%Y-%m-%d")`)
	errNotClock  = errors.New(`expected a time of day such as "13:30:00", or a duration; for a time, use format_time(time, "%H:%M:%S")`)
	errNotPeriod = errors.New(`expected a duration, or text such as "1h30m", "01:30:00" or "3 days"; a number has no unit, so multiply it by duration("1s")`)
)

// getResolution returns the unit of a time with that many fractional digits.
func getResolution(digitCount int) time.Duration {
	resolution := time.Second
	for range digitCount {
		resolution /= 10
	}
	return resolution
}

// checkResolution rejects what some servers round and others truncate.
func (t *columnType) checkResolution(nanoseconds time.Duration, d *expression.Datum) error {
	if nanoseconds%t.resolution == 0 {
		return nil
	}
	unit, operand := strings.Replace(t.resolution.String(), "µ", "u", 1), "x"
	const problem = "the value is more precise than the column, whose unit is "
	switch {
	case d.Kind == expression.Int:
		operand = "from_epoch_ms(x)"
	case d.Kind != expression.Text:
	case t.family == timestampFamily:
		operand = "date(x)"
	case bytes.IndexByte(d.Data, ':') < 0:
		operand = "duration(x)"
	default:
		return errors.New(problem + unit + `; drop the fraction with regex_replace(x, "[.][0-9]+", "")`)
	}
	return fmt.Errorf(problem+`%s; use %s.Truncate(duration("%[1]s"))`, unit, operand)
}

// convertTime gives the server UTC: a column with no zone would ignore any other.
func (t *columnType) convertTime(d *expression.Datum, arena *record.Arena) (cell, error) {
	at, err := toTime(d)
	if err != nil {
		return cell{}, err
	}
	if year := at.UTC().Year(); year < 1 || year > 9999 {
		return cell{}, errYearRange
	}
	var buffer [len(time.RFC3339Nano)]byte
	if t.family == dateFamily {
		if hour, minute, second := at.Clock(); hour+minute+second+at.Nanosecond() > 0 {
			return cell{}, errNotDate
		}
		return newTextCell(arena.Copy(at.AppendFormat(buffer[:0], time.DateOnly))), nil
	}
	c := newTextCell(arena.Copy(at.UTC().AppendFormat(buffer[:0], t.timeLayout)))
	c.bits = at.UnixMicro()
	return c, t.checkResolution(time.Duration(at.Nanosecond()), d)
}

func toTime(d *expression.Datum) (time.Time, error) {
	switch d.Kind {
	case expression.Time:
		return time.Unix(0, d.Int).UTC(), nil
	case expression.Int:
		return timestamp.FromEpoch(d.Int, time.Millisecond)
	case expression.Text:
		return timestamp.Parse(string(d.Data))
	default:
		return time.Time{}, errNotTime
	}
}

// convertZonedClock is for PostgreSQL's timetz, where the server would supply the session's offset.
func (t *columnType) convertZonedClock(d *expression.Datum) (cell, error) {
	if d.Kind != expression.Text {
		return cell{}, errNotClock
	}
	at, err := timestamp.Parse("1970-01-01T" + string(d.Data))
	if err != nil {
		return cell{}, errNotClock
	}
	return newTextCell(at.AppendFormat(nil, "15:04:05.999999-07:00:00")), t.checkResolution(time.Duration(at.Nanosecond()), d)
}

var (
	clockText = regexp.MustCompile(`^(-?\d{1,7}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?Z?$`)
	// calendarInterval matches ISO 8601, and PostgreSQL's own syntax, where the server parses them
	// exactly. It omits a leading minus, whose scope depends on the session's IntervalStyle.
	calendarInterval = regexp.MustCompile(`^P(-?\d+[YMWD])*(T(-?\d+[HM])*(-?\d+(\.\d{1,6})?S)?)?$` +
		`|^(?i)\d+ ?[a-z]+( [+-]?\d+ ?[a-z]+)*( [+-]?\d+:\d\d:\d\d(\.\d{1,6})?)?$|^-\d+ [a-z]+$`)
)

// convertDuration is for a time of day and for an interval. It sends hours, minutes and
// seconds: servers apply the sign of "-1h30m" to the hours only, and read 130 as 00:01:30.
func (t *columnType) convertDuration(d *expression.Datum) (cell, error) {
	duration, ok := toDuration(d)
	switch {
	case !ok && t.family == clockFamily:
		return cell{}, errNotClock
	case !ok && d.Kind == expression.Text && d.Type == 0 && t.resolution == time.Microsecond && calendarInterval.Match(d.Data):
		return newTextCell(d.Data), nil
	case !ok:
		return cell{}, errNotPeriod
	case t.family == clockFamily && (duration < t.minDuration || duration > t.maxDuration):
		return cell{}, errors.New("the time is out of the column's range")
	case t.resolution == 0:
		return cell{}, errors.New("the column stores months or years, which a duration does not have")
	}
	if err := t.checkResolution(duration, d); err != nil {
		return cell{}, err
	}
	if t.resolution == timestamp.Day { // such a column drops hours, even 48
		return newTextCell(fmt.Appendf(nil, "%d days", duration/timestamp.Day)), nil
	}
	sign := ""
	if duration < 0 {
		sign, duration = "-", -duration
	}
	return newTextCell(fmt.Appendf(nil, "%s%02d:%02d:%02d.%06d",
		sign, duration/time.Hour, duration/time.Minute%60, duration/time.Second%60, duration%time.Second/time.Microsecond)), nil
}

func toDuration(d *expression.Datum) (_ time.Duration, ok bool) {
	if d.Kind != expression.Text {
		return time.Duration(d.Int), d.Kind == expression.Duration
	}
	text := string(d.Data)
	if fields := clockText.FindStringSubmatch(text); fields != nil {
		text = fields[1] + "h" + fields[2] + "m0" + fields[3] + "s"
	}
	duration, err := time.ParseDuration(text)
	return duration, err == nil
}
