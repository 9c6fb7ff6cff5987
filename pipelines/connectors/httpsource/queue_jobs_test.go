package httpsource_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestQueueRunsAJobAndReturnsItsResult(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		s := q.Serve(q.WritePipeline("headers: [x-trace, x-absent]", "", `steps: [map: {n: value.n, job: meta.job_id, method: meta.method, headers: headers}]`))
		accepted := s.ExpectStatus(http.StatusAccepted, "POST", "/", "{\n\"n\": 9007199254740993}", "X-Trace", "<t>", "X-Other", "o")
		status := s.WaitForJobState(accepted.ID, queue.Done)
		expected := `{"n":9007199254740993,"job":"` + accepted.ID + `","method":"POST","headers":{"x-trace":"<t>"}}`
		if string(status.Result) != expected || accepted.Header.Get("Location") != "/jobs/"+accepted.ID || !status.Expires.After(status.Finished) {
			q.Errorf("got %+v with the result %s, expected %s", status, status.Result, expected)
		}
		large := s.PostJob(`{"n": "` + strings.Repeat("x", 1<<20) + `"}`)
		if status := s.WaitForJobState(large, queue.Done); !status.ResultOmitted || status.Result != nil {
			q.Error("a large result was kept")
		}
		s.ExpectStatus(http.StatusNotFound, "GET", "/jobs/"+queue.NewID(), "")
		s.Stop()
		testutil.ExpectContains(q.T, s.Output.String(), expected+"\n")
	})
}

// queueLoad posts jobs until the service exits, and returns the acknowledged ids.
func queueLoad(s *testutil.Service, end func()) []string {
	var acknowledged atomic.Int64
	var clients sync.WaitGroup
	ids := make([][]string, 16)
	for i := range ids {
		clients.Go(func() {
			for {
				reply, err := s.TryRequest("POST", "/", "1")
				if err != nil || reply.Code != http.StatusAccepted {
					return
				}
				ids[i] = append(ids[i], reply.ID)
				acknowledged.Add(1)
			}
		})
	}
	testutil.WaitUntil(s.T, "there is load", func() bool { return acknowledged.Load() >= 300 })
	end()
	clients.Wait()
	return slices.Concat(ids...)
}

func TestQueueLosesNoAcknowledgedJob(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		// The throttle keeps a backlog, so that jobs are in every state at the end.
		const sinks = "sinks: [file: {path: out.txt}]"
		path := q.WritePipeline("", q.NoTakeOverOption(), "steps: [map: meta.job_id, throttle: {rate: 300, per: 1s}]\n"+sinks)
		var acknowledged []string
		for range 2 {
			s := q.Serve(path)
			acknowledged = append(acknowledged, queueLoad(s, s.Kill)...)
		}
		path = q.WritePipeline("", q.NoTakeOverOption(), "steps: [map: meta.job_id]\n"+sinks)
		s := q.Serve(path)
		acknowledged = append(acknowledged, queueLoad(s, s.Stop)...)
		once := q.RunCommand(testutil.StatusOK, "run", path, "--once")
		if strings.Contains(once.Log.String(), "listening") {
			q.Error("--once took requests")
		}
		written, done := testutil.ReadText(q.T, filepath.Join(q.Dir, "out.txt")), q.RunCommand(testutil.StatusOK, "jobs", "list", path, "--state=done", "--limit=0").Output.String()
		for _, id := range acknowledged {
			if !strings.Contains(written, id+"\n") || !strings.Contains(done, id) {
				q.Fatalf("job %s was acknowledged, and is lost", id)
			}
		}
	})
}

func TestQueueSlowJobDelaysNoOther(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		upstream := testutil.NewUpstream(q.T)
		s := q.Serve(q.WritePipeline("", "", upstream.FormatStep("4")))
		slow := s.PostJob(`"slow"`)
		upstream.WaitForCalls(q.T, slow, 1)
		var others []string
		for range 50 {
			others = append(others, s.PostJob(`"fast"`))
		}
		for _, id := range others {
			s.WaitForJobState(id, queue.Done)
		}
		s.WaitForJobState(slow, queue.Running)
		upstream.Release()
		s.WaitForJobState(slow, queue.Done)
	})
}

func TestQueueStopFinishesWhatIsBegun(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		upstream := testutil.NewUpstream(q.T)
		path := q.WritePipeline("", q.NoTakeOverOption(), upstream.FormatStep("1"))
		s := q.Serve(path)
		begun := s.PostJob(`"slow"`)
		upstream.WaitForCalls(q.T, begun, 1)
		waiting := s.PostJob(`"fast"`)
		s.WaitForJobState(waiting, queue.Running)
		s.Terminate()
		testutil.WaitUntil(q.T, "requests are rejected", func() bool {
			_, err := s.TryRequest("GET", "/jobs/"+begun, "")
			return err != nil
		})
		upstream.Release()
		s.WaitForExit(testutil.StatusOK)
		if showJob(q, path, begun).State != queue.Done || showJob(q, path, waiting).State != queue.Queued {
			q.Fatal(q.RunCommand(testutil.StatusOK, "jobs", "list", path).Output.String())
		}
		q.RunCommand(testutil.StatusOK, "run", path, "--once")
		if upstream.CountCalls(begun) != 1 || upstream.CountCalls(waiting) != 1 {
			q.Errorf("the calls are %v, expected one for each job", upstream.Calls)
		}
	})
}

func TestQueueRejectsJobsWhileFull(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		upstream := testutil.NewUpstream(q.T)
		path := q.WritePipeline("", "max_jobs: 2", upstream.FormatStep("2"))
		s := q.Serve(path)
		first, second := s.PostJob(`"slow"`, "Idempotency-Key", "k"), s.PostJob(`"slow"`)
		s.Kill()
		s = q.Serve(path)
		rejected := s.ExpectStatus(http.StatusServiceUnavailable, "POST", "/", `"fast"`)
		if rejected.Error != "the job queue is full" || rejected.Header.Get("Retry-After") == "" {
			q.Errorf("got %+v", rejected)
		}
		s.WaitForLog("queue.max_jobs")
		if s.PostJob(`"slow"`, "Idempotency-Key", "k") != first {
			q.Error("a repeat got a new id")
		}
		upstream.Release()
		s.WaitForJobState(first, queue.Done)
		s.WaitForJobState(second, queue.Done)
		s.PostJob(`"fast"`)
	})
}

func TestQueueKeepsMinFreeDisk(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	s := q.Serve(q.WritePipeline("", "min_free_disk: 1000000GB", ""))
	s.ExpectStatus(http.StatusServiceUnavailable, "POST", "/", "1")
	s.WaitForLog("queue.min_free_disk")
	s.Stop()
}

func TestQueueIdempotencyKey(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		s := q.Serve(q.WritePipeline("", "", ""))
		replies := make([]testutil.JobResponse, 16)
		var clients sync.WaitGroup
		for i := range replies {
			clients.Go(func() { replies[i], _ = s.TryRequest("POST", "/", "1", "Idempotency-Key", "a") })
		}
		clients.Wait()
		id := s.WaitForJobState(replies[0].ID, queue.Done).ID
		if slices.ContainsFunc(replies, func(r testutil.JobResponse) bool { return r.ID != id }) || s.PostJob("1", "Idempotency-Key", "a") != id {
			q.Errorf("one key got several ids: %v", replies)
		}
		s.ExpectStatus(http.StatusUnprocessableEntity, "POST", "/", "2", "Idempotency-Key", "a")
		s.WaitForJobState(s.PostJob("1", "Idempotency-Key", "b"), queue.Done)
		s.Stop()
		if got := s.Output.String(); got != "1\n1\n" {
			q.Errorf("the output is %q, expected a line for each key", got)
		}
	})
}

const queueFailing = "steps: [switch: [{when: value == 0, steps: [fail: no zeros]}]]"

func TestQueueFinishedJobsExpire(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		s := q.Serve(q.WritePipeline("", "keep: 50ms", queueFailing))
		failed := s.WaitForJobState(s.PostJob("0"), queue.Failed).ID
		done := s.PostJob("1", "Idempotency-Key", "k")
		waitForExpiry(s, done)
		if s.PostJob("2", "Idempotency-Key", "k") == done {
			q.Error("the key outlived its job")
		}
		s.Stop()

		s = q.Serve(q.WritePipeline("", "keep: 50ms", queueFailing+"\ndead_letter: {discard: {}}"))
		waitForExpiry(s, s.PostJob("0"))
		testutil.ExpectContains(q.T, s.WaitForJobState(failed, queue.Failed).Error, "no zeros")
	})
}

func waitForExpiry(p *testutil.Service, id string) {
	testutil.WaitUntil(p.T, "job "+id+" has expired", func() bool {
		reply, err := p.TryRequest("GET", "/jobs/"+id, "")
		return err == nil && reply.Code == http.StatusNotFound
	})
}

func TestQueueDeadLetteredJobIsNotRetried(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		path := q.WritePipeline("", "", queueFailing+"\ndead_letter: {file: {path: dead.jsonl}}")
		s := q.Serve(path)
		id := s.WaitForJobState(s.PostJob("0"), queue.Failed).ID
		testutil.ExpectContains(q.T, testutil.ReadText(q.T, filepath.Join(q.Dir, "dead.jsonl")), id)
		testutil.ExpectContains(q.T, q.RunCommand(testutil.StatusFailed, "jobs", "retry", path, id).Log.String(), "dead_letter has taken it")
		if out := q.RunCommand(testutil.StatusOK, "jobs", "retry", path, "--failed").Output.String(); out != "" {
			q.Errorf("retried %q", out)
		}
	})
}

func showJob(q *testutil.Queue, path, id string, flags ...string) (job queue.Details) {
	q.Helper()
	out := q.RunCommand(testutil.StatusOK, append([]string{"jobs", "show", path, id, "--json"}, flags...)...).Output.String()
	testutil.RequireNoError(q.T, json.Unmarshal([]byte(out), &job))
	return job
}

func TestQueueJobsCommand(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		// The path is too long for a socket.
		stateDir := "--state-dir=" + filepath.Join(q.Dir, strings.Repeat("long", 30))
		path := q.WritePipeline("headers: x-a", "", queueFailing)
		jobs := func(status int, verb string, args ...string) string {
			q.Helper()
			p := q.RunCommand(status, append([]string{"jobs", verb, path, stateDir}, args...)...)
			return p.Output.String() + p.Log.String()
		}
		s := q.Serve(path, stateDir)
		var failed []string
		for _, key := range []string{"a", "b", "c", "d"} {
			failed = append(failed, s.WaitForJobState(s.PostJob("0", "X-A", "\u009b"+key, "Idempotency-Key", key), queue.Failed).ID)
		}
		done := s.WaitForJobState(s.PostJob("1"), queue.Done).ID

		if list := jobs(testutil.StatusOK, "list", "--state", "failed"); strings.Count(list, "no zeros") != 4 || strings.Contains(list, done) {
			q.Errorf("the failed jobs are:\n%s", list)
		}
		testutil.ExpectContains(q.T, jobs(testutil.StatusOK, "list", "--limit", "1", "--json"), `{"id":"`+done+`","state":"done"`, "older jobs")
		testutil.ExpectContains(q.T, jobs(testutil.StatusOK, "show", failed[0]), "no zeros", "x-a:  a\n", "value     0\n")
		testutil.ExpectContains(q.T, jobs(testutil.StatusFailed, "retry", done), "only a failed job")
		testutil.ExpectContains(q.T, jobs(testutil.StatusFailed, "remove", "nothing", failed[0]), "job nothing: there is no such job", "removed "+failed[0])
		s.ExpectStatus(http.StatusNotFound, "GET", "/jobs/"+failed[0], "")
		s.WaitForJobState(s.PostJob("2", "Idempotency-Key", "a"), queue.Done)
		s.Kill()

		testutil.ExpectContains(q.T, jobs(testutil.StatusOK, "retry", failed[1]), "queued "+failed[1])
		testutil.ExpectContains(q.T, jobs(testutil.StatusFailed, "remove", failed[1]), "done or failed")
		if job := showJob(q, path, failed[1], stateDir); job.State != queue.Queued || job.Error != "" || string(job.Request.Value) != "0" {
			q.Errorf("the retried job is %+v", job)
		}

		s = q.Serve(q.WritePipeline("", "", ""), stateDir)
		s.WaitForJobState(failed[1], queue.Done)
		if got, expected := jobs(testutil.StatusOK, "retry", "--failed"), "queued "+failed[2]+"\nqueued "+failed[3]+"\n"; got != expected {
			q.Errorf("got %q, expected %q", got, expected)
		}
		s.WaitForJobState(failed[2], queue.Done)
		s.WaitForJobState(failed[3], queue.Done)
		s.Stop()
	})
}

func TestQueueJobsCommandReportsUsageErrors(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	path := q.WritePipeline("", "", "")
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusFailed, "jobs", "list", path).Log.String(), "there is no queue at", "--state-dir")
	if _, err := os.Stat(filepath.Join(q.Dir, ".pipectl")); err == nil {
		t.Error("looking made a state directory")
	}
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusBadInput, "jobs", path).Log.String(), "one of list")
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusBadInput, "jobs", "remove", path).Log.String(), "either ids or --failed")
	testutil.RequireNoError(t, os.WriteFile(path, []byte("sources: [stdin: {}]\nsinks: [stdout: {}]"), 0o666))
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusBadInput, "jobs", "list", path).Log.String(), "no source with a job queue")
}
