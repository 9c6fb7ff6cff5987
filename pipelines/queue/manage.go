package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/disk"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/redis"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A Manager is an operator's handle on a queue.
type Manager struct{ admin jobstore.Admin }

// Manage opens q from outside a run. A local queue that a run has open is
// reached through that run.
func (q *Queue) Manage(ctx context.Context, stateDirectory string, log *slog.Logger) (*Manager, error) {
	if q.redis != nil {
		admin, err := redis.OpenAdmin(ctx, *q.redis, log)
		if err != nil {
			return nil, err
		}
		return &Manager{admin}, nil
	}
	directory := q.getDirectory(stateDirectory)
	if _, err := os.Stat(directory); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no queue at %s; if the pipeline runs with --state-dir, give the same here", directory)
	}
	// While a run starts or stops, it has the lock and no socket.
	for deadline := time.Now().Add(jobstore.Timeout); ; time.Sleep(disk.LockPollInterval) {
		store, err := disk.TryOpen(directory, q.options, log)
		if err == nil {
			return &Manager{store}, nil
		}
		if !errors.Is(err, disk.ErrLocked) {
			return nil, fmt.Errorf("the queue in %s: %w", directory, err)
		}
		client, err := dialControl(directory)
		if err == nil {
			return &Manager{client}, nil
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("another process is using %s, and does not respond: %w", directory, err)
		}
	}
}

// ManageLive is [Queue.Manage] for the process that runs q, between Start and
// Stop. The result must not be closed.
func (q *Queue) ManageLive() *Manager { return &Manager{q.store} }

// Close releases the queue.
func (m *Manager) Close() error { return m.admin.Close() }

// List returns the newest jobs first, without their results. An empty state
// selects all, and a limit of 0 means no limit.
func (m *Manager) List(ctx context.Context, state State, limit int) ([]Status, error) {
	return m.admin.List(ctx, state, cmp.Or(limit, math.MaxInt))
}

// Details are all that is known of a job.
type Details struct {
	Status
	// Request is nil once the job is done, or dead_letter has taken it.
	Request *Request `json:"request,omitempty"`
}

// A Request is a [Job] as JSON. A value that JSON cannot hold is in ValueBase64.
type Request struct {
	Key         json.RawMessage `json:"key,omitempty"`
	Value       json.RawMessage `json:"value,omitempty"`
	ValueBase64 []byte          `json:"value_base64,omitempty"`
	Headers     [][2]string     `json:"headers,omitempty"`
}

func newRequest(job *record.Record) *Request {
	r := &Request{Key: jobstore.ToJSON(job.Key), Value: jobstore.ToJSON(job.Value)}
	if r.Value == nil {
		r.ValueBase64 = job.Value.WithoutTypes(new(record.Arena)).Data
	}
	for _, h := range job.Headers {
		r.Headers = append(r.Headers, [2]string{h.Name, string(h.Value)})
	}
	return r
}

// Show returns one job. Like Retry and Remove, it may fail with [ErrNotFound].
func (m *Manager) Show(ctx context.Context, id string) (Details, error) {
	status, err := m.admin.GetStatus(ctx, id)
	if err != nil {
		return Details{}, err
	}
	data, err := m.admin.GetRequest(ctx, id)
	if data == nil {
		return Details{Status: status}, err
	}
	job, err := jobstore.DecodeJob(id, data)
	return Details{Status: status, Request: newRequest(&job)}, err
}

// Retry puts a failed job at the end of the queue, under the same id.
func (m *Manager) Retry(ctx context.Context, id string) error { return m.admin.Retry(ctx, id) }

// Remove deletes a job that is done or failed, and frees its idempotency key.
func (m *Manager) Remove(ctx context.Context, id string) error { return m.admin.Remove(ctx, id) }
