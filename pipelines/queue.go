package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A Queue is the reader of a source with [SourceProperties.IsQueue]. Each record is a job,
// with a [record.SourcePartition] of its own. In a task without state the engine settles each
// job once none of its records is pending, so a slow job blocks no other. With state, it
// settles an epoch's jobs at the commit. Jobs that are not settled at Close are redelivered.
type Queue interface {
	Reader
	// Settle is called, perhaps during a Read, once the sinks are flushed.
	Settle(ctx context.Context, jobs []Settlement) error
	// CaughtUp reports whether every job that was queued at the start is settled.
	CaughtUp(ctx context.Context) (bool, error)
}

// A Settlement is the end of one job.
type Settlement struct {
	Job *record.SourcePartition
	// Result is the last value that reached the sinks, or nil.
	Result record.Value
	// Err is the first error of any of the job's records.
	Err error
	// DeadLettered is set when dead_letter has taken what failed, so that the
	// job need not be kept for another try.
	DeadLettered bool
}

// Fail sets Err and DeadLettered, unless the job has failed already.
func (s *Settlement) Fail(err error, deadLettered bool) {
	if s.Err == nil {
		s.Err, s.DeadLettered = err, deadLettered
	}
}
