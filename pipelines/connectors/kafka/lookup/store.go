package lookup

import (
	"errors"
	"log/slog"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
)

// The first byte of a key in Pebble.
const (
	checkpointTag = iota
	rowTag
	endTag
)

// A store holds a table'slot rows, and a checkpoint that says which: Pebble behind a
// bounded cache. One goroutine writes it, and any number read it concurrently.
type store struct {
	db    *pebbledb.DB
	cache *cache

	// batch holds the changes since the last save, and changed their keys' slots.
	batch   *pebble.Batch
	changed []*slot
	scratch []byte
}

// openStore opens the store at path, or an empty one if that is corrupt. With no path
// all of it is in memory. Half of memory goes to the cache, and half to Pebble.
func openStore(path string, memory int64, log *slog.Logger) (*store, error) {
	options := pebbledb.Options{Name: "the local store of a table", Log: log, CacheSize: memory / 2, MemTableSize: memory / 8, Rebuildable: true}
	if path == "" {
		options.FS = vfs.NewMem()
	}
	db, err := pebbledb.Open(path, options)
	if err != nil {
		return nil, err
	}
	return &store{db: db, cache: newCache(memory / 2), batch: db.NewBatch()}, nil
}

// Get returns an owned copy of a row's value, or nil. A hit in the cache takes no lock.
func (s *store) Get(key []byte) ([]byte, error) {
	slot := s.cache.getSlot(key)
	version := slot.version.Load()
	if cached := slot.row.Load(); cached != nil && cached.version == version && cached.key == string(key) {
		return cached.value, nil
	}
	value, err := s.read(append([]byte{rowTag}, key...))
	if err == nil {
		s.cache.put(slot, &row{key: string(key), value: value, version: version})
	}
	return value, err
}

// LoadCheckpoint returns what was last saved with the rows, or nil.
func (s *store) LoadCheckpoint() ([]byte, error) { return s.read([]byte{checkpointTag}) }

func (s *store) read(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, s.db.WrapError(err)
	}
	defer closer.Close()
	return append([]byte{}, value...), nil
}

// Put sets a row at the next save. A nil value deletes it.
func (s *store) Put(key, value []byte) {
	s.scratch = append(append(s.scratch[:0], rowTag), key...)
	s.changed = append(s.changed, s.cache.getSlot(key))
	// Adding to a batch that is not indexed cannot fail.
	if value == nil {
		_ = s.batch.Delete(s.scratch, nil)
	} else {
		_ = s.batch.Set(s.scratch, value, nil)
	}
}

// Save writes the changes and checkpoint atomically. A crash may undo whole saves.
func (s *store) Save(checkpoint []byte) error {
	_ = s.batch.Set([]byte{checkpointTag}, checkpoint, nil)
	if err := s.batch.Commit(pebble.NoSync); err != nil {
		return s.db.WrapError(err)
	}
	// Only now, or a reader could cache the old value under the new version.
	for _, slot := range s.changed {
		slot.version.Add(1)
	}
	err := s.batch.Close()
	s.batch, s.changed = s.db.NewBatch(), s.changed[:0]
	return err
}

// Clear deletes all that was saved. It must come before the first Get.
func (s *store) Clear() error {
	return s.db.WrapError(s.db.DeleteRange([]byte{checkpointTag}, []byte{endTag}, pebble.NoSync))
}

// Close deletes a store that was found corrupt.
func (s *store) Close() error { return errors.Join(s.batch.Close(), s.db.Close()) }
