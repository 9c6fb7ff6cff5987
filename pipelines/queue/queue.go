// Package queue holds jobs from the moment that a request is acknowledged until
// its work is done. Packages disk and redis are its stores, and jobstore their contract.
//
// A source embeds [Config] in its config and *[Queue] in itself. That makes it
// a [pipelines.Source] that "pipectl jobs" can find. It wraps Start and Stop to
// run its listener, which calls [Queue.Enqueue].
package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/pipelines/queue/disk"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/redis"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// The types that sources and `pipectl jobs` share with the stores.
type (
	// A Job is a request, as the pipeline will see it.
	Job = jobstore.Job
	// A Status is what is reported of a job.
	Status = jobstore.Status
	// State is a job's stage in its lifecycle.
	State = jobstore.State
)

// The states of a job.
const (
	Queued  = jobstore.Queued
	Running = jobstore.Running
	Done    = jobstore.Done
	Failed  = jobstore.Failed
)

// The errors that a client may be shown.
var (
	ErrFull        = jobstore.ErrFull
	ErrUnavailable = jobstore.ErrUnavailable
	ErrKeyReused   = jobstore.ErrKeyReused
	ErrNotFound    = jobstore.ErrNotFound
)

// NewID returns an unguessable id for one job.
func NewID() string { return jobstore.NewID() }

// Config is embedded in the config of a source that fills a queue.
type Config struct {
	Queue jobstore.Options `yaml:"queue" default:"{}" doc:"Where jobs wait. Unset, they wait in the state directory on the local disk."`
}

// A Queue is the job queue of one source.
type Queue struct {
	options  *jobstore.Options
	source   string
	position schema.Position

	// redis is nil for a queue on the local disk.
	redis *redis.Config
	// directory is set once a queue on the local disk has started.
	directory string

	// calls is held for reading by each request, so that Stop waits for them.
	calls sync.RWMutex
	// store is nil unless the queue has started, and has not stopped.
	store   jobstore.Store
	control *controlServer
	log     *slog.Logger
}

// New checks c, which is embedded in the config of the source that b builds.
func New(b *pipelines.Builder, c *Config) (*Queue, error) {
	node := b.Node.Get("queue")
	q := &Queue{
		options: &c.Queue, source: b.ID, position: node.Position(),
	}
	if !node.Has("redis") {
		for _, name := range []string{"take_over_after", "accept_data_loss"} {
			if node.Has(name) {
				return nil, node.Get(name).Errorf("%s is only for a queue in Redis", name)
			}
		}
		return q, nil
	}
	client, err := redis.ParseURL(c.Queue.Redis)
	switch {
	case err != nil:
		return nil, node.Get("redis").Errorf("%w", err)
	case node.Has("min_free_disk"):
		return nil, node.Get("min_free_disk").Errorf("min_free_disk is only for a queue on the local disk; Redis has maxmemory")
	case !b.Pipeline.Named:
		return nil, node.Get("redis").Errorf("a queue in Redis belongs to its pipeline's name; add a top-level name")
	}
	q.redis = &redis.Config{Client: client, Options: q.options, Pipeline: b.Pipeline.Name, Source: q.source}
	return q, nil
}

// Start opens the store.
func (q *Queue) Start(ctx context.Context, env *pipelines.Env) error {
	q.log = env.Log.With("source", q.source)
	open := q.openOnDisk
	if q.redis != nil {
		open = q.openInRedis
	}
	store, err := open(ctx, env)
	if err != nil {
		return fmt.Errorf("%s: the queue of source %s: %w", q.position, q.source, err)
	}
	q.calls.Lock()
	defer q.calls.Unlock()
	q.store = store
	if local, ok := store.(*disk.Store); ok {
		if q.control, err = q.serveControl(q.directory, local); err != nil {
			q.log.Warn(`"pipectl jobs" will not work until this run has ended`, "cause", err)
		}
	}
	return nil
}

func (q *Queue) getDirectory(stateDirectory string) string {
	return filepath.Join(stateDirectory, "queue-"+q.source)
}

func (q *Queue) openOnDisk(ctx context.Context, env *pipelines.Env) (jobstore.Store, error) {
	stateDirectory, err := env.StateDirectory()
	if err != nil {
		return nil, err
	}
	q.directory = q.getDirectory(stateDirectory)
	return disk.Open(ctx, q.directory, q.options, q.log, vfs.Default)
}

func (q *Queue) openInRedis(ctx context.Context, env *pipelines.Env) (jobstore.Store, error) {
	// The name in the state directory only lets a restart resume its jobs without
	// waiting for take_over_after, so an instance can do without one.
	instance, err := env.Instance()
	if err != nil {
		instance = rand.Text()
	}
	return redis.Open(ctx, *q.redis, instance, q.log)
}

// Stop waits for the requests in flight, and closes the store. Later requests
// get [ErrUnavailable].
func (q *Queue) Stop(context.Context, pipelines.StopReason) error {
	if q.control != nil {
		q.control.close()
	}
	q.calls.Lock()
	defer q.calls.Unlock()
	err := q.store.Close()
	q.store = nil
	return err
}

// useStore delays Stop until use returns. It fails unless the queue is running.
func (q *Queue) useStore(use func(jobstore.Store) error) error {
	q.calls.RLock()
	defer q.calls.RUnlock()
	if q.store == nil {
		return ErrUnavailable
	}
	return use(q.store)
}

// ReportMetrics implements [metrics.Reporter].
func (q *Queue) ReportMetrics(ctx context.Context, report metrics.Report) {
	if count, err := q.store.CountUnfinished(ctx); err == nil {
		report(metrics.QueueJobs, float64(count), q.source)
	}
}

// Properties implements [pipelines.Source].
func (q *Queue) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{IsQueue: true, Shared: q.redis != nil}
}

// Open implements [pipelines.Source]. The reader is a [pipelines.Queue].
func (q *Queue) Open(ctx context.Context, _ *pipelines.Env, _ pipelines.Checkpoint) (pipelines.Reader, error) {
	return q.store.OpenReader(ctx)
}

// JobQueue returns q. It is how a source that embeds a queue is recognised.
func (q *Queue) JobQueue() *Queue { return q }

// Enqueue returns the job's id once the job would survive a power failure.
// Concurrent calls share a write to the disk. It keeps none of job's bytes.
// The error is [ErrFull], [ErrUnavailable] or [ErrKeyReused].
//
// Do not pass the context of Start: a request that is in flight when the run
// begins to stop must still get its response.
func (q *Queue) Enqueue(ctx context.Context, job Job) (id string, err error) {
	err = q.serveRequest(ctx, func(ctx context.Context) error {
		encoded, err := job.Encode()
		if err == nil {
			id, err = q.store.Add(ctx, encoded)
		}
		return err
	})
	return id, err
}

// Status returns a job's status. The error is [ErrNotFound] or [ErrUnavailable].
func (q *Queue) Status(ctx context.Context, id string) (status Status, err error) {
	if !jobstore.IsID(id) {
		return Status{}, ErrNotFound
	}
	err = q.serveRequest(ctx, func(ctx context.Context) (err error) {
		status, err = q.store.GetStatus(ctx, id)
		return err
	})
	return status, err
}

// serveRequest runs a client's request. Of its error, it logs what only the operator
// should know and returns the rest.
func (q *Queue) serveRequest(ctx context.Context, request func(context.Context) error) error {
	q.calls.RLock()
	defer q.calls.RUnlock()
	if q.store == nil {
		return ErrUnavailable
	}
	ctx, cancel := context.WithTimeout(ctx, jobstore.Timeout)
	defer cancel()
	err := request(ctx)
	switch {
	case err == nil, errors.Is(err, ErrNotFound), errors.Is(err, ErrKeyReused):
		return err
	case errors.Is(err, context.Canceled): // the client has disconnected
		return ErrUnavailable
	}
	q.log.Warn("rejected a request", "cause", err)
	if errors.Is(err, ErrFull) {
		return ErrFull
	}
	return ErrUnavailable
}
