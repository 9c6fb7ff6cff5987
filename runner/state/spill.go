package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/pebbledb"
)

const (
	spillDirectoryPrefix = "pipectl-spill-"
	// spillBatchBytes bounds the copy of the cache that a spill holds.
	spillBatchBytes = 256 << 10
)

// NewSpilling returns state for bounded input, which ends with the run. Its stores need no
// Save. They stay in memory up to their share of memory, and then spill into a temporary
// directory under parentDirectory, or under [os.TempDir] if that is empty.
func NewSpilling(parentDirectory string, memory int64, log *slog.Logger) *State {
	options := newOptions("the spilled state", memory, log)
	options.Temporary = true
	return &State{budget: getCacheBudget(memory), spill: &spillDatabase{parentDirectory: cmp.Or(parentDirectory, os.TempDir()), options: options}}
}

// A spillDatabase is created by the first store that spills.
type spillDatabase struct {
	parentDirectory string
	options         pebbledb.Options

	mu sync.Mutex
	db *pebbledb.DB
	// lock is a file beside the database. It tells other processes that the run is alive.
	lock       *flock.Flock
	storeCount uint32
}

// addStore returns the database, and a key prefix that no other store has had.
func (d *spillDatabase) addStore() (_ *pebbledb.DB, prefix []byte, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.lock == nil {
		if d.lock, err = createSpillDirectory(d.parentDirectory); err != nil {
			return nil, nil, fmt.Errorf("the state exceeds state_memory, and cannot spill into %s: %w", d.parentDirectory, err)
		}
	}
	if d.db == nil {
		if d.db, err = pebbledb.Open(filepath.Join(filepath.Dir(d.lock.Path()), "pebble"), d.options); err != nil {
			return nil, nil, err
		}
		d.options.Log.Debug("the state exceeds state_memory, and spills to the disk", "path", d.db.Path())
	}
	d.storeCount++
	return d.db, binary.AppendUvarint(nil, uint64(d.storeCount)), nil
}

// getDatabase returns nil before the first spill, and after close.
func (d *spillDatabase) getDatabase() *pebbledb.DB {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.db
}

func (d *spillDatabase) close() (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.db != nil {
		err = d.db.Close()
	}
	if d.lock != nil {
		err = errors.Join(err, removeSpillDirectory(d.lock))
	}
	d.db, d.lock = nil, nil
	return err
}

func newSpillLock(directory string) *flock.Flock { return flock.New(filepath.Join(directory, "lock")) }

// createSpillDirectory returns the lock of a new directory. It first removes those of
// runs that have crashed.
func createSpillDirectory(parent string) (*flock.Flock, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	siblings, _ := os.ReadDir(parent) // The cleanup is best effort.
	for _, sibling := range siblings {
		if sibling.IsDir() && strings.HasPrefix(sibling.Name(), spillDirectoryPrefix) {
			lock := newSpillLock(filepath.Join(parent, sibling.Name()))
			if locked, _ := lock.TryLock(); locked {
				_ = removeSpillDirectory(lock)
			}
		}
	}
	// Another process's cleanup can remove a directory before it is locked.
	for {
		directory, err := os.MkdirTemp(parent, spillDirectoryPrefix)
		if err != nil {
			return nil, err
		}
		lock := newSpillLock(directory)
		if err = lock.Lock(); err == nil {
			if _, err = os.Stat(lock.Path()); err == nil {
				return lock, nil
			}
		}
		if _ = removeSpillDirectory(lock); !errors.Is(err, os.ErrNotExist) {
			return nil, err
		}
	}
}

// removeSpillDirectory releases lock.
func removeSpillDirectory(lock *flock.Flock) error {
	directory := filepath.Dir(lock.Path())
	_ = os.RemoveAll(directory) // Windows keeps the lock file while it is open.
	return errors.Join(lock.Unlock(), os.RemoveAll(directory))
}

// spillIfFull moves the cache of a spilling store to the disk once the budget is used up.
// A store with less than half its share waits for the others, or it would spill on each call.
func (s *store) spillIfFull() error {
	state := s.state
	if state.spill == nil || state.cachedBytes.Load() <= state.budget || 2*int64(s.reportedSize)*state.openStoreCount.Load() < state.budget {
		return nil
	}
	if s.db == nil {
		db, prefix, err := state.spill.addStore()
		if err != nil {
			return pipelines.Fatal(err)
		}
		s.db, s.prefix = db.DB, prefix
		for h := range s.cache.all {
			s.cache.getEntry(h).dirty, s.dirty = true, append(s.dirty, h)
		}
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	changes := s.takeChanges()
	for i, change := range changes {
		if s.addToBatch(batch, change.handle); batch.Len() >= spillBatchBytes || i == len(changes)-1 {
			if err := state.commitBatch(batch); err != nil {
				return err
			}
			batch.Reset()
		}
	}
	s.dropCache()
	return nil
}
