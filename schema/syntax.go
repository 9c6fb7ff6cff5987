package schema

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"
)

const (
	quotingHint  = "; put the whole value in quotes"
	templateHint = `a leading "{{" starts a YAML mapping` + quotingHint
	quoteHint    = `YAML ends a value at its closing quote; put the whole value in the other kind of quotes, as in '"a" + b'`
	tooDeep      = "values are nested more than %d levels deep"
)

func leadingCharacterHints(indicator rune) string {
	switch indicator {
	case '!':
		return `a leading "!" starts a YAML tag` + quotingHint
	case '&':
		return `a leading "&" starts a YAML anchor` + quotingHint
	case '*':
		return `a leading "*" starts a YAML alias, and no anchor above has this name; if it is text, put the whole value in quotes`
	case '|', '>':
		return fmt.Sprintf(`a leading "%c" starts a block of text on the next line; move the text there, or put the whole value in quotes`, indicator)
	default:
		return fmt.Sprintf(`YAML does not let a value start with "%c"`+quotingHint, indicator)
	}
}

func flowHint(text string) string {
	return fmt.Sprintf(`between braces or brackets, a value that contains "%s" needs quotes`, text)
}

const quotedPattern = `(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`

var (
	errorPrefix      = regexp.MustCompile(`^yaml: (line \d+: )?`)
	beforeValue      = regexp.MustCompile(`^ *(?:- +)*((?:` + quotedPattern + `|[^\s"'{\[#].*?) *:[ \t]+)?`)
	quotedThenText   = regexp.MustCompile(`^` + quotedPattern + `\s*[^\s,:#'\]}]`)
	closedCollection = regexp.MustCompile(`^[\[{].*[\]}]\s*$`)
	templateInBraces = regexp.MustCompile(`[:,\[]\s*(\{\{)`)
)

// syntaxFailure is the state of yaml.v3's parser when it failed.
type syntaxFailure struct {
	*source
	problem string
	stop    int // where it gave up
	start   int // of the token or collection that it was reading
}

func (s *source) syntaxError(decoder *yaml.Decoder, err error) error {
	f := syntaxFailure{source: s, problem: errorPrefix.ReplaceAllString(err.Error(), "")}
	if strings.HasPrefix(f.problem, "unknown anchor") {
		return s.errorf(s.mark(decoder, "event", "start_mark"), "%s", leadingCharacterHints('*'))
	}
	f.stop, f.start = s.mark(decoder, "parser", "problem_mark"), s.mark(decoder, "parser", "context_mark")
	for _, diagnose := range []func() (int, string){f.diagnosePastedText, f.diagnoseMessage, f.diagnoseValue, f.diagnoseFlow, f.diagnoseIndentation} {
		if offset, message := diagnose(); message != "" {
			return s.errorf(offset, "%s", message)
		}
	}
	return s.errorf(f.stop, "invalid YAML: %s", f.problem)
}

// mark reads a position out of yaml.v3's parser. Its errors have no column, and their
// line is often that of the enclosing block, less one; the true position is in private
// fields. The library is frozen, and tests check these names.
func (s *source) mark(decoder *yaml.Decoder, owner, name string) int {
	read := func(coordinate string) int {
		value := reflect.ValueOf(decoder)
		for _, field := range []string{"parser", owner, name, coordinate} {
			if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
				return 1
			}
			value = value.FieldByName(field)
		}
		if !value.CanInt() {
			return 1
		}
		return int(value.Int()) + 1
	}
	return s.offset(read("line"), read("column"))
}

func (f syntaxFailure) hasMessage(words string) bool { return strings.Contains(f.problem, words) }

// diagnoseMessage explains the problems that have only one cause.
func (f syntaxFailure) diagnoseMessage() (int, string) {
	switch {
	case f.hasMessage("tab character"), f.hasMessage("cannot start any token") && f.at(f.stop) == '\t':
		return f.stop, "YAML does not allow a tab here; indent with spaces"
	case f.hasMessage("exceeded max depth"):
		return f.stop, fmt.Sprintf(tooDeep, maxDepth)
	case f.hasMessage("unexpected end of stream"), f.hasMessage("unexpected document indicator"):
		return f.start, "this quote is never closed"
	case f.hasMessage("unknown escape"), f.hasMessage("hexdecimal"):
		return f.stop, "between double quotes a backslash starts an escape; double it, or use single quotes"
	case f.hasMessage("could not find expected ':'"):
		return f.start, `expected "key: value"; a key needs a colon and a space, and the rest of a value needs indenting`
	}
	return 0, ""
}

// value finds the value on the line of the failure, and whether a key precedes it.
func (f syntaxFailure) value() (offset int, text string, hasKey bool) {
	start := f.lineStart(f.stop)
	line := string(f.text[start:f.lineEnd(f.stop)])
	match := beforeValue.FindStringSubmatch(line)
	return start + utf8.RuneCountInString(match[0]), line[len(match[0]):], match[1] != ""
}

// diagnoseValue explains text that YAML took for something else by its first character.
func (f syntaxFailure) diagnoseValue() (int, string) {
	offset, text, hasKey := f.value()
	first := f.at(offset)
	switch {
	case f.stop < offset:
	case strings.HasPrefix(text, "{{"):
		return offset, templateHint
	case quotedThenText.MatchString(text):
		return offset, quoteHint
	case strings.ContainsRune("!|>", first), hasKey && f.stop == offset && strings.ContainsRune("-?,]}", first):
		return offset, leadingCharacterHints(first)
	case f.hasMessage("cannot start any token") && !f.followsValue():
		return f.stop, leadingCharacterHints(f.at(f.stop))
	case f.hasMessage("alphabetic or numeric") && !f.followsValue():
		return f.start, leadingCharacterHints(f.at(f.start))
	case !f.hasMessage("expected ','") && closedCollection.MatchString(string(f.text[offset:min(f.stop, f.tokenStart(offset))])):
		return offset, fmt.Sprintf(`YAML ends a value that starts with "%c" where that closes`+quotingHint, first)
	}
	return 0, ""
}

// tokenStart returns where the offending token starts, if that is after offset.
func (f syntaxFailure) tokenStart(offset int) int {
	if f.start > offset {
		return f.start
	}
	return f.stop
}

// followsValue reports whether the offending token comes after a closed value on its line.
func (f syntaxFailure) followsValue() bool {
	at := f.tokenStart(f.lineStart(f.stop)) - 1
	for f.at(at) == ' ' {
		at--
	}
	return strings.ContainsRune(`"']}`, f.at(at))
}

// diagnoseFlow explains a failure inside {…} or […], where more characters are special.
func (f syntaxFailure) diagnoseFlow() (int, string) {
	if !f.hasMessage("expected ','") {
		return 0, ""
	}
	lineStart := f.lineStart(f.stop)
	before, culprit := string(f.text[lineStart:f.stop]), f.at(f.stop)
	trimmed := strings.TrimRight(before, " ")
	template := templateInBraces.FindStringSubmatchIndex(before)
	switch {
	case culprit == '{' && f.at(f.stop-1) == '$':
		return f.stop - 1, flowHint("${…}")
	case template != nil:
		return lineStart + utf8.RuneCountInString(before[:template[2]]), templateHint
	case trimmed == "" || culprit == 0:
	case strings.ContainsRune("{[?", culprit):
		return f.stop, flowHint(string(culprit))
	case strings.HasSuffix(trimmed, `"`), strings.HasSuffix(trimmed, "'"):
		return f.stop, quoteHint
	case culprit == ':' && f.start >= lineStart:
		return f.stop, flowHint(": ") + "; or a comma is missing"
	}
	return f.start, fmt.Sprintf(`this "%c" is not closed, or a comma is missing inside it`, f.at(f.start))
}

// diagnoseIndentation explains a colon or a line that is out of place.
func (f syntaxFailure) diagnoseIndentation() (int, string) {
	offset, _, hasKey := f.value()
	firstOnLine := f.skip(f.lineStart(f.stop), " ")
	switch {
	case f.hasMessage("mapping values are not allowed") && hasKey && f.stop >= offset:
		return f.stop, `YAML takes ": " for the end of a key` + quotingHint
	case f.hasMessage("mapping values are not allowed"):
		return firstOnLine, `this line continues the value above, which cannot contain ": "; line the key up with its neighbors, or put the whole value in quotes`
	case f.stop == firstOnLine && (f.hasMessage("expected key") || f.hasMessage("expected '-'") || f.hasMessage("<document start>")):
		return f.stop, "this line does not line up with those above it; check its indentation"
	}
	return 0, ""
}
