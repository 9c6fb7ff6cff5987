package schema

import (
	"regexp"
	"strings"
)

const noBreakHint = "a no-break space (U+00A0), as web pages have them, is used where YAML needs a plain space"

// noBreakLayout matches text that has such a space as its indentation, after its dash or after its key.
var noBreakLayout = regexp.MustCompile(`^ *(- +)*(-|[\w.]+:)?\x{A0}`)

// diagnosePastedText explains what comes along when YAML is copied from a page. The
// parser may notice only on the line after it.
func (f syntaxFailure) diagnosePastedText() (int, string) {
	for _, offset := range []int{max(f.lineStart(f.stop)-1, 0), f.stop} {
		start := f.lineStart(offset)
		switch line := string(f.text[start:f.lineEnd(offset)]); {
		case noBreakLayout.MatchString(line):
			return f.skip(start, " "), noBreakHint
		case strings.HasPrefix(line, "```"):
			return start, "this is a Markdown code fence; remove the line"
		}
	}
	return 0, ""
}
