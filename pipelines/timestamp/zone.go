package timestamp

import (
	"errors"
	"time"
	_ "time/tzdata" // the same zones on every machine, even one that has none
)

var errAbbreviation = errors.New("the time has a zone abbreviation that is unknown or ambiguous, as CST and IST are; " +
	"name its zone, as in parse_time(text, format, \"America/Chicago\")")

// abbreviationHours has the offsets of the abbreviations that are commonly used for
// one zone only, and those of RFC 5322 but for CST and CDT, which China and Cuba share.
var abbreviationHours = map[string]int{
	"UTC": 0, "UT": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"JST": 9, "KST": 9, "AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HST": -10,
}

// applyAbbreviation returns the instant at which the zone's clock shows wallClock,
// which is given in UTC. The abbreviations of location come before the common ones.
func applyAbbreviation(wallClock time.Time, abbreviation string, location *time.Location) (time.Time, error) {
	// A day earlier and later lie on both sides of any change of the clocks.
	for _, days := range [...]int{-1, 1} {
		if name, offset := wallClock.AddDate(0, 0, days).In(location).Zone(); name == abbreviation {
			return wallClock.Add(-time.Duration(offset) * time.Second).In(location), nil
		}
	}
	hours, known := abbreviationHours[abbreviation]
	if !known {
		return time.Time{}, errAbbreviation
	}
	return wallClock.Add(-time.Duration(hours) * time.Hour).In(time.FixedZone(abbreviation, hours*3600)), nil
}
