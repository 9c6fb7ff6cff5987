package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	library "github.com/twmb/avro"

	"github.com/pipectl/pipectl/pipelines/format/transcode"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
)

var (
	errTimeRange     = errors.New("the time is out of its type's range")
	errDurationRange = errors.New("the schema's duration takes whole milliseconds, from 0 to 2^32-1")
)

func fullName(s *library.SchemaNode) (name, namespace string) {
	if dot := strings.LastIndexByte(s.Name, '.'); dot >= 0 {
		return strings.TrimPrefix(s.Name, "."), s.Name[:dot]
	}
	return strings.TrimPrefix(s.Namespace+"."+s.Name, "."), s.Namespace
}

func applyLogicalType(n *node, s *library.SchemaNode) {
	n.logicalType = s.LogicalType
	switch c, isTime := timeTypes[s.LogicalType]; {
	case isTime:
		n.kind, n.clock = timeKind, c
	case s.LogicalType == "decimal":
		n.kind, n.precision, n.scale = decimalKind, s.Precision, s.Scale
	case s.LogicalType == "uuid" && n.kind == fixedKind:
		n.kind = uuidKind
	}
}

// A timeType defines the unit of a logical time type, and its text layout.
type timeType struct {
	unit   time.Duration
	layout string
	bits   int
}

const (
	instant   = time.RFC3339Nano
	localTime = "2006-01-02T15:04:05.999999999"
	timeOfDay = "15:04:05.999999999"
)

var timeTypes = map[string]timeType{
	"date":                   {timestamp.Day, time.DateOnly, 32},
	"time-millis":            {time.Millisecond, timeOfDay, 32},
	"time-micros":            {time.Microsecond, timeOfDay, 64},
	"timestamp-millis":       {time.Millisecond, instant, 64},
	"timestamp-micros":       {time.Microsecond, instant, 64},
	"timestamp-nanos":        {time.Nanosecond, instant, 64},
	"local-timestamp-millis": {time.Millisecond, localTime, 64},
	"local-timestamp-micros": {time.Microsecond, localTime, 64},
	"local-timestamp-nanos":  {time.Nanosecond, localTime, 64},
}

// strftimeFormats gives the format_time equivalent of each layout that has no zone.
var strftimeFormats = map[string]string{time.DateOnly: "%Y-%m-%d", localTime: "%Y-%m-%dT%H:%M:%S", timeOfDay: "%H:%M:%S"}

// appendJSON appends the time that count represents, and reports whether the layout can express it.
func (c timeType) appendJSON(dst []byte, count int64) ([]byte, bool) {
	var t time.Time
	if c.unit == timestamp.Day {
		if t = time.Unix(count*int64(timestamp.Day/time.Second), 0); count != int64(int32(count)) {
			return dst, false
		}
	} else {
		perSecond := int64(time.Second / c.unit)
		t = time.Unix(count/perSecond, count%perSecond*int64(c.unit))
	}
	switch {
	case !transcode.HasText(t.Unix()), c.layout == timeOfDay && (count < 0 || count >= int64(timestamp.Day/c.unit)):
		return dst, false
	case c.layout == instant:
		return transcode.AppendTime(dst, t), true
	}
	return append(t.UTC().AppendFormat(append(dst, '"'), c.layout), '"'), true
}

// count reads a time, or the count itself. It never rounds.
func (c timeType) count(json []byte) (int64, error) {
	if transcode.IsNumber(json) {
		count, err := transcode.Int(json, c.bits)
		if err == nil && c.layout != timeOfDay {
			err = checkEpochUnit(count, c.unit)
		}
		return count, err
	}
	t, err := c.parse(json)
	switch {
	case err != nil:
		return 0, err
	case c.unit < time.Second && t.Nanosecond()%int(c.unit) != 0:
		unit := strings.Replace(c.unit.String(), "µ", "u", 1)
		if c.layout != instant {
			return 0, fmt.Errorf("the time is finer than the schema's unit, %s; shorten its fraction of a second", unit)
		}
		return 0, fmt.Errorf(`the time is finer than the schema's unit; shorten it with date(t).Truncate(duration("%s"))`, unit)
	}
	count, err := timestamp.ToEpoch(t, c.unit)
	if err != nil {
		return 0, errTimeRange
	}
	return count, nil
}

// checkEpochUnit rejects a count that is plausible only in another unit. One beyond the
// year 9999 is read as an integer and must be writable, as must those near 2^63 that mean "never".
func checkEpochUnit(count int64, unit time.Duration) error {
	const minSentinel = 9.2e18
	if err := timestamp.CheckEpoch(count, unit); count < minSentinel && !errors.Is(err, timestamp.ErrYearRange) {
		return err
	}
	return nil
}

// parse returns a time that has no zone as UTC, and a time of day as that of the epoch's day.
func (c timeType) parse(json []byte) (time.Time, error) {
	valueType, bare := record.CutTag(json)
	switch {
	case c.layout == instant:
		return transcode.Time(json)
	case valueType == record.Time:
		// Only midnight in UTC, which date("2024-01-02") gives, has an evident date.
		if t, err := transcode.Time(json); err == nil && c.unit == timestamp.Day && t.Equal(t.Truncate(timestamp.Day)) {
			return t, nil
		}
		return time.Time{}, fmt.Errorf("the schema expects a date or time with no zone, not an instant; convert it with format_time(t, %q, zone)", strftimeFormats[c.layout])
	case !transcode.IsText(json):
		return time.Time{}, transcode.Mismatch("a time", json)
	}
	text, _ := transcode.Text(bare) // it is a string
	t, err := time.Parse(c.layout, strings.Replace(string(text), " ", "T", 1))
	if err != nil {
		return t, fmt.Errorf("the schema expects a time that is written like %s", time.Unix(1e9, 0).UTC().Format(c.layout))
	}
	if c.layout == timeOfDay {
		t = t.AddDate(1970, 0, 0)
	}
	return t, nil
}

// encodeDuration returns Avro's duration: months, days and milliseconds. The first
// two stay zero, since their lengths depend on the calendar.
func encodeDuration(json []byte) ([]byte, error) {
	d, err := transcode.Duration(json)
	if err != nil || d < 0 || d%time.Millisecond != 0 || d.Milliseconds() > math.MaxUint32 {
		return nil, errDurationRange
	}
	return binary.LittleEndian.AppendUint32(make([]byte, 8, 12), uint32(d.Milliseconds())), nil
}
