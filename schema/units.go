package schema

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Size is a number of bytes, written as 64KiB, 1GB or a bare number.
type Size int64

// String uses the largest unit that divides the size.
func (s Size) String() string {
	for _, u := range sizeUnits {
		if s != 0 && int64(s)%u.worth == 0 {
			return strconv.FormatInt(int64(s)/u.worth, 10) + u.name
		}
	}
	return "0B"
}

type unit struct {
	name  string
	worth int64
}

var (
	sizeUnits = []unit{
		{"TiB", 1 << 40}, {"TB", 1e12}, {"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6},
		{"KiB", 1 << 10}, {"KB", 1e3}, {"kB", 1e3}, {"B", 1},
	}
	durationUnits = []unit{
		{"ns", 1}, {"us", int64(time.Microsecond)}, {"µs", int64(time.Microsecond)}, {"ms", int64(time.Millisecond)},
		{"s", int64(time.Second)}, {"m", int64(time.Minute)}, {"h", int64(time.Hour)}, {"d", int64(24 * time.Hour)},
	}
)

const amountPattern = `[0-9]{1,30}(\.[0-9]{1,30})?`

var (
	sizePattern     = `[0-9]{1,30}|` + amountPattern + ` ?` + unitPattern(sizeUnits)
	durationPattern = `0|(` + amountPattern + unitPattern(durationUnits) + `)+`
	term            = regexp.MustCompile(`([0-9.]+) ?([^0-9]*)`)
)

func unitPattern(units []unit) string {
	var names []string
	for _, u := range units {
		names = append(names, u.name)
	}
	return "(" + strings.Join(names, "|") + ")"
}

// measure adds up the terms of well-formed text such as 1h30m, exactly, and rounds
// down. It reports whether the sum fits.
func measure(text string, units []unit) (int64, bool) {
	sum := new(big.Rat)
	for _, match := range term.FindAllStringSubmatch(text, -1) {
		amount, ok := new(big.Rat).SetString(match[1])
		if !ok {
			return 0, false
		}
		if i := slices.IndexFunc(units, func(u unit) bool { return u.name == match[2] }); i >= 0 {
			amount.Mul(amount, big.NewRat(units[i].worth, 1))
		}
		sum.Add(sum, amount)
	}
	whole := new(big.Int).Quo(sum.Num(), sum.Denom())
	return whole.Int64(), whole.IsInt64()
}

// ParseDuration reads a duration as a pipeline file writes it, such as 250ms or 7d.
func ParseDuration(text string) (time.Duration, bool) {
	n, ok := measure(text, durationUnits)
	return time.Duration(n), ok && regexp.MustCompile("^("+durationPattern+")$").MatchString(text)
}
