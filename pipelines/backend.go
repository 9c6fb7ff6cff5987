package pipelines

import (
	"context"
	"errors"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A Backend keeps one task's progress and state, and carries its shuffles. It may also
// be a [Service].
type Backend interface {
	Properties() BackendProperties
	// Open opens the task's sources at the last commit. The runner opens it again after
	// an error marked with [Abort].
	Open(ctx context.Context, env *Env) (BackendSession, error)
	// ScanState visits the committed changes to the stored keys of a stateful step, which
	// is an index of [Task.StatefulSteps]: to all, or at least to those of key if that is
	// not nil. A stored key's last change is its state, and nil deletes it. The pipeline
	// may be running in this process, in another, or not at all.
	ScanState(ctx context.Context, env *Env, step int, key []byte, visit func(storedKey, state []byte) error) error
	// PlanReset returns what a reset would do, and changes nothing. It refuses while the
	// pipeline runs, and so does the first action.
	PlanReset(ctx context.Context, env *Env, options ResetOptions) ([]Action, error)
}

// BackendProperties are what the runner must know of a backend.
type BackendProperties struct {
	// Name is for the start-up line.
	Name string
	// Distributed is set when instances share the task. A shuffle batch then arrives in a
	// later epoch than it was sent in, and an epoch has a timeout.
	Distributed bool
}

// A BackendProvider is a source whose own system can be a task's backend.
type BackendProvider interface {
	// NewBackend returns nil if the task has a source that the backend cannot read. It is
	// called on the task's first source, once the topology is complete, and does no I/O.
	NewBackend(task *Task) (Backend, error)
}

// A BackendSession holds all of a task that is not committed, and Close discards that.
// One goroutine uses it, except for Send.
type BackendSession interface {
	// Read returns records of one source, shuffle batches that have arrived, or both. It
	// returns [io.EOF] when all sources have ended.
	Reader
	// CountPartitions returns the number of a stateful step's partitions.
	CountPartitions(step int) int
	// Send takes batches to the owners of their partitions. It returns those that are to
	// be processed at once, with their stores; the others come from Read once committed.
	// Any goroutine may call it, also during a Read. It blocks while its buffer is full.
	Send(ctx context.Context, batches []ShuffleBatch) (local []ShuffleBatch, _ error)
	// Partitions returns the partitions of a source that has a [WatermarkStrategy]. source
	// is an index of [Task.Sources].
	Partitions(source int) SourcePartitions
	// Commit ends an epoch, after the sinks are flushed. It stores the state and the position
	// after all that was read. If stop is not nil, the task has no state, and the position
	// leaves out that record and all that was read after it.
	Commit(ctx context.Context, stop *record.Position) error
	// CaughtUp reports, after a commit, whether all is committed that [Env.Once] asks for.
	CaughtUp(ctx context.Context) (bool, error)
}

// ResetOptions are the flags of pipectl reset.
type ResetOptions struct {
	// To, unless it is zero, is the time from which the sources are read again.
	To time.Time
	// Resume keeps the state, and moves the sources to where it is.
	Resume bool
}

// ErrNoOffsets is the error of [ResetOptions] that a task's sources cannot follow.
var ErrNoOffsets = errors.New("--resume and --to move Kafka offsets, and a job queue has none")

// An Action is one step of a reset. One with no description is a check, and is not shown.
type Action struct {
	Description string
	Do          func(context.Context) error
}

// A StateHost is a source with a database of its own, in which the local backend keeps
// the task's state, so that one write commits both.
type StateHost interface {
	// ScanHostedState visits the keys that start with prefix, without it, in order.
	ScanHostedState(ctx context.Context, env *Env, prefix []byte, visit func(key, value []byte) error) error
	// DeleteHostedState fails while the pipeline runs.
	DeleteHostedState(ctx context.Context, env *Env) error
}
