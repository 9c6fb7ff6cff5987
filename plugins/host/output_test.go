package host

import (
	"io"
	"slices"
	"strings"
	"testing"
)

func TestOutputIsCutIntoBoundedLines(t *testing.T) {
	var got []string
	w := &lineWriter{line: func(line string) { got = append(got, line) }}
	long := strings.Repeat("x", maxLine)
	for _, piece := range []string{"a", "b\r\n\nc\n", long + "y\n", "no end"} {
		if n, err := io.WriteString(w, piece); n != len(piece) || err != nil {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
		}
	}
	w.flush()
	if expected := []string{"ab", "c", long, "y", "no end"}; !slices.Equal(got, expected) {
		t.Fatalf("got %.20q, expected %.20q", got, expected)
	}
}
