package timestamp

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var (
	errLayoutMismatch = errors.New("the text is not a time in the expected layout")
	errNoYear         = errors.New(`the format has a month or day but no year, so the time would be in the year 0; ` +
		`add the year to both, as in string(timestamp.Year()) + " " + text`)
	errForeignLayout = errors.New(`a layout spells Go's reference time, as in "2006-01-02 15:04:05"; ` +
		`for a format such as "%Y-%m-%d %H:%M:%S", use format_time() or parse_time()`)
)

// foreignLayout matches the patterns of other languages, and a year other than 2006.
var foreignLayout = regexp.MustCompile(`%[A-Za-z]|yyyy|YYYY|\b(yy|YY|MMM?|dd|DD|HH|hh|mm|ss)\b|HH:|^(19\d\d|20[1-9]\d|200[0-57-9])|\D(19\d\d|20[1-9]\d|200[0-57-9])\b`)

// digitPair matches two digits that stand alone, and are no fraction of a second.
var digitPair = regexp.MustCompile(`(?:^|[^\d.,])(\d\d)\b`)

// The fields of both samples differ from each other's and from the reference time's.
var (
	sampleTime      = time.Date(2031, 11, 25, 9, 37, 48, 123456789, time.FixedZone("ABC", 3600))
	otherSampleYear = sampleTime.AddDate(28, 0, 0) // which has the same calendar
)

// CheckLayout refuses a Go layout that cannot be what its author meant.
func CheckLayout(layout string) error {
	if sampleTime.Format(layout) == layout || foreignLayout.MatchString(layout) {
		return errForeignLayout
	}
	for _, match := range digitPair.FindAllStringSubmatch(layout, -1) {
		if pair := match[1]; pair > "07" && pair != "15" {
			return errForeignLayout // Go would read each digit as a field of its own
		}
	}
	return nil
}

// CheckParseLayout is [CheckLayout] for reading, where a date also needs its year.
// A layout with only a time of day passes.
func CheckParseLayout(layout string) error {
	if err := CheckLayout(layout); err != nil {
		return err
	}
	sample := sampleTime.Format(layout)
	if hasYear := sample != otherSampleYear.Format(layout); !hasYear && sample != sampleTime.AddDate(0, -1, -1).Format(layout) {
		return errNoYear
	}
	return nil
}

// ParseLayout reads text by a Go layout that passed [CheckParseLayout]. A time with
// no offset is in location.
func ParseLayout(text, layout string, location *time.Location) (time.Time, error) {
	t, err := time.ParseInLocation(layout, text, location)
	if err != nil {
		return time.Time{}, errLayoutMismatch
	}
	// For an abbreviation that location lacks, Go reads the clock as UTC.
	abbreviation, offset := t.Zone()
	if abbreviation == "" || t.Location() == location || t.Location() == time.UTC || offset != 0 && !strings.HasPrefix(abbreviation, "GMT") {
		return t, nil
	}
	return applyAbbreviation(t.UTC(), abbreviation, location)
}
