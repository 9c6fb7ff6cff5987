package disk

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A reader walks the queue once. Jobs leave the queue only when they are
// settled, so the next reader finds the others without any recovery.
type reader struct {
	*Store
	// end is the sequence number of the first job that came after the start.
	end uint64
	// state waits for the next Settle, unless it is nil.
	state *pebble.Batch
}

// OpenReader implements [jobstore.Store].
func (s *Store) OpenReader(context.Context) (pipelines.Queue, error) {
	return &reader{Store: s, end: s.durable.Load()}, nil
}

func (r *reader) Read(ctx context.Context, batch *pipelines.Batch) error {
	for {
		if err := r.readJobs(batch); err != nil {
			return fmt.Errorf("cannot read the job queue in %s: %w", r.db.Path(), err)
		}
		if !batch.Empty() {
			return nil
		}
		select {
		case <-r.arrived:
		case <-r.db.Health().Done():
			return context.Cause(r.db.Health())
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Store) newQueueIterator(from, to uint64) (*pebble.Iterator, error) {
	return s.db.NewIter(&pebble.IterOptions{LowerBound: makeNumberKey(queuePrefix, from), UpperBound: makeNumberKey(queuePrefix, to)})
}

func (r *reader) readJobs(batch *pipelines.Batch) (err error) {
	from, to := r.taken.Load(), r.durable.Load()
	if from == to {
		return nil
	}
	jobs, err := r.newQueueIterator(from, to)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, jobs.Close()) }()
	for jobs.First(); jobs.Valid(); jobs.Next() {
		if batch.Full() {
			to, batch.Backlog = binary.BigEndian.Uint64(jobs.Key()[1:]), true
			break
		}
		job, err := r.loadJob(string(jobs.Value()))
		if err != nil {
			return fmt.Errorf("job %s: %w", jobs.Value(), err)
		}
		job.Offset = int64(binary.BigEndian.Uint64(jobs.Key()[1:]))
		batch.Add(&job)
	}
	r.taken.Store(to)
	return nil
}

func (r *reader) loadJob(id string) (record.Record, error) {
	data, err := getValue(r.db, makeTextKey(requestPrefix, id))
	if err != nil {
		return record.Record{}, err
	}
	return jobstore.DecodeJob(id, data)
}

func (r *reader) Settle(ctx context.Context, jobs []pipelines.Settlement) error {
	// This is done here so as not to block the writing goroutine.
	now := time.Now()
	entries := make([]*jobstore.Entry, len(jobs))
	for i, job := range jobs {
		e, err := getEntry(r.db, job.Job.Name)
		if err != nil {
			return fmt.Errorf("cannot settle job %s: %w", job.Job.Name, err)
		}
		e.Finish(job, now, r.options.Keep)
		entries[i] = e
	}
	state := r.state
	r.state = nil
	return r.submit(ctx, &change{apply: func(t *transaction) error {
		if state != nil {
			t.err = errors.Join(t.err, t.batch.Apply(state, nil), state.Close())
		}
		for _, e := range entries {
			t.unfinished--
			t.delete(makeNumberKey(queuePrefix, e.Sequence))
			t.set(makeTextKey(statusPrefix, e.ID), e.Encode())
			if !e.Retriable() {
				t.delete(makeTextKey(requestPrefix, e.ID))
				t.set(makeExpiryKey(e), nil)
			}
		}
		return nil
	}})
}

func (r *reader) CaughtUp(context.Context) (bool, error) {
	jobs, err := r.newQueueIterator(0, r.end)
	if err != nil {
		return false, err
	}
	left := jobs.First()
	err = jobs.Close()
	return !left && err == nil, err
}

func (r *reader) Close() error {
	r.taken.Store(0)
	return nil
}
