package state

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// The byte that follows a partition's prefix in a key on the disk.
const (
	checkpointTag = iota
	stateTag
	endTag
)

// maxSizeLag is how far a store lets its share of State.cachedBytes lag, so that
// workers do not contend for it.
const maxSizeLag = 32 << 10

// A store is one partition's state: a write-back cache over the database.
type store struct {
	state *State
	// db is nil while all of the state is in the cache.
	db     *pebble.DB
	prefix []byte
	// lock holds a token while the store is open.
	lock chan struct{}

	cache cache
	// dirty may name an entry twice, or one that has been removed since.
	dirty []handle
	// index is nil until Scan is called.
	index  *index
	ranges []*cachedRange
	// reportedSize is the cache's share of State.cachedBytes.
	reportedSize int
	scratch      []byte
}

// getDiskKey returns a key that is valid until the next call.
func (s *store) getDiskKey(tag byte, key []byte) []byte {
	s.scratch = append(append(append(s.scratch[:0], s.prefix...), tag), key...)
	return s.scratch
}

// readDisk calls found with a value that is valid only during the call.
func (s *store) readDisk(tag byte, key []byte, found func(value []byte)) error {
	value, closer, err := s.db.Get(s.getDiskKey(tag, key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return s.state.wrapError(err)
	}
	found(value)
	return closer.Close()
}

func (s *store) Get(key []byte) (value []byte, err error) {
	if h := s.cache.find(key); h != noHandle {
		return s.cache.getEntry(h).value(), nil
	}
	if !s.mayBeOnDisk(key) {
		return nil, nil
	}
	if err := s.spillIfFull(); err != nil {
		return nil, err
	}
	err = s.readDisk(stateTag, key, func(saved []byte) { value = s.addLoaded(key, saved) })
	return value, err
}

// addLoaded caches a value from the disk, and returns the copy.
func (s *store) addLoaded(key, saved []byte) []byte {
	if saved == nil {
		saved = []byte{}
	}
	h := s.cache.add(key, saved, true)
	if s.index != nil {
		s.index.insert(h, key)
	}
	s.reportSize()
	return s.cache.getEntry(h).value()
}

func (s *store) reportSize() {
	size := s.cache.getSize()
	if lag := size - s.reportedSize; lag > maxSizeLag || lag < -maxSizeLag || size == 0 {
		s.state.cachedBytes.Add(int64(lag))
		s.reportedSize = size
	}
}

func (s *store) Put(_ context.Context, key, value []byte) error {
	h, existed := s.cache.find(key), false
	if h == noHandle {
		h = s.cache.add(key, value, s.mayBeOnDisk(key))
	} else {
		existed = !s.cache.getEntry(h).deleted
		s.cache.set(h, value)
	}
	switch {
	case s.index == nil:
	case value != nil && !existed:
		s.index.insert(h, key)
	case value == nil && existed:
		s.index.remove(key)
	}
	switch e := s.cache.getEntry(h); {
	case e.deleted && !e.onDisk:
		s.cache.remove(h)
	case !e.dirty && s.db != nil:
		e.dirty, s.dirty = true, append(s.dirty, h)
	}
	s.reportSize()
	return s.spillIfFull()
}

func (s *store) isPersistent() bool { return s.db != nil && s.state.spill == nil }

func (s *store) Checkpoint() (checkpoint []byte, err error) {
	if s.isPersistent() {
		err = s.readDisk(checkpointTag, nil, func(saved []byte) { checkpoint = append([]byte{}, saved...) })
	}
	return checkpoint, err
}

func (s *store) Save(checkpoint []byte) error {
	if !s.isPersistent() {
		return nil
	}
	batch := s.db.NewBatch()
	defer batch.Close()
	for _, change := range s.takeChanges() {
		if s.addToBatch(batch, change.handle); s.cache.getEntry(change.handle).deleted {
			s.cache.remove(change.handle)
		}
	}
	_ = batch.Set(s.getDiskKey(checkpointTag, nil), checkpoint, nil)
	s.reportSize()
	return s.state.commitBatch(batch)
}

// takeChanges marks the dirty entries as written, and returns them in key order, in which
// Pebble inserts them faster.
func (s *store) takeChanges() []indexItem {
	changes := s.cache.sortEntries(slices.Values(s.dirty), func(e *entry) (wasDirty bool) {
		wasDirty, e.dirty, e.onDisk = e.dirty, false, e.onDisk || e.dirty
		return wasDirty
	})
	s.dirty = s.dirty[:0]
	return changes
}

// addToBatch cannot fail, since batch is not indexed.
func (s *store) addToBatch(batch *pebble.Batch, h handle) {
	if e := s.cache.getEntry(h); e.deleted {
		_ = batch.Delete(s.getDiskKey(stateTag, e.key()), nil)
	} else {
		_ = batch.Set(s.getDiskKey(stateTag, e.key()), e.value(), nil)
	}
}

func (s *store) Evict() {
	if s.state.spill == nil { // A spilling store is never saved, and evicts by itself.
		s.dropCache()
	}
}

func (s *store) dropCache() {
	if s.shrinkRanges(); s.index != nil {
		s.index.leaves = nil
	}
	s.cache, s.dirty = cache{}, nil
	s.reportSize()
}

func (s *store) Clear() error {
	if !s.isPersistent() {
		return nil
	}
	return s.state.wrapError(s.db.DeleteRange(append(s.prefix, checkpointTag), append(s.prefix, endTag), pebble.NoSync))
}

func (s *store) Close() {
	s.dropCache()
	s.state.openStoreCount.Add(-1)
	<-s.lock
}
