package timestamp

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"
)

// The strftime directives that can be read, and those that can only be written.
const (
	readableDirectives  = "YymdejHkIlMSfLNpPbBhaAzZsQ%"
	writeOnlyDirectives = "CGgUVWuwnt"
)

var (
	shorthands = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%R", "%H:%M", "%D", "%m/%d/%y")
	directive  = regexp.MustCompile(`%[-:]?(.?)`)
	// confusedDirectives matches a month, minute or second in the wrong letter case.
	confusedDirectives = regexp.MustCompile(`%[HI]:%m|%M:%s|%[Yy][-/.]?%M|%M[-/.]%[dYy]|%[md][-/.]%D`)

	errNoDirective    = errors.New(`the format has no directive; write one such as "%Y-%m-%d %H:%M:%S"`)
	errLetterCase     = errors.New("a directive has the wrong letter case: %m is the month, %d the day, %M the minute and %S the second")
	errFormatMismatch = errors.New("the text does not match the format")
	errNoDate         = errors.New("the format needs a year, as in %Y-%m-%d, or %s")
	errNoMeridiem     = errors.New("%I counts 12 hours and needs %p; for 24 hours, write %H")
)

// A Format is a checked strftime format.
type Format struct{ text string }

// NewFormat returns a format for [Format.Append].
func NewFormat(text string) (Format, error) {
	f, _, err := compileFormat(text, readableDirectives+writeOnlyDirectives)
	return f, err
}

// NewParseFormat returns a format for [Format.Parse].
func NewParseFormat(text string) (Format, error) {
	f, used, err := compileFormat(text, readableDirectives)
	switch {
	case err != nil:
	case !strings.ContainsAny(used, "YysQ") && strings.ContainsAny(used, "mdejbBh"):
		err = errNoYear
	case !strings.ContainsAny(used, "YysQ"):
		err = errNoDate
	case strings.ContainsAny(used, "Il") && !strings.ContainsAny(used, "pP"):
		err = errNoMeridiem
	}
	return f, err
}

func compileFormat(text, allowed string) (f Format, used string, err error) {
	if confusedDirectives.MatchString(text) {
		return f, "", errLetterCase
	}
	f.text = shorthands.Replace(text)
	for i, match := range directive.FindAllStringSubmatch(f.text, -1) {
		if match[1] == "" || !strings.Contains(allowed, match[1]) {
			return f, "", fmt.Errorf("directive %d of the format is not supported; use %%F, %%T, %%R, %%D or %% with one of %s", i+1, allowed)
		}
		used += match[1]
	}
	if strings.Trim(used, "%") == "" {
		err = errNoDirective
	}
	return f, used, err
}

// Append appends t, in its own zone.
func (f Format) Append(dst []byte, t time.Time) []byte { return strftime.AppendFormat(dst, f.text, t) }

// Parse reads text. A time with no offset is in location. It does not go through a Go
// layout, which has no variable fractions, offset styles or literal digits.
func (f Format) Parse(text string, location *time.Location) (time.Time, error) {
	p := formatParser{scanner: scanner{rest: strings.TrimSpace(text)}, fields: fields{month: 1, day: 1}}
	for format := f.text; format != "" && !p.failed; format = format[1:] {
		switch format[0] {
		case '%':
			format = strings.TrimLeft(format[1:], "-:")
			p.readDirective(format[0])
		case ' ':
			p.rest = strings.TrimLeft(p.rest, " \t")
		default:
			p.expect(format[0])
		}
	}
	if p.failed || p.rest != "" {
		return time.Time{}, errFormatMismatch
	}
	return p.buildTime(location)
}

type formatParser struct {
	scanner
	fields
	yearDay int
	// meridiem is 0 without %p, 1 for AM and 2 for PM.
	meridiem   int
	epochCount int64
	epochUnit  time.Duration
}

func (p *formatParser) readDirective(letter byte) {
	switch letter {
	case 'Y':
		p.year = p.readDigits(4, 4)
	case 'y':
		const firstYear = 1969 // as in POSIX
		p.year = firstYear + (p.readDigits(2, 2)+100-firstYear%100)%100
	case 'm':
		p.month = p.readDigits(1, 2)
	case 'd', 'e':
		p.skipOneOf(" ")
		p.day = p.readDigits(1, 2)
	case 'j':
		p.yearDay = p.readDigits(1, 3)
		p.failed = p.failed || p.yearDay == 0
	case 'H', 'k', 'I', 'l':
		p.skipOneOf(" ")
		p.hour = p.readDigits(1, 2)
	case 'M':
		p.minute = p.readDigits(1, 2)
	case 'S':
		p.second = p.readDigits(1, 2)
	case 'f', 'L', 'N':
		p.nanosecond = p.readFraction()
	case 'p', 'P':
		p.meridiem = 1 + p.readName(2, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case 'b', 'B', 'h':
		p.month = 1 + p.readName(12, func(i int) string { return time.Month(i + 1).String() })
	case 'a', 'A':
		p.readName(7, func(i int) string { return time.Weekday(i).String() })
	case 'z', 'Z':
		p.readZone(&p.fields)
	case 's':
		p.readEpoch(time.Second)
	case 'Q':
		p.readEpoch(time.Millisecond)
	default:
		p.expect(letter)
	}
}

// readName returns the index of the English name, or its first three letters, that comes next.
func (p *formatParser) readName(count int, getName func(index int) string) int {
	for i := range count {
		name := getName(i)
		for _, length := range [...]int{len(name), min(len(name), 3)} {
			if len(p.rest) >= length && strings.EqualFold(p.rest[:length], name[:length]) {
				p.rest = p.rest[length:]
				return i
			}
		}
	}
	p.failed = true
	return 0
}

func (p *formatParser) readEpoch(unit time.Duration) {
	start := p.rest
	p.skipOneOf("-")
	p.rest = strings.TrimLeft(p.rest, "0123456789")
	count, err := strconv.ParseInt(start[:len(start)-len(p.rest)], 10, 64)
	p.epochCount, p.epochUnit, p.failed = count, unit, p.failed || err != nil
}

func (p *formatParser) buildTime(location *time.Location) (time.Time, error) {
	if p.epochUnit != 0 {
		t, err := FromEpoch(p.epochCount, p.epochUnit)
		if p.epochCount < 0 {
			p.nanosecond = -p.nanosecond
		}
		return t.Add(time.Duration(p.nanosecond)), err
	}
	if p.meridiem != 0 && p.hour <= 12 {
		p.hour = p.hour%12 + 12*(p.meridiem-1)
	}
	if p.yearDay != 0 {
		date := time.Date(p.year, 1, p.yearDay, 0, 0, 0, 0, time.UTC)
		if date.Year() != p.year {
			return time.Time{}, errFieldRange
		}
		p.month, p.day = int(date.Month()), date.Day()
	}
	return p.toTime(location)
}
