package checker

import (
	"go/build"
	"strings"
	"testing"
)

func TestCountErrors(t *testing.T) {
	for _, tt := range []struct {
		name             string
		counts           *Counts
		output, expected string
	}{
		{"a copy", Sequences(), "a=1 b=1 a=2 a=3", ""},
		{"a repeat", Sequences(), "a=1 a=2 a=2", "written twice"},
		{"a replay", Sequences(), "a=1 a=2 a=1", "written twice"},
		{"a gap", Sequences(), "a=1 a=3", "lost"},
		{"a swap", Sequences(), "a=2 a=1", "out of order"},
		{"a lost end", Sequences(), "a=1 a=2 b=1", `"a" at 2 of 3`},
		{"a changed value", Sequences(), "a=one", "corrupt"},
		{"running counts", Totals(), "a=1 b=1 a=3", ""},
		{"a count that goes back", Totals(), "a=2 a=1 a=3 b=1", "gone back"},
		{"a high count", Totals(), "a=4", "counted twice"},
		{"a low count", Totals(), "a=2 b=1", "lost"},
		{"a missing word", Totals(), "a=3", `"b" at 0 of 1`},
		{"an invented word", Totals(), "c=1", "fed 0 times"},
	} {
		got := ""
		if err := checkOutput(tt.counts, "a b a a", tt.output); err != nil {
			got = err.Error()
		}
		if (got == "") != (tt.expected == "") || !strings.Contains(got, tt.expected) {
			t.Errorf("%s: got %q, expected %q", tt.name, got, tt.expected)
		}
	}
}

func checkOutput(l *Counts, input, output string) error {
	for key := range strings.FieldsSeq(input) {
		l.Feed(key)
	}
	for record := range strings.FieldsSeq(output) {
		key, value, _ := strings.Cut(record, "=")
		if err := l.Observe(key, value); err != nil {
			return err
		}
	}
	return l.Checkpoint().CheckReached()
}

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.Contains(path, ".") {
			t.Errorf("imports %s", path)
		}
	}
}
