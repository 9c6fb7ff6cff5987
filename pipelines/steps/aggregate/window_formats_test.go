package aggregate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines/stateful/statefultest"
)

// Each state was made of the event times 1000 and 1002 and a watermark of 1002. The batches
// hold 1003 and 1500, and a watermark of 1500. An earlier build wrote them: never regenerate them.
func TestWindowFormat1Opens(t *testing.T) {
	for name, c := range map[string]struct {
		yaml     string
		expected []string
	}{
		"hopping": {"{window: {hopping: 20ms, advance: 10ms, grace: 0s}, value: count()}", []string{"k &{990 1010} 3", "k &{1000 1020} 3"}},
		"session": {"{window: {session: 5ms, grace: 0s}, value: 'fold(0, acc + value)'}", []string{"k &{1000 1003} 3005"}},
	} {
		t.Run(name, func(t *testing.T) {
			harness, err := statefultest.New(Step, c.yaml)
			requireNoError(t, err)
			requireNoError(t, harness.ReplayFixture(t.Context(), "testdata/format1/timed/"+name+".json"))
			var actual []string
			for _, r := range harness.Results {
				actual = append(actual, fmt.Sprintf("%s %v %s", r.Key.Data, r.EventTime.Window, r.Value.Data))
			}
			if !slices.Equal(actual, c.expected) || len(harness.Failures) > 0 {
				t.Fatalf("expected %q, got %q and the failures %v", c.expected, actual, harness.Failures)
			}
		})
	}
}
