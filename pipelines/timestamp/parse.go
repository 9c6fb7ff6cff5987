// Package timestamp converts text and epoch counts to times, for every component.
//
// Its errors never quote their input, which may come from a record.
package timestamp

import (
	"errors"
	"strings"
	"time"
)

var (
	errNotTime = errors.New("the text is not a time such as 2024-01-31T12:00:00Z or 2024-01-31 13:00:00+01:00; " +
		"read other formats with parse_time(text, format)")
	errEpochText  = errors.New("the text is a number, not a time; convert it with from_epoch_s(int(text)) or from_epoch_ms(int(text))")
	errFieldRange = errors.New("the time has a month, day, hour, minute, second or offset that is out of range")
)

// messageLayouts are those of mail, HTTP and cookies (RFC 822, 850, 1123 and 5322).
var messageLayouts = []string{
	"Mon, 2 Jan 2006 15:04:05 -0700", "Mon, 2 Jan 2006 15:04:05 MST", time.RFC850, time.RFC822Z, time.RFC822,
	"2 Jan 2006 15:04:05 -0700", "2 Jan 2006 15:04:05 MST",
}

// Parse reads RFC 3339 and its usual variants, or the time of a mail or HTTP header.
// A time with no offset is in UTC. The result keeps the offset of the text.
func Parse(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if len(text) >= len(time.DateOnly) && text[4] == '-' {
		return parseISO(text)
	}
	if isNumber := strings.Trim(text, "0123456789.-") == ""; isNumber && text != "" {
		return time.Time{}, errEpochText
	}
	for _, layout := range messageLayouts {
		if t, err := ParseLayout(text, layout, time.UTC); !errors.Is(err, errLayoutMismatch) {
			return t, err
		}
	}
	return time.Time{}, errNotTime
}

// parseISO reads YYYY-MM-DD[(T| )hh:mm[:ss[.fraction]][ ][offset]].
func parseISO(text string) (time.Time, error) {
	s := scanner{rest: text}
	var f fields
	f.year = s.readDigits(4, 4)
	s.expect('-')
	f.month = s.readDigits(2, 2)
	s.expect('-')
	f.day = s.readDigits(2, 2)
	if s.skipOneOf("Tt ") {
		f.hour = s.readDigits(1, 2)
		s.expect(':')
		f.minute = s.readDigits(2, 2)
		if s.skipOneOf(":") {
			if f.second = s.readDigits(2, 2); s.skipOneOf(".,") {
				f.nanosecond = s.readFraction()
			}
		}
		if s.skipOneOf(" "); s.rest != "" {
			s.readZone(&f)
		}
	}
	if s.failed || s.rest != "" {
		return time.Time{}, errNotTime
	}
	return f.toTime(time.UTC)
}

// fields are the parts of a time as they were read.
type fields struct {
	year, month, day, hour, minute, second, nanosecond int
	// offset is in seconds east of UTC.
	offset       int
	hasOffset    bool
	abbreviation string
}

// toTime uses location if the text had no offset.
func (f *fields) toTime(location *time.Location) (time.Time, error) {
	if f.month < 1 || f.month > 12 || f.day < 1 || f.day > 28 && f.day > countDays(f.year, f.month) ||
		f.hour > 23 || f.minute > 59 || f.second > 59 {
		return time.Time{}, errFieldRange
	}
	inLocation := func(location *time.Location) time.Time {
		return time.Date(f.year, time.Month(f.month), f.day, f.hour, f.minute, f.second, f.nanosecond, location)
	}
	switch {
	case f.hasOffset && f.offset == 0:
		return inLocation(time.UTC), nil
	case f.hasOffset:
		return inLocation(time.FixedZone("", f.offset)), nil
	case f.abbreviation != "":
		return applyAbbreviation(inLocation(time.UTC), f.abbreviation, location)
	default:
		return inLocation(location), nil
	}
}

func countDays(year, month int) int {
	return time.Date(year, time.Month(month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}
