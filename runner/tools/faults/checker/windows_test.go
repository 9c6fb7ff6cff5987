package checker

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

func TestWindowErrors(t *testing.T) {
	type output struct{ start, count, sum int }
	right := []output{{90, 2, 5}, {100, 3, 7}}
	for _, tt := range []struct {
		name     string
		output   []output
		expected string
	}{
		{"all that is over", right, ""},
		{"a repeat", append(right, right[0]), "written twice"},
		{"a loss", right[:1], "lost"},
		{"a late event counted", []output{{90, 3, 7}}, "wrong"},
		{"a window that one partition holds open", []output{{120, 1, 8}}, "closed early"},
		{"a window of no event", []output{{50, 1, 1}}, "unexpected"},
	} {
		l := Hopping(20, 10, 5, 2)
		l.Feed(0, "a", 100, 1)
		l.Feed(0, "b", 115, 0)
		l.Feed(0, "a", 109, 2) // late for the window from 90 only
		l.Feed(1, "a", 101, 4) // late for none, by its own partition's watermark
		l.Feed(0, "b", 200, 0)
		l.Feed(1, "a", 125, 8)
		err := l.Observe("b", `{"start":100,"count":1,"sum":0}`)
		for _, o := range tt.output {
			err = cmp.Or(err, l.Observe("a", fmt.Sprintf(`{"start":%d,"count":%d,"sum":%d}`, o.start, o.count, o.sum)))
		}
		if err = cmp.Or(err, l.Checkpoint().CheckReached()); (err == nil) != (tt.expected == "") || !strings.Contains(fmt.Sprint(err), tt.expected) {
			t.Errorf("%s: got %v, expected %q", tt.name, err, tt.expected)
		}
	}
}
