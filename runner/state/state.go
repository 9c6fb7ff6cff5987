// Package state holds the stores of stateful steps: Pebble behind a write-back cache.
//
//	[Open]         a local state store, whose source of truth is a changelog
//	[Hosted]       the source of truth, in a [Database] or in a job queue's database
//	[NewSpilling]  state that ends with the run, and spills to a temporary directory
//	[InMemory]     state that ends with the run, and has no memory limit
package state

import (
	"context"
	"encoding/binary"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/pebbledb"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// Directory is the name of the local state store within a state directory.
const Directory = "state"

// formatVersion starts every key, so a database of another format looks empty.
const formatVersion = 1

// State holds the stores of one task. It implements [pipelines.LocalState].
type State struct {
	// At most one of these three is set.
	local *pebbledb.DB
	host  Host
	spill *spillDatabase

	// cachedBytes is the memory that the stores' caches hold, against budget.
	cachedBytes    atomic.Int64
	budget         int64
	openStoreCount atomic.Int64
	// locks has, for each partition, a channel that holds a token while its store is open.
	locks sync.Map
}

// InMemory returns state that has no limit, and is never saved.
func InMemory() *State { return &State{} }

// A Host keeps the state in its own database, and commits it together with the progress
// of the sources.
type Host interface {
	// Database has no key of the host's own that starts with a byte below 0x20.
	Database() *pebble.DB
	// CommitLater copies batch into the host's next commit.
	CommitLater(batch *pebble.Batch) error
}

// Hosted returns the state in host's database, which is the source of truth.
func Hosted(host Host, memory int64) *State {
	return &State{host: host, budget: getCacheBudget(memory)}
}

// Open opens the local state store at path, or an empty one if that is corrupt.
func Open(path string, memory int64, log *slog.Logger) (*State, error) {
	options := newOptions("the local state store", memory, log)
	options.Rebuildable = true
	db, err := pebbledb.Open(path, options)
	if err != nil {
		return nil, err
	}
	return &State{local: db, budget: getCacheBudget(memory)}, nil
}

// getCacheBudget gives 40% of memory to the stores' caches.
func getCacheBudget(memory int64) int64 { return memory * 2 / 5 }

// newOptions gives 40% of memory to Pebble's block cache, and 20% to its memtables.
func newOptions(name string, memory int64, log *slog.Logger) pebbledb.Options {
	return pebbledb.Options{Name: name, Log: log, CacheSize: memory * 3 / 5, MemTableSize: memory / 10}
}

// Partition returns the store of one partition of a step.
func (s *State) Partition(ctx context.Context, step string, number int32) (pipelines.LocalStore, error) {
	opened := &store{state: s, prefix: slices.Clip(getPartitionPrefix(step, number))}
	if s.host != nil {
		opened.db = s.host.Database()
	} else if s.local != nil {
		opened.db = s.local.DB
	}
	lock, _ := s.locks.LoadOrStore(string(opened.prefix), make(chan struct{}, 1))
	opened.lock = lock.(chan struct{})
	select {
	case opened.lock <- struct{}{}:
		s.openStoreCount.Add(1)
		return opened, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func getPartitionPrefix(step string, number int32) []byte {
	return binary.BigEndian.AppendUint32(wire.AppendString([]byte{formatVersion}, step), uint32(number))
}

// HostedPrefix returns the prefix of a step's keys in a [Host]'s database.
func HostedPrefix(step string) []byte { return append(getPartitionPrefix(step, 0), stateTag) }

// Full reports whether the caches have used up their budget, and need a Save and an Evict.
func (s *State) Full() bool {
	return (s.local != nil || s.host != nil) && s.cachedBytes.Load() > s.budget
}

// getOwnDatabase returns nil if there is none, or it is a host's.
func (s *State) getOwnDatabase() *pebbledb.DB {
	if s.spill != nil {
		return s.spill.getDatabase()
	}
	return s.local
}

// Size is in bytes. Any goroutine may call it, even after Close, but not after a host has closed.
func (s *State) Size() (memory, disk int64) {
	if s.host != nil {
		used, _ := s.host.Database().EstimateDiskUsage([]byte{0}, []byte{' '})
		disk = int64(used)
	} else if db := s.getOwnDatabase(); db != nil {
		// Files are created and deleted during the walk.
		_ = filepath.WalkDir(db.Path(), func(_ string, file fs.DirEntry, err error) error {
			if err == nil && !file.IsDir() {
				if info, err := file.Info(); err == nil {
					disk += info.Size()
				}
			}
			return nil
		})
	}
	return s.cachedBytes.Load(), disk
}

// Close deletes spilled state, and a local state store that was found corrupt.
func (s *State) Close() error {
	switch {
	case s.spill != nil:
		return s.spill.close()
	case s.local != nil:
		return s.local.Close()
	default:
		return nil
	}
}

func (s *State) commitBatch(batch *pebble.Batch) error {
	if s.host != nil {
		return s.host.CommitLater(batch)
	}
	err := batch.Commit(pebble.NoSync)
	if err == nil && s.local != nil {
		err = context.Cause(s.local.Health()) // A compaction may have found corruption.
	}
	return s.wrapError(err)
}

// wrapError classifies an error of the database. It returns nil for nil.
func (s *State) wrapError(err error) error {
	if err == nil || s.host != nil {
		return err
	}
	db := s.getOwnDatabase()
	if err = db.WrapError(err); db == s.local && db.IsCorrupt() {
		return pipelines.Abort(err)
	}
	return pipelines.Fatal(err)
}
