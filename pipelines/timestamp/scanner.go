package timestamp

import "strings"

// A scanner consumes the text of a time. The caller checks failed once, at the end.
type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) skipOneOf(characters string) bool {
	if s.rest == "" || strings.IndexByte(characters, s.rest[0]) < 0 {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) {
	if s.rest == "" || s.rest[0] != c {
		s.failed = true
		return
	}
	s.rest = s.rest[1:]
}

func (s *scanner) atDigit() bool { return s.rest != "" && s.rest[0]-'0' <= 9 }

func (s *scanner) readDigits(minCount, maxCount int) (number int) {
	count := 0
	for ; count < maxCount && s.atDigit(); count++ {
		number, s.rest = 10*number+int(s.rest[0]-'0'), s.rest[1:]
	}
	s.failed = s.failed || count < minCount
	return number
}

// readFraction returns the digits after a decimal point in nanoseconds.
func (s *scanner) readFraction() (nanoseconds int) {
	s.failed = s.failed || !s.atDigit()
	for unit := int(1e8); s.atDigit(); unit /= 10 {
		nanoseconds, s.rest = nanoseconds+unit*int(s.rest[0]-'0'), s.rest[1:]
	}
	return nanoseconds
}

// readZone reads Z, ±hh, ±hhmm, ±hh:mm or an abbreviation such as UTC.
func (s *scanner) readZone(f *fields) {
	sign := 1
	switch {
	case s.skipOneOf("+"):
	case s.skipOneOf("-"):
		sign = -1
	default:
		end := len(s.rest) - len(strings.TrimLeft(s.rest, "ABCDEFGHIJKLMNOPQRSTUVWXYZz"))
		f.abbreviation, s.rest = s.rest[:end], s.rest[end:]
		f.hasOffset = f.hasOffset || f.abbreviation == "Z" || f.abbreviation == "z"
		s.failed = s.failed || end == 0
		return
	}
	hours, minutes := s.readDigits(2, 2), 0
	if s.skipOneOf(":") || s.atDigit() {
		minutes = s.readDigits(2, 2)
	}
	f.offset, f.hasOffset = sign*(hours*3600+minutes*60), true
	s.failed = s.failed || hours > 23 || minutes > 59
}
