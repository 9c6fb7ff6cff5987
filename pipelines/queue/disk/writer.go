package disk

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cockroachdb/pebble/v2"
)

// maxTransactionSize is where a transaction takes no further change.
const maxTransactionSize = 2 << 20

// A change is an update to the store, in the writing goroutine.
type change struct {
	// apply must leave the store consistent even if it fails: the transaction is
	// committed all the same.
	apply func(*transaction) error
	// failsOnFullDisk changes fail on a full disk; the others wait for free space.
	failsOnFullDisk bool
	err             error
	done            chan struct{}
}

// A transaction is the changes that share one fsync. Each sees those before it.
type transaction struct {
	batch *pebble.Batch
	*counts
	// freeBytes is the free space on the disk.
	freeBytes uint64
	err       error
}

func (t *transaction) set(key, value []byte) {
	t.err = errors.Join(t.err, t.batch.Set(key, value, nil))
}
func (t *transaction) delete(key []byte) { t.err = errors.Join(t.err, t.batch.Delete(key, nil)) }

// submit returns once c is durable. If it returns earlier, c may still be applied.
func (s *Store) submit(ctx context.Context, c *change) error {
	c.done = make(chan struct{})
	var diskFull <-chan struct{}
	if c.failsOnFullDisk {
		diskFull = s.db.DiskFull()
	}
	for changes := s.changes; ; changes = nil {
		select {
		case changes <- c:
		case <-c.done:
			return c.err
		case <-diskFull:
			if changes == nil {
				return pebbledb.ErrDiskFull // not jobstore.ErrFull, which promises that nothing was stored
			}
			return fmt.Errorf("%w: %w", jobstore.ErrFull, pebbledb.ErrDiskFull)
		case <-s.db.Health().Done():
			return context.Cause(s.db.Health())
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Store) runWriter(ctx context.Context) {
	defer s.db.RecoverPanic()
	for ctx.Err() == nil {
		select {
		case first := <-s.changes:
			if err := s.commitChanges(first); err != nil {
				s.db.Fail(err)
				return
			}
		case <-ctx.Done():
		}
	}
}

// commitChanges commits first, and the changes that are waiting behind it.
func (s *Store) commitChanges(first *change) error {
	t := &transaction{batch: s.db.NewIndexedBatch(), counts: &s.counts, freeBytes: s.db.GetFreeBytes()}
	defer t.batch.Close()
	var applied []*change
	for c := first; c != nil; c = s.receiveWaitingChange(t) {
		c.err = c.apply(t)
		applied = append(applied, c)
	}
	if !t.batch.Empty() {
		t.set([]byte{countsPrefix}, t.encode())
	}
	if t.err != nil {
		return t.err
	}
	if err := t.batch.Commit(pebble.Sync); err != nil {
		return err
	}
	if s.durable.Swap(t.next) != t.next {
		select {
		case s.arrived <- struct{}{}:
		default:
		}
	}
	for _, c := range applied {
		close(c.done)
	}
	return nil
}

func (s *Store) receiveWaitingChange(t *transaction) *change {
	if t.batch.Len() >= maxTransactionSize {
		return nil
	}
	select {
	case c := <-s.changes:
		return c
	default:
		return nil
	}
}
