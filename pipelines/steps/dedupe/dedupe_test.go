package dedupe

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful/statefultest"
)

func newHarness(t *testing.T) *statefultest.Harness {
	t.Helper()
	harness, err := statefultest.New(Step, "{within: 100ms}")
	if err != nil {
		t.Fatal(err)
	}
	return harness
}

func expectResults(t *testing.T, harness *statefultest.Harness, err error, expected ...string) {
	t.Helper()
	var actual []string
	for _, r := range harness.Results {
		actual = append(actual, fmt.Sprintf("%s %v %s", r.Key.Data, r.EventTime.Window, r.Value.Data))
	}
	if !slices.Equal(actual, expected) || err != nil || len(harness.Failures) > 0 {
		t.Fatalf("expected %q, got %q, the error %v and the failures %v", expected, actual, err, harness.Failures)
	}
}

// The state was made of the event times 1000 and 1002 and a watermark of 1002. The batches
// hold 1003 and 1500, and a watermark of 1500. An earlier build wrote them: never regenerate them.
func TestFormat1Opens(t *testing.T) {
	harness := newHarness(t)
	expectResults(t, harness, harness.ReplayFixture(t.Context(), "testdata/format1.json"), "k <nil> 1500")
}

func TestDuplicatesAreDroppedAndStateExpires(t *testing.T) {
	harness := newHarness(t)
	runEpoch := func(times ...int64) error {
		var records []record.Record
		for _, eventTime := range times {
			records = append(records, statefultest.NewRecord("k", fmt.Sprint(eventTime), eventTime))
		}
		return harness.RunEpoch(t.Context(), records...)
	}
	expectResults(t, harness, runEpoch(1050, 1060), "k <nil> 1050")
	expectResults(t, harness, runEpoch(1149, 951, 1150), "k <nil> 1150")
	expectResults(t, harness, runEpoch(5000), "k <nil> 5000")
	if len(harness.Store) != 2 {
		t.Errorf("expected the watermark and one timer, got %q", harness.Store)
	}
}
