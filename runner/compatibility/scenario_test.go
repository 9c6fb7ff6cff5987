package compatibility

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

var releaseDir = flag.String("record", "", "record the fixtures with the release that is extracted and built in this `directory`")

func getReleasedBinary() string { return filepath.Join(*releaseDir, "pipectl") }

// statefulSteps is the pipeline of every state fixture. Its idle timeout keeps
// the age of a fixture from making its partitions idle.
var statefulSteps = []struct{ id, yaml string }{
	{"unique", `dedupe: {by: value.id, within: 1h, partitions: 2}`},
	{"windows", `aggregate:
      by: value.user
      partitions: 2
      window: {tumbling: 10s, grace: 0s, time: value.at, idle: 876000h}
      value: {sum: sum(value.amount), min: min(value.amount), max: max(value.amount), tags: count_distinct(value.tag)}`},
	{"totals", `aggregate:
      by: key
      partitions: 2
      value: {sum: sum(value.sum), min: min(value.min), max: max(value.max), sizes: count_distinct(value.tags), windows: collect(value)}`},
}

// formatSteps returns the steps section, with a fail step after the step whose id is failAfter.
func formatSteps(failAfter string) string {
	yaml := "steps:\n"
	for _, step := range statefulSteps {
		yaml += "  - id: " + step.id + "\n    " + step.yaml + "\n"
		if step.id == failAfter {
			yaml += "  - fail: stopped to leave a backlog\n"
		}
	}
	return yaml
}

func formatEvent(id int, user string, second int, amount, tag string) string {
	return fmt.Sprintf(`{"id":%d,"user":%q,"at":%d,"amount":%s,"tag":%q}`, id, user, second*1000, amount, tag)
}

// With Kafka, the events alternate between two partitions.
var (
	// processedEvents are in the state of the release. They fire the first window and open the second.
	processedEvents = []string{
		formatEvent(1, "a", 1, "0.5", "x"), formatEvent(2, "a", 2, "0.25", "y"),
		formatEvent(3, "b", 3, "1.1", "x"), formatEvent(4, "b", 4, "2", "x"),
		formatEvent(5, "a", 11, "0.125", "x"), formatEvent(6, "a", 12, "8.5", "y"),
	}
	// backlogEvents were accepted by the release, and wait in a shuffle or in the queue.
	backlogEvents = []string{
		formatEvent(5, "a", 13, "100", "duplicate"), formatEvent(7, "a", 14, "1.5", "x"),
		formatEvent(8, "b", 15, "-4.7", "y"), formatEvent(9, "b", 16, "7.3", "z"),
		formatEvent(10, "a", 21, "0.75", "x"), formatEvent(11, "b", 22, "0.001", "y"),
	}
	// newEvents are first seen by this build. Only the stored watermarks make the first two late.
	newEvents = []string{
		formatEvent(12, "a", 18, "100", "late"), formatEvent(13, "b", 19, "100", "late"),
		formatEvent(1, "a", 23, "100", "duplicate"), formatEvent(10, "a", 24, "100", "duplicate"),
		formatEvent(14, "a", 25, "-0.25", "z"), formatEvent(15, "b", 26, "0.002", "y"),
		formatEvent(16, "c", 31, "1", "x"), formatEvent(17, "c", 32, "1", "x"),
	}
)

// expectedTotals is the last result for each key after all events. The window of c stays open.
var expectedTotals = map[string]string{
	"a": `{"sum":11.375,"min":-0.25,"max":8.5,"sizes":1,"windows":[` + strings.Join([]string{
		`{"sum":0.75,"min":0.25,"max":0.5,"tags":2}`,
		`{"sum":10.125,"min":0.125,"max":8.5,"tags":2}`,
		`{"sum":0.5,"min":-0.25,"max":0.75,"tags":2}`,
	}, ",") + "]}",
	"b": `{"sum":5.703,"min":-4.7,"max":7.3,"sizes":2,"windows":[` + strings.Join([]string{
		`{"sum":3.1,"min":1.1,"max":2,"tags":1}`,
		`{"sum":2.6,"min":-4.7,"max":7.3,"tags":2}`,
		`{"sum":0.003,"min":0.001,"max":0.002,"tags":1}`,
	}, ",") + "]}",
}

func readFixture(t *testing.T, path string, fixture any) {
	t.Helper()
	testutil.RequireNoError(t, json.Unmarshal([]byte(testutil.ReadText(t, path)), fixture))
}

func writeFixture(t *testing.T, path string, fixture any) {
	t.Helper()
	data, err := json.MarshalIndent(fixture, "", " ")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	testutil.RequireNoError(t, os.WriteFile(path, append(data, '\n'), 0o666))
}
