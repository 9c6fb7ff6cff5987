package compatibility

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
)

const queueFixturePath = "testdata/queue.json"

// A queueFixture is the state directory of a process that was killed.
type queueFixture struct {
	// WaitingJobs holds the IDs of the jobs of backlogEvents.
	WaitingJobs []string
	Files       map[string][]byte
}

func newQueue(t *testing.T) *testutil.Queue {
	q := testutil.NewQueue(t, "")
	q.PipelineName = "released"
	return q
}

func TestContinuesFromReleasedQueue(t *testing.T) {
	t.Parallel()
	if *releaseDir != "" {
		recordQueue(t)
	}
	var fixture queueFixture
	readFixture(t, queueFixturePath, &fixture)
	q := newQueue(t)
	for name, data := range fixture.Files {
		path := filepath.Join(q.Dir, ".pipectl", name)
		testutil.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testutil.RequireNoError(t, os.WriteFile(path, data, 0o600))
	}

	service := q.Serve(q.WritePipeline("", "", formatSteps("")+"  - map: {key: string(key), totals: value}"))
	for _, id := range fixture.WaitingJobs {
		service.WaitForJobState(id, queue.Done)
	}
	for _, event := range newEvents {
		expected := queue.Done
		if strings.Contains(event, "late") {
			expected = queue.Failed
		}
		service.WaitForJobState(service.PostJob(event), expected)
	}
	service.Stop()

	actual := map[string]string{}
	for line := range strings.Lines(service.Output.String()) {
		var result struct {
			Key    string
			Totals json.RawMessage
		}
		testutil.RequireNoError(t, json.Unmarshal([]byte(line), &result))
		actual[result.Key] = string(result.Totals)
	}
	if !maps.Equal(actual, expectedTotals) {
		t.Errorf("expected the totals\n%v\ngot\n%v", expectedTotals, actual)
	}
}

func recordQueue(t *testing.T) {
	q := newQueue(t)
	serve := func(steps string) *testutil.Service {
		service := testutil.StartProgram(t, getReleasedBinary(), "run", q.WritePipeline("", "", steps))
		service.WaitUntilListening()
		return service
	}
	service := serve(formatSteps(""))
	for _, event := range processedEvents {
		service.WaitForJobState(service.PostJob(event), queue.Done)
	}
	service.Stop()

	// A first step that never returns keeps the jobs unfinished.
	blockingStep := "steps:\n  - http: {url: '" + testutil.NewUpstream(t).URL + "/slow', timeout: 10m}\n"
	service = serve(strings.Replace(formatSteps(""), "steps:\n", blockingStep, 1))
	fixture := queueFixture{Files: map[string][]byte{}}
	for _, event := range backlogEvents {
		fixture.WaitingJobs = append(fixture.WaitingJobs, service.PostJob(event))
	}
	service.Kill()

	stateDir := os.DirFS(filepath.Join(q.Dir, ".pipectl"))
	testutil.RequireNoError(t, fs.WalkDir(stateDir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			fixture.Files[name], err = fs.ReadFile(stateDir, name)
		}
		return err
	}))
	writeFixture(t, queueFixturePath, fixture)
}
