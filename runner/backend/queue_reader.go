package backend

import (
	"context"
	"slices"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A queueReader reads a job queue in epochs, since state cannot be taken back for one job.
//
// The queue that hosts the state settles an epoch's jobs in the same write. Any other
// settles them afterwards, and its checkpoint lists them, so that those which a crash
// leaves unsettled are not counted again.
type queueReader struct {
	pipelines.Queue
	isHost bool
	// counted has the jobs of the last stored epoch: true for those that did not fail.
	counted map[string]bool

	mu   sync.Mutex
	jobs []pipelines.Settlement
	// indexes goes by id, since a job's partition does not keep its address across a shuffle.
	indexes map[string]int
}

func newQueueReader(queue pipelines.Queue, from pipelines.Checkpoint) (*queueReader, error) {
	r := &queueReader{Queue: queue, counted: map[string]bool{}, indexes: map[string]int{}}
	src := wire.NewReader(from)
	for src.More() {
		id := string(src.Bytes())
		r.counted[id] = src.Bool()
	}
	return r, src.Err()
}

func (r *queueReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	err := r.Queue.Read(ctx, batch)
	r.mu.Lock()
	defer r.mu.Unlock()
	batch.Skipped = batch.Skipped || len(batch.Records) > 0
	batch.Records = slices.DeleteFunc(batch.Records, func(job record.Record) bool {
		id := job.SourcePartition.Name
		r.indexes[id], r.jobs = len(r.jobs), append(r.jobs, pipelines.Settlement{Job: job.SourcePartition})
		succeeded, known := r.counted[id]
		if delete(r.counted, id); !known {
			clear(r.counted) // unsettled jobs come first, so the others were settled
		}
		return succeeded
	})
	return err
}

// Snapshot never gets a stop: with state, a failure aborts the epoch.
func (r *queueReader) Snapshot(*record.Position) (checkpoint pipelines.Checkpoint, _ error) {
	if r.isHost {
		return nil, nil
	}
	for id, succeeded := range r.counted {
		checkpoint = wire.AppendBool(wire.AppendString(checkpoint, id), succeeded)
	}
	for _, job := range r.jobs {
		checkpoint = wire.AppendBool(wire.AppendString(checkpoint, job.Job.Name), job.Err == nil)
	}
	return checkpoint, nil
}

func (r *queueReader) Acknowledge(ctx context.Context, _ pipelines.Checkpoint) error {
	if len(r.jobs) == 0 {
		return nil
	}
	return r.settle(ctx)
}

func (r *queueReader) settle(ctx context.Context) error {
	if err := r.Settle(ctx, r.jobs); err != nil {
		return err
	}
	clear(r.indexes)
	r.jobs = nil
	return nil
}

// updateJob reports whether the job is one of this epoch's.
func (r *queueReader) updateJob(id string, update func(*pipelines.Settlement)) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, isOpen := r.indexes[id]
	if isOpen {
		update(&r.jobs[i])
	}
	return isOpen
}
