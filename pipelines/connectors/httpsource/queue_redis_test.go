package httpsource_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestQueueTakesOverOnlyFromCrashedInstances(t *testing.T) {
	t.Parallel()
	q, upstream := testutil.NewQueue(t, testutil.RequireRedis(t)), testutil.NewUpstream(t)
	path := q.WritePipeline("", "take_over_after: 2s", upstream.FormatStep("4"))
	patient := q.Serve(path)
	long := patient.PostJob(`"slow"`)
	upstream.WaitForCalls(t, long, 1)

	// Redis serves those who wait in turn, so the second instance soon has a job.
	doomed := q.Serve(path, "--state-dir", t.TempDir())
	var ids []string
	testutil.WaitUntil(t, "the second instance has a job", func() bool {
		id := doomed.PostJob(`"slow"`)
		ids = append(ids, id)
		doomed.WaitForJobState(id, queue.Running)
		return len(listJobOwners(q)) == 2
	})
	doomed.Kill()

	// That a job is taken over shows that the long one is older than a lease.
	watcher := q.Serve(path)
	testutil.WaitUntil(t, "the job is taken over", func() bool {
		return strings.Contains(patient.Log.String()+watcher.Log.String(), "took over the jobs")
	})
	upstream.Release()
	for _, id := range append(ids, long) {
		watcher.WaitForJobState(id, queue.Done)
	}
	if calls := upstream.CountCalls(long); calls != 1 {
		t.Errorf("the long job ran %d times", calls)
	}
}

func TestQueueLeavesSlowJobsToOthers(t *testing.T) {
	t.Parallel()
	q, upstream := testutil.NewQueue(t, testutil.RequireRedis(t)), testutil.NewUpstream(t)
	path := q.WritePipeline("", q.NoTakeOverOption(), upstream.FormatStep("1"))
	first := q.Serve(path)
	for range 100 {
		first.PostJob(`"slow"`)
	}
	q.Serve(path, "--state-dir", t.TempDir())
	testutil.WaitUntil(t, "the second instance has jobs", func() bool { return len(listJobOwners(q)) == 2 })
}

func newRedisClient(q *testutil.Queue) *redis.Client {
	options, err := redis.ParseURL(q.RedisURL)
	testutil.RequireNoError(q.T, err)
	return redis.NewClient(options)
}

func listJobOwners(q *testutil.Queue) map[string]int64 {
	client := newRedisClient(q)
	defer client.Close()
	pending, err := client.XPending(q.Context(), "pipectl:{"+q.PipelineName+":http}:queue", "pipectl").Result()
	testutil.RequireNoError(q.T, err)
	return pending.Consumers
}

func TestQueueStopHandsJobsOverAtOnce(t *testing.T) {
	t.Parallel()
	q, upstream := testutil.NewQueue(t, testutil.RequireRedis(t)), testutil.NewUpstream(t)
	path := q.WritePipeline("", "take_over_after: 1h", upstream.FormatStep("1"))
	first := q.Serve(path)
	upstream.WaitForCalls(t, first.PostJob(`"slow"`), 1)
	waiting := first.WaitForJobState(first.PostJob(`"fast"`), queue.Running).ID
	second := q.Serve(path)
	first.Terminate()
	testutil.WaitUntil(t, "it is stopping", func() bool {
		_, err := first.TryRequest("GET", "/", "")
		return err != nil
	})
	upstream.Release()
	first.WaitForExit(testutil.StatusOK)
	second.WaitForJobState(waiting, queue.Done)
	second.WaitForLog("took over")
}

func TestQueueRejectsANonDurableRedis(t *testing.T) {
	t.Parallel()
	for expectedError, settings := range map[string]string{
		`appendonly is "no"`:                 "--appendfsync always",
		`appendfsync is "everysec"`:          "--appendonly yes",
		`no-appendfsync-on-rewrite is "yes"`: "--appendonly yes --appendfsync always --no-appendfsync-on-rewrite yes",
		`maxmemory-policy is "volatile-ttl"`: "--appendonly yes --appendfsync always --maxmemory 1gb --maxmemory-policy volatile-ttl",
		"CONFIG GET":                         "--appendonly yes --appendfsync always --rename-command CONFIG hidden",
	} {
		t.Run(strings.Fields(expectedError)[0], func(t *testing.T) {
			server := startRedis(t, append(strings.Fields(settings), "--requirepass", "hunter2")...)
			q := testutil.NewQueue(t, "unix://:hunter2@"+server.socket)
			log := q.RunCommand(testutil.StatusFailed, "run", q.WritePipeline("", "", "")).Log.String()
			testutil.ExpectContains(t, log, expectedError, "accept_data_loss")
			if strings.Contains(log, "hunter2") {
				t.Error("the password was logged")
			}
			s := q.Serve(q.WritePipeline("", "accept_data_loss: true", ""))
			s.WaitForJobState(s.PostJob("1"), queue.Done)
		})
	}
}

func TestQueueRecoversFromRedisOutages(t *testing.T) {
	t.Parallel()
	server, upstream := startRedis(t, durableRedisSettings...), testutil.NewUpstream(t)
	q := testutil.NewQueue(t, "unix://"+server.socket)
	server.Kill()
	s := testutil.StartProgram(t, testutil.Binary(t), "run", q.WritePipeline("", "", upstream.FormatStep("4")))
	s.WaitForLog("waiting for Redis")
	server.start(t)
	s.WaitUntilListening()
	awaitService := func() {
		t.Helper()
		var reply testutil.JobResponse
		testutil.WaitUntil(t, "jobs are taken again", func() bool {
			reply, _ = s.TryRequest("POST", "/", `"fast"`)
			return reply.Code == http.StatusAccepted
		})
		s.WaitForJobState(reply.ID, queue.Done)
	}

	slow := s.PostJob(`"slow"`)
	upstream.WaitForCalls(t, slow, 1)
	server.Kill()
	testutil.ExpectContains(t, s.ExpectStatus(http.StatusServiceUnavailable, "POST", "/", "1").Error, "unavailable")
	s.ExpectStatus(http.StatusServiceUnavailable, "GET", "/jobs/"+slow, "")
	server.start(t)
	awaitService()

	server.Kill()
	upstream.Release() // so the job must be settled during an outage
	server.start(t, "--appendfsync", "no")
	s.ExpectStatus(http.StatusServiceUnavailable, "POST", "/", "1")
	server.Kill()
	server.start(t)
	awaitService()
	s.WaitForJobState(slow, queue.Done)
	if calls := upstream.CountCalls(slow); calls != 1 {
		t.Errorf("the job ran %d times", calls)
	}

	client := newRedisClient(q)
	defer client.Close()
	testutil.RequireNoError(t, client.FlushAll(t.Context()).Err())
	awaitService()

	server.Kill()
	s.Stop()
}

func TestQueueDrainsARedisThatIsOutOfMemory(t *testing.T) {
	t.Parallel()
	server, upstream := startRedis(t, durableRedisSettings...), testutil.NewUpstream(t)
	q := testutil.NewQueue(t, "unix://"+server.socket)
	path := q.WritePipeline("", "", upstream.FormatStep("1"))
	s := q.Serve(path)
	id := s.PostJob(`"slow"`)
	client := newRedisClient(q)
	defer client.Close()
	testutil.RequireNoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	testutil.ExpectContains(t, s.ExpectStatus(http.StatusServiceUnavailable, "POST", "/", "1").Error, "full")
	s.WaitForLog("maxmemory")
	s.Kill()
	upstream.Release()
	q.Serve(path).WaitForJobState(id, queue.Done)
}

func TestQueueRejectsAnotherFormatInRedis(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, testutil.RequireRedis(t))
	client := newRedisClient(q)
	defer client.Close()
	testutil.RequireNoError(t, client.Set(t.Context(), "pipectl:{"+q.PipelineName+":http}:version", "2", testutil.Timeout).Err())
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusFailed, "run", q.WritePipeline("", "", "")).Log.String(), `format version "2"`)
}
