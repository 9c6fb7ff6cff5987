package timestamp

import (
	"strings"
	"testing"
	"time"
)

// checkTime expects RFC 3339 in UTC, or after "!" a part of the error.
func checkTime(t *testing.T, input string, got time.Time, err error, expected string) {
	t.Helper()
	if part, expectsError := strings.CutPrefix(expected, "!"); expectsError {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %v and %v, expected an error with %q", input, got, err, part)
		}
	} else if err != nil || got.UTC().Format(time.RFC3339Nano) != expected {
		t.Errorf("%s: got %v and %v, expected %s", input, got, err, expected)
	}
}

var parseCases = map[string]string{
	"2024-01-02":                      "2024-01-02T00:00:00Z",
	"2024-01-02 03:04:05":             "2024-01-02T03:04:05Z",
	"2024-01-02T03:04:05":             "2024-01-02T03:04:05Z",
	"2024-01-02 03:04:05+02:00":       "2024-01-02T01:04:05Z",
	"2024-01-02T03:04:05.000+0200":    "2024-01-02T01:04:05Z",
	"2024-01-02 03:04:05,25 -05":      "2024-01-02T08:04:05.25Z",
	" 2024-01-02t03:04z ":             "2024-01-02T03:04:00Z",
	"2024-01-02 03:04:05 UTC":         "2024-01-02T03:04:05Z",
	"Tue, 02 Jan 2024 03:04:05 GMT":   "2024-01-02T03:04:05Z",
	"Tue, 02 Jan 2024 03:04:05 PST":   "2024-01-02T11:04:05Z",
	"Tue, 2 Jan 2024 03:04:05 -0330":  "2024-01-02T06:34:05Z",
	"02 Jul 24 03:04 CEST":            "2024-07-02T01:04:00Z",
	"Tue, 02 Jan 2024 03:04:05 CST":   "!ambiguous",
	"Tue, 02 Jan 2024 03:04:05 GMT+3": "!ambiguous",
	"2024-01-02 03:04:05 IST":         "!ambiguous",
	"2023-02-29":                      "!out of range",
	"2024-01-02T24:00:00Z":            "!out of range",
	"Jan  2 03:04:05":                 "!not a time",
	"01/02/2024":                      "!parse_time",
	"1700000000":                      "!from_epoch_s",
	"":                                "!not a time",
}

func TestParse(t *testing.T) {
	for text, expected := range parseCases {
		got, err := Parse(text)
		checkTime(t, text, got, err, expected)
	}
}

func TestFormatParse(t *testing.T) {
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{"%F %T", "2024-07-01 12:00:00", "2024-07-01T17:00:00Z"},
		{"%F %R %Z", "2024-11-03 01:30 CDT", "2024-11-03T06:30:00Z"},
		{"%F %R %Z", "2024-11-03 01:30 CST", "2024-11-03T07:30:00Z"},
		{"%Y%m%d%H%M%S.%f%z", "20240102030405.5Z", "2024-01-02T03:04:05.5Z"},
		{"%A %e %B %y %I%p %:z", "tuesday  2 JANUARY 69 12am +01:00", "1969-01-01T23:00:00Z"},
		{"%Y-%j %z", "2024-366 Z", "2024-12-31T00:00:00Z"},
		{"%s.%f", "1700000000.25", "2023-11-14T22:13:20.25Z"},
		{"%Y-%j", "2023-366", "!out of range"},
		{"%d.%m.%Y", "01.13.2024", "!out of range"},
		{"%F", "2024-01-02 03:04", "!does not match"},
		{"%Q", "1700000000", "!from_epoch_s"},
	} {
		format, err := NewParseFormat(c[0])
		if err != nil {
			t.Fatalf("%s: %v", c[0], err)
		}
		got, err := format.Parse(c[1], chicago)
		checkTime(t, c[1], got, err, c[2])
	}
}

func TestFromEpoch(t *testing.T) {
	for _, c := range []struct {
		count    int64
		unit     time.Duration
		expected string
	}{
		{5, time.Millisecond, "1970-01-01T00:00:00.005Z"},
		{-1, time.Microsecond, "1969-12-31T23:59:59.999999Z"},
		{999_999_999, time.Millisecond, "1970-01-12T13:46:39.999Z"},
		{253402300799999, time.Millisecond, "9999-12-31T23:59:59.999Z"},
		{1_000_000_000, time.Millisecond, "!from_epoch_s"},
		{1700000000000, time.Second, "!from_epoch_ms"},
		{1700000000000000, time.Millisecond, "!from_epoch_us"},
		{1700000000, Day, "!from_epoch_s"},
		{3_000_000, Day, "!years 0 to 9999"},
	} {
		got, err := FromEpoch(c.count, c.unit)
		checkTime(t, c.unit.String(), got, err, c.expected)
		if count, _ := ToEpoch(got, c.unit); err == nil && count != c.count {
			t.Errorf("%d in units of %s came back as %d", c.count, c.unit, count)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range parseCases {
		f.Add(text, "%F %T%z")
	}
	f.Add("2024-01-02T03:04:05.123456789123-00:30", "%Y%-")
	f.Fuzz(func(t *testing.T, text, formatText string) {
		got, err := Parse(text)
		// Go also takes the offsets +24:00 and +00:60.
		if expected, notRFC3339 := time.Parse(time.RFC3339, text); notRFC3339 == nil && err == nil && !got.Equal(expected) {
			t.Fatalf("%q: got %v, expected %v", text, got, expected)
		}
		if format, formatErr := NewParseFormat(formatText); formatErr == nil {
			if parsed, parseErr := format.Parse(text, time.UTC); parseErr == nil && (parsed.Year() < -1 || parsed.Year() > 10000) {
				t.Fatalf("%q as %q is in the year %d", text, formatText, parsed.Year())
			}
		}
	})
}
