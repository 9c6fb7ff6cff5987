package timestamp

import (
	"errors"
	"fmt"
	"time"
)

// Day is the unit of a count of days since the epoch.
const Day = 24 * time.Hour

// The years 0 to 9999, which RFC 3339 can write, in seconds since the epoch.
const (
	minSeconds = -62_167_219_200
	maxSeconds = 253_402_300_799
)

// The years 2001 to 2286 in seconds. A count that lies here in one unit is in January
// 1970, or beyond the year 9999, in every other.
const (
	minPlausible = 1_000_000_000
	maxPlausible = 10*minPlausible - 1
)

var epochUnits = [...]struct {
	length       time.Duration
	name, suffix string
}{
	{time.Second, "seconds", "s"}, {time.Millisecond, "milliseconds", "ms"},
	{time.Microsecond, "microseconds", "us"}, {time.Nanosecond, "nanoseconds", "ns"},
}

var (
	// ErrYearRange is the error for a time that RFC 3339 cannot write.
	ErrYearRange  = errors.New("the time lies outside the years 0 to 9999")
	errEpochRange = errors.New("the count since the epoch does not fit 64 bits")
)

// FromEpoch returns, in UTC, the time count units after the epoch. unit is [Day], a
// second, or a fraction of one. A count that is plausible only in another unit is an error.
func FromEpoch(count int64, unit time.Duration) (time.Time, error) {
	if err := CheckEpoch(count, unit); err != nil {
		return time.Time{}, err
	}
	if unit == Day {
		return time.Unix(count*int64(Day/time.Second), 0).UTC(), nil
	}
	perSecond := int64(time.Second / unit)
	return time.Unix(count/perSecond, count%perSecond*int64(unit)).UTC(), nil
}

// CheckEpoch returns the error that [FromEpoch] would.
func CheckEpoch(count int64, unit time.Duration) error {
	if unit == time.Millisecond && minPlausible*1000 <= count && count <= maxPlausible*1000 {
		return nil // the usual case, without divisions
	}
	for _, other := range epochUnits {
		if seconds := count / int64(time.Second/other.length); other.length != unit && minPlausible <= seconds && seconds <= maxPlausible {
			return fmt.Errorf("the number is read as epoch %s, but is plausible only as epoch %s; convert it with from_epoch_%s()",
				getUnitName(unit), other.name, other.suffix)
		}
	}
	if unit == Day {
		const secondsPerDay = int64(Day / time.Second)
		if count < minSeconds/secondsPerDay || count > maxSeconds/secondsPerDay {
			return ErrYearRange
		}
	} else if seconds := floorDivide(count, int64(time.Second/unit)); seconds < minSeconds || seconds > maxSeconds {
		return ErrYearRange
	}
	return nil
}

func getUnitName(unit time.Duration) string {
	for _, known := range epochUnits {
		if known.length == unit {
			return known.name
		}
	}
	return "days"
}

// ToEpoch returns the number of whole units from the epoch to t, rounded down.
func ToEpoch(t time.Time, unit time.Duration) (int64, error) {
	if unit == Day {
		return floorDivide(t.Unix(), int64(Day/time.Second)), nil
	}
	perSecond := int64(time.Second / unit)
	count := t.Unix()*perSecond + int64(t.Nanosecond())/int64(unit)
	if floorDivide(count, perSecond) != t.Unix() {
		return 0, errEpochRange
	}
	return count, nil
}

func floorDivide(dividend, divisor int64) int64 {
	if dividend%divisor < 0 {
		return dividend/divisor - 1
	}
	return dividend / divisor
}
