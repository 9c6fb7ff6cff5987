// Package disk stores a job queue in Pebble, together with the state of the task that reads it.
package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"
)

const (
	// LockPollInterval is how often the lock of a queue that is in use is tried again.
	LockPollInterval = 20 * time.Millisecond
	memTableSize     = 8 << 20
	cacheSize        = 32 << 20
)

// ErrLocked is the error of [TryOpen] for a queue that another process has open.
var ErrLocked = errors.New("another process is using the queue")

// A Store keeps jobs in Pebble. One goroutine makes all changes, so they
// need no locks, and those that arrive during one fsync share the next.
type Store struct {
	db      *pebbledb.DB
	log     *slog.Logger
	lock    *flock.Flock
	options *jobstore.Options
	changes chan *change
	// stop ends the goroutines.
	stop       context.CancelFunc
	goroutines sync.WaitGroup

	// counts belongs to the writing goroutine.
	counts counts
	// The jobs before durable are on the disk, and those before taken are running.
	durable, taken atomic.Uint64
	// arrived holds a token when durable has moved.
	arrived chan struct{}
}

// Open opens or creates the queue in directory. It waits up to [jobstore.Timeout] for one
// that `pipectl jobs` has open.
func Open(ctx context.Context, directory string, options *jobstore.Options, log *slog.Logger, fs vfs.FS) (*Store, error) {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, jobstore.Timeout, fmt.Errorf("another process is using %s", directory))
	defer cancel()
	lock := newLock(directory)
	if locked, err := lock.TryLockContext(ctx, LockPollInterval); !locked {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return openLocked(directory, lock, options, log, fs)
}

// TryOpen opens the queue in directory, or fails with [ErrLocked].
func TryOpen(directory string, options *jobstore.Options, log *slog.Logger) (*Store, error) {
	lock := newLock(directory)
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrLocked)
	}
	return openLocked(directory, lock, options, log, vfs.Default)
}

func newLock(directory string) *flock.Flock { return flock.New(filepath.Join(directory, "lock")) }

// openLocked takes ownership of lock.
func openLocked(directory string, lock *flock.Flock, options *jobstore.Options, log *slog.Logger, fs vfs.FS) (*Store, error) {
	db, err := pebbledb.Open(filepath.Join(directory, "pebble"), pebbledb.Options{
		Name: "the job queue", Log: log, CacheSize: cacheSize, MemTableSize: memTableSize, FS: fs, Format: pebble.FormatTableFormatV6, WaitForSpace: true,
	})
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	s := &Store{db: db, log: log, lock: lock, options: options, changes: make(chan *change), arrived: make(chan struct{}, 1)}
	ctx, stop := context.WithCancel(db.Health())
	s.stop = stop
	if err := db.RunUnlessBlocked(s.loadCounts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.goroutines.Go(func() { s.runWriter(ctx) })
	s.goroutines.Go(func() { s.deleteExpiredPeriodically(ctx) })
	return s, nil
}

func (s *Store) loadCounts() error {
	version, err := getValue(s.db, []byte{versionPrefix})
	switch {
	case errors.Is(err, jobstore.ErrNotFound):
		return s.db.Set([]byte{versionPrefix}, []byte(jobstore.FormatVersion), pebble.Sync)
	case err != nil:
		return err
	case string(version) != jobstore.FormatVersion:
		return jobstore.NewVersionError(string(version))
	}
	s.counts, err = getCounts(s.db)
	s.durable.Store(s.counts.next)
	return err
}

// Close implements [jobstore.Store].
func (s *Store) Close() error {
	s.stop()
	err := s.db.RunUnlessBlocked(func() error {
		s.goroutines.Wait()
		return s.db.Close()
	})
	return errors.Join(err, s.lock.Unlock())
}

// Add implements [jobstore.Store].
func (s *Store) Add(ctx context.Context, job *jobstore.EncodedJob) (string, error) {
	id := job.Status.ID
	err := s.submit(ctx, &change{failsOnFullDisk: true, apply: func(t *transaction) error {
		if duplicateID, err := t.findDuplicate(job); !errors.Is(err, jobstore.ErrNotFound) {
			id = duplicateID
			return err
		}
		if t.freeBytes < uint64(s.options.MinFreeDisk) {
			return fmt.Errorf("%w: the disk has less than the %s of queue.min_free_disk", jobstore.ErrFull, s.options.MinFreeDisk)
		}
		if t.unfinished >= uint64(s.options.MaxJobs) {
			return jobstore.NewMaxJobsError(s.options.MaxJobs)
		}
		t.enqueue(&jobstore.Entry{Status: job.Status, KeyHash: job.KeyHash})
		t.set(makeTextKey(requestPrefix, id), job.Request)
		if job.KeyHash != "" {
			t.set(makeTextKey(idempotencyPrefix, job.KeyHash), []byte(id+job.Fingerprint))
		}
		return nil
	}})
	if err != nil {
		return "", err
	}
	return id, nil
}

// findDuplicate returns the id of the job that has the same idempotency key.
func (t *transaction) findDuplicate(job *jobstore.EncodedJob) (string, error) {
	if job.KeyHash == "" {
		return "", jobstore.ErrNotFound
	}
	holder, err := getValue(t.batch, makeTextKey(idempotencyPrefix, job.KeyHash))
	if err != nil {
		return "", err
	}
	id, fingerprint := jobstore.CutKeyHolder(string(holder))
	if _, err = getLiveEntry(t.batch, id); err == nil && fingerprint != job.Fingerprint {
		err = jobstore.ErrKeyReused
	}
	return id, err
}

func (t *transaction) enqueue(e *jobstore.Entry) {
	e.Sequence = t.next
	t.next++
	t.unfinished++
	t.set(makeNumberKey(queuePrefix, e.Sequence), []byte(e.ID))
	t.set(makeTextKey(statusPrefix, e.ID), e.Encode())
}

// GetStatus implements [jobstore.Store].
func (s *Store) GetStatus(_ context.Context, id string) (jobstore.Status, error) {
	e, err := getLiveEntry(s.db, id)
	if err != nil {
		return jobstore.Status{}, err
	}
	return s.getCurrentStatus(e), nil
}

// getCurrentStatus adds what is not stored, since it ends with the process.
func (s *Store) getCurrentStatus(e *jobstore.Entry) jobstore.Status {
	if e.State == jobstore.Queued && e.Sequence < s.taken.Load() {
		e.State = jobstore.Running
	}
	return e.Status
}

// CountUnfinished implements [jobstore.Store].
func (s *Store) CountUnfinished(context.Context) (uint64, error) {
	stored, err := getCounts(s.db)
	return stored.unfinished, err
}
