package schema_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/schema"
)

func FuzzParseAndDecode(f *testing.F) {
	f.Add(everything)
	f.Add("a: |\n  x §\nb: \"\\x41\\\n  §\"\nc: &c 'it''s §'\n---\nd: >-\n  e\n\n  §\n")
	for _, test := range pitfalls {
		f.Add(pitfallFile(test.src))
	}
	for _, test := range slices.Concat(indentationErrors, visibleErrors, otherErrors) {
		f.Add(test.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(src, "\uFEFF")), "\n")
		if _, err := load(src); err != nil {
			first, ok := errors.AsType[*schema.Error](err)
			if !ok || first.Line < 1 || first.Line > len(lines) || first.Column < 1 {
				t.Fatalf("no place in the file: %v", err)
			}
			if strings.Contains(err.Error(), "hunter2") && !strings.Contains(src, "hunter") {
				t.Fatalf("shows a variable's value: %v", err)
			}
		}
		if roots, err := schema.Parse("p.yaml", []byte(src), lookup); err == nil {
			for _, root := range roots {
				checkOffsets(t, root, lines)
			}
		}
	})
}

// checkOffsets contains that the last "§" of each scalar is traced to a "§", or to the
// escape or variable that made it.
func checkOffsets(t *testing.T, n *schema.Node, lines []string) {
	t.Helper()
	n.Comment()
	if offset := strings.LastIndex(n.Text, "§"); offset >= 0 {
		at, _ := errors.AsType[*schema.Error](n.ErrorAt(offset, "misplaced"))
		if !strings.ContainsRune(`§\$`, []rune(lines[at.Line-1] + "\n")[at.Column-1]) {
			t.Fatal(at)
		}
	}
	for _, item := range n.Items {
		checkOffsets(t, item, lines)
	}
	for _, field := range n.Fields {
		checkOffsets(t, field.Key, lines)
		checkOffsets(t, field.Value, lines)
	}
}
