package disk

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
)

// List implements [jobstore.Store].
func (s *Store) List(ctx context.Context, state jobstore.State, limit int) (found []jobstore.Status, err error) {
	all, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{statusPrefix}, UpperBound: []byte{statusPrefix + 1}})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, all.Close()) }()
	for all.Last(); all.Valid() && len(found) < limit && ctx.Err() == nil; all.Prev() {
		e, err := jobstore.DecodeEntry(string(all.Key()[1:]), all.Value())
		if err != nil {
			return nil, err
		}
		if status := s.getCurrentStatus(e); !e.IsExpired() {
			found = jobstore.AppendListed(found, status, state)
		}
	}
	return found, ctx.Err()
}

// GetRequest implements [jobstore.Store].
func (s *Store) GetRequest(_ context.Context, id string) ([]byte, error) {
	data, err := getValue(s.db, makeTextKey(requestPrefix, id))
	if errors.Is(err, jobstore.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

// Retry implements [jobstore.Store].
func (s *Store) Retry(ctx context.Context, id string) error {
	return s.updateEntry(ctx, id, func(t *transaction, e *jobstore.Entry) error {
		if err := e.Requeue(); err != nil {
			return err
		}
		t.enqueue(e)
		return nil
	})
}

// Remove implements [jobstore.Store].
func (s *Store) Remove(ctx context.Context, id string) error {
	return s.updateEntry(ctx, id, func(t *transaction, e *jobstore.Entry) error {
		if !e.IsFinished() {
			return jobstore.ErrUnfinished
		}
		return t.deleteJob(e)
	})
}

func (s *Store) updateEntry(ctx context.Context, id string, update func(*transaction, *jobstore.Entry) error) error {
	return s.submit(ctx, &change{failsOnFullDisk: true, apply: func(t *transaction) error {
		e, err := getLiveEntry(t.batch, id)
		if err != nil {
			return err
		}
		return update(t, e)
	}})
}

// ScanState visits the state's keys that start with prefix, without it, in order.
func (s *Store) ScanState(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	return pebbledb.ScanPrefix(s.db, prefix, func(key, value []byte) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(key, value)
	})
}

// DeleteState leaves the jobs.
func (s *Store) DeleteState(ctx context.Context) error {
	return s.submit(ctx, &change{apply: func(t *transaction) error { return t.batch.DeleteRange([]byte{0}, []byte{stateEnd}, nil) }})
}
