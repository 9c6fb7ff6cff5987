package queue

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore/storetest"
	"github.com/pipectl/pipectl/pipelines/record"
)

func newTestQueue() *Queue { return &Queue{options: storetest.NewOptions(), source: "http"} }

// startQueue uses a path that is too long for a socket.
func startQueue(t *testing.T) (*Queue, *pipelines.Env) {
	env := &pipelines.Env{Log: slog.New(slog.DiscardHandler), StatePath: filepath.Join(t.TempDir(), strings.Repeat("d", maxSocketPathLength))}
	env.StateDirectory = func() (string, error) { return env.StatePath, nil }
	q := newTestQueue()
	storetest.RequireNoError(t, q.Start(t.Context(), env))
	return q, env
}

func TestManagerReachesARunningQueue(t *testing.T) {
	q, env := startQueue(t)
	ctx, done, failed := t.Context(), storetest.Enqueue(t, q.store, Job{}), storetest.Enqueue(t, q.store, Job{Value: record.TextValue("request")})
	reader := storetest.OpenReader(t, q.store)
	jobs := storetest.ReadJobs(t, reader, 2)
	storetest.RequireNoError(t, reader.Settle(ctx, []pipelines.Settlement{
		{Job: jobs[0].SourcePartition, Result: record.JSONValue([]byte(`"<&>"`))}, {Job: jobs[1].SourcePartition, Err: errors.New("rejected")},
	}))
	m, err := newTestQueue().Manage(ctx, env.StatePath, env.Log)
	storetest.RequireNoError(t, err)
	defer m.Close()

	if listed, err := m.List(ctx, Failed, 0); len(listed) != 1 || listed[0].ID != failed {
		t.Errorf("expected job %s, got %+v (%v)", failed, listed, err)
	}
	if job, err := m.Show(ctx, done); string(job.Result) != `"<&>"` || job.Request != nil {
		t.Errorf("the finished job is %+v (%v)", job, err)
	}
	if err := m.Retry(ctx, done); err == nil || err.Error() != jobstore.ErrNotFailed.Error() {
		t.Errorf("expected %v, got %v", jobstore.ErrNotFailed, err)
	}
	storetest.RequireNoError(t, errors.Join(m.Retry(ctx, failed), m.Remove(ctx, done)))
	if job, err := m.Show(ctx, failed); job.State != Queued || string(job.Request.Value) != `"request"` {
		t.Errorf("the retried job is %+v (%v)", job, err)
	}
	for _, id := range []string{done, "", "../a b"} {
		if _, err := m.Show(ctx, id); !errors.Is(err, ErrNotFound) {
			t.Errorf("id %q: expected %v, got %v", id, ErrNotFound, err)
		}
	}
	storetest.RequireNoError(t, q.Stop(ctx, pipelines.Interrupted))
	if _, err := m.List(ctx, "", 0); err == nil {
		t.Error("expected an error from a pipeline that has stopped")
	}
}

func TestHostedStateIsReadWhereverTheQueueRuns(t *testing.T) {
	q, env := startQueue(t)
	db := storetest.OpenReader(t, q.store).(interface{ Database() *pebble.DB }).Database()
	for _, key := range []string{"\x01\xffa", "\x01\xffb", "\x02"} {
		storetest.RequireNoError(t, db.Set([]byte(key), []byte("1"), pebble.Sync))
	}
	expectState := func(host pipelines.StateHost, expected string) {
		t.Helper()
		actual := ""
		storetest.RequireNoError(t, host.ScanHostedState(t.Context(), env, []byte("\x01\xff"), func(key, value []byte) error {
			actual += string(key) + string(value)
			return nil
		}))
		if actual != expected {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
	expectState(q, "a1b1")
	expectState(newTestQueue(), "a1b1")
	if newTestQueue().DeleteHostedState(t.Context(), env) == nil {
		t.Error("the state of a running pipeline was deleted")
	}
	storetest.RequireNoError(t, q.Stop(t.Context(), pipelines.Interrupted))
	expectState(q, "a1b1")
	storetest.RequireNoError(t, q.DeleteHostedState(t.Context(), env))
	expectState(q, "")
}

type failingStore struct {
	jobstore.Store
	err error
}

func (s failingStore) Add(context.Context, *jobstore.EncodedJob) (string, error) { return "", s.err }

func TestClientsAreNotShownTheCause(t *testing.T) {
	for cause, expected := range map[error]error{errors.New("input/output error"): ErrUnavailable, jobstore.NewMaxJobsError(1): ErrFull} {
		q := &Queue{store: failingStore{err: cause}, log: slog.New(slog.DiscardHandler)}
		if _, err := q.Enqueue(t.Context(), Job{}); !errors.Is(err, expected) || err.Error() != expected.Error() {
			t.Errorf("expected %v, got %v", expected, err)
		}
	}
}
