package httpsource_test

import (
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
)

const queueWindows = `steps:
  - dedupe: {by: value.id, within: 1h}
  - aggregate:
      by: value.user
      window: {tumbling: 1s, grace: 0s, time: value.at}
      value: collect(value.id + 0)
`

func TestQueueKeepsWindowsThroughACrash(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	path := q.WritePipeline("", "", queueWindows)
	s := q.Serve(path)
	s.PostJob(`{"id":1,"user":"a","at":1100}`)
	s.WaitForJobState(s.PostJob(`{"id":2,"user":"a","at":1100}`), queue.Done)
	s.WaitForJobState(s.PostJob(`{"id":"bad","user":"a","at":1200}`), queue.Failed)
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusOK, "state", path, "--step", "aggregate", "--json").Output.String(),
		`{"key":"a","window_start":"1970-01-01T00:00:01Z","window_end":"1970-01-01T00:00:02Z","value":[1,2]}`)
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusFailed, "reset", path, "--yes").Log.String(), "stop it first")
	s.PostJob(`{"id":3,"user":"a","at":1300}`)
	s.Kill()

	s = q.Serve(path)
	testutil.ExpectContains(t, s.WaitForJobState(s.PostJob(`{"id":4,"user":"a","at":999}`), queue.Failed).Error, "late")
	s.PostJob(`{"id":1,"user":"a","at":1400}`)
	expectOnly(s, s.PostJob(`{"id":5,"user":"a","at":2000}`), "[1,2,3]")

	path = q.WritePipeline("", "", strings.Replace(queueWindows, "1s", "2s", 1))
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusFailed, "run", path).Log.String(), "pipectl reset")
	q.RunCommand(testutil.StatusOK, "reset", path, "--yes")
	testutil.ExpectText(t, q.RunCommand(testutil.StatusOK, "state", path).Output.String(), "KEY  VALUE\n")
	q.Serve(path).Stop()
}

func TestQueueRetryIsNoDuplicate(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	const dedupe = "steps:\n  - dedupe: {by: value, within: 1h}\n"
	s := q.Serve(q.WritePipeline("", "", dedupe+"  - fail: not yet\n"))
	id := s.PostJob("7")
	s.WaitForJobState(id, queue.Failed)
	s.Stop()

	path := q.WritePipeline("", "", dedupe)
	s = q.Serve(path)
	s.WaitForJobState(s.PostJob("7"), queue.Done)
	q.RunCommand(testutil.StatusOK, "jobs", "retry", path, id)
	expectOnly(s, id, "7")
}

func TestQueueFailsOnlyTheJobsThatStateRejects(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	path := q.WritePipeline("", "", `commit_interval: 500ms
steps: [aggregate: {by: '1', window: {tumbling: 1h, grace: 0s, time: '0'}, value: collect(value), max_state_size: 1KiB}]
`)
	s := q.Serve(path)
	text := func(size int) string { return `"` + strings.Repeat("x", size) + `"` }
	s.WaitForJobState(s.PostJob(text(820)), queue.Done)

	// If they were combined, both would be rejected and only one reported as failed.
	small, large := s.PostJob("1"), s.PostJob(text(190))
	testutil.ExpectContains(t, s.WaitForJobState(large, queue.Failed).Error, "max_state_size")
	s.WaitForJobState(small, queue.Done)
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusOK, "state", path, "--json").Output.String(), `x",1]`)
}
