package disk

import (
	"bytes"
	"context"
	"errors"
	"math"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cockroachdb/pebble/v2"
)

const (
	expiryInterval = 10 * time.Second
	// expiryChunkSize keeps the deletions from delaying the requests that share its transaction.
	expiryChunkSize = 256
)

func (s *Store) deleteExpiredPeriodically(ctx context.Context) {
	for ticks := time.Tick(expiryInterval); ; {
		select {
		case now := <-ticks:
			if err := errors.Join(s.deleteExpiredJobs(ctx, now), s.reclaimSpace(ctx, now)); err != nil && ctx.Err() == nil {
				s.log.Warn("cannot delete expired jobs", "cause", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

// reclaimSpace frees the space of what was deleted, if the disk is short of it.
// Pebble would wait for more writes, which a queue that rejects jobs never makes.
func (s *Store) reclaimSpace(ctx context.Context, now time.Time) error {
	if s.db.GetFreeBytes() >= uint64(s.options.MinFreeDisk) {
		return nil
	}
	// Ids are in order of arrival, so these ranges leave out the backlog and the
	// statuses that are kept. There may be no space to rewrite those.
	backlog := []byte{requestPrefix + 1}
	waiting, err := s.newQueueIterator(s.taken.Load(), math.MaxUint64)
	if err != nil {
		return err
	}
	if waiting.First() {
		backlog = makeTextKey(requestPrefix, string(waiting.Value()))
	}
	kept := makeTextKey(statusPrefix, jobstore.FormatIDPrefix(now.Add(-s.options.Keep)))
	return errors.Join(waiting.Close(),
		s.db.Compact(ctx, []byte{requestPrefix}, backlog, true), s.db.Compact(ctx, []byte{statusPrefix}, kept, true))
}

// deleteExpiredJobs deletes the jobs that expired before now.
func (s *Store) deleteExpiredJobs(ctx context.Context, now time.Time) (err error) {
	expired, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{expiryPrefix}, UpperBound: makeNumberKey(expiryPrefix, uint64(now.UnixMilli()))})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, expired.Close()) }()
	for expired.First(); expired.Valid() && err == nil; {
		var ids []string
		for ; expired.Valid() && len(ids) < expiryChunkSize; expired.Next() {
			ids = append(ids, string(expired.Key()[len(makeNumberKey(expiryPrefix, 0)):]))
		}
		err = s.submit(ctx, &change{apply: func(t *transaction) error { return t.deleteJobs(ids) }})
	}
	return err
}

func (t *transaction) deleteJobs(ids []string) error {
	for _, id := range ids {
		e, err := getEntry(t.batch, id)
		if err == nil {
			err = t.deleteJob(e)
		}
		if err != nil && !errors.Is(err, jobstore.ErrNotFound) {
			return err
		}
	}
	return nil
}

// deleteJob deletes all that is left of a finished job.
func (t *transaction) deleteJob(e *jobstore.Entry) error {
	if e.KeyHash != "" {
		// Once the job has expired, a later one may hold its key.
		key := makeTextKey(idempotencyPrefix, e.KeyHash)
		if holder, err := getValue(t.batch, key); bytes.HasPrefix(holder, []byte(e.ID)) {
			t.delete(key)
		} else if err != nil && !errors.Is(err, jobstore.ErrNotFound) {
			return err
		}
	}
	t.delete(makeTextKey(statusPrefix, e.ID))
	if e.Retriable() {
		t.delete(makeTextKey(requestPrefix, e.ID))
	} else {
		t.delete(makeExpiryKey(e))
	}
	return nil
}
