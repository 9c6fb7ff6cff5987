// Package jobstore has the contract between package queue and its stores, and the encodings
// of jobs and statuses that the stores share.
package jobstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// The errors that a client may be shown. Their causes are only logged.
var (
	// ErrFull means that the job was not stored.
	ErrFull = errors.New("the job queue is full")
	// ErrUnavailable means that the store failed or timed out. The job may have been stored.
	ErrUnavailable = errors.New("the job queue is unavailable")
	ErrKeyReused   = errors.New("the idempotency key was already used for a different request")
	ErrNotFound    = errors.New("there is no such job, or it has expired")
)

// The errors of [Admin].
var (
	ErrNotFailed    = errors.New("only a failed job can be retried")
	ErrDeadLettered = errors.New("dead_letter has taken it, and the queue no longer holds its request")
	ErrUnfinished   = errors.New("only a job that is done or failed can be removed")
)

// NewMaxJobsError returns the [ErrFull] of a queue that holds limit jobs.
func NewMaxJobsError(limit int) error {
	return fmt.Errorf("%w: it holds the %d jobs of queue.max_jobs", ErrFull, limit)
}

// Timeout is how long a caller waits for a store.
const Timeout = 10 * time.Second

// Options are the settings under queue.
type Options struct {
	MaxJobs     int           `yaml:"max_jobs" default:"1000000" min:"1" doc:"How many jobs may be queued or running. Further requests are rejected."`
	Keep        time.Duration `yaml:"keep" default:"24h" min:"1ms" doc:"How long a finished job's status and idempotency key are kept. A failed job stays until it is retried or removed, unless dead_letter took it."`
	MinFreeDisk schema.Size   `yaml:"min_free_disk" default:"256MiB" min:"64MiB" doc:"On the local disk: requests are rejected while less than this is free, which leaves space to finish the jobs that were accepted."`

	Redis          schema.Secret `yaml:"redis" doc:"The URL of a Redis 6.2 or later, as redis://user:password@host:6379/0, or rediss:// for TLS. Instances with the same pipeline name share its queue."`
	TakeOverAfter  time.Duration `yaml:"take_over_after" default:"30s" min:"1s" doc:"With Redis: how long an instance may miss its heartbeats before others take over its jobs. A live instance keeps a job however long it takes."`
	AcceptDataLoss bool          `yaml:"accept_data_loss" doc:"With Redis: use it even if its settings could lose acknowledged jobs, or cannot be read."`
}

// A Store holds jobs. Its methods may be called concurrently.
type Store interface {
	Admin
	// Add returns once the job is durable, with its id or that of the earlier job with the
	// same idempotency key.
	Add(ctx context.Context, job *EncodedJob) (id string, err error)
	// OpenReader is called again only after the last reader was closed.
	OpenReader(ctx context.Context) (pipelines.Queue, error)
	// CountUnfinished counts the jobs that are queued or running.
	CountUnfinished(ctx context.Context) (uint64, error)
}

// Admin is the part of a [Store] that `pipectl jobs` uses, also from another process.
type Admin interface {
	GetStatus(ctx context.Context, id string) (Status, error)
	// GetRequest returns what [DecodeJob] reads, or nil if the request is no longer stored.
	GetRequest(ctx context.Context, id string) ([]byte, error)
	// List returns the newest jobs in a state, or in any if that is empty.
	List(ctx context.Context, state State, limit int) ([]Status, error)
	Retry(ctx context.Context, id string) error
	Remove(ctx context.Context, id string) error
	Close() error
}

// AppendListed appends job without its result, if [Admin.List] selects it for state.
func AppendListed(list []Status, job Status, state State) []Status {
	if state != "" && job.State != state {
		return list
	}
	job.Result, job.ResultOmitted = nil, false
	return append(list, job)
}
