package state

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// A range loads minPageEntries from the disk at first, and twice as many each time after.
	minPageEntries = 8
	maxPageEntries = 1024
	maxPageBytes   = 1 << 20
	// maxCachedRanges bounds what a Get pays for checking them.
	maxCachedRanges = 4
)

// A cachedRange is a range of keys in which the cache has every key that the disk has.
// Scans and lookups within it never read the disk, nor step over its tombstones.
type cachedRange struct {
	// end is not in the range. It is nil for no bound.
	start, end  []byte
	pageEntries int
	scanCount   int
}

// isBefore reports whether key is less than end, which is nil for no bound.
func isBefore(key, end []byte) bool { return end == nil || bytes.Compare(key, end) < 0 }

// reaches reports whether the range extends to the bound to.
func (r *cachedRange) reaches(to []byte) bool {
	return r.end == nil || to != nil && !isBefore(r.end, to)
}

// mayBeOnDisk reports whether the disk can have a key that the cache does not have.
func (s *store) mayBeOnDisk(key []byte) bool {
	for _, r := range s.ranges {
		if isBefore(key, r.end) && bytes.Compare(r.start, key) <= 0 {
			return false
		}
	}
	return s.db != nil
}

// findRange returns a range that contains from or ends at it. A new one replaces the
// least used, so that scans of many prefixes do not displace the range of the timers.
func (s *store) findRange(from []byte) *cachedRange {
	for _, r := range s.ranges {
		if bytes.Compare(r.start, from) <= 0 && (r.end == nil || bytes.Compare(from, r.end) <= 0) {
			r.scanCount++
			return r
		}
	}
	start := append([]byte{}, from...)
	r := &cachedRange{start: start, end: start, pageEntries: minPageEntries}
	if len(s.ranges) < maxCachedRanges {
		s.ranges = append(s.ranges, r)
		return r
	}
	leastUsed := slices.MinFunc(s.ranges, func(a, b *cachedRange) int { return cmp.Compare(a.scanCount, b.scanCount) })
	*leastUsed = *r
	return leastUsed
}

// shrinkRanges prepares for an eviction: each range keeps the part before its first key.
func (s *store) shrinkRanges() {
	if s.index == nil {
		return // Scan was never called.
	}
	for _, r := range s.ranges {
		if e := s.index.getEntry(s.index.seek(r.start)); e != nil && isBefore(e.key(), r.end) {
			r.end = append([]byte{}, e.key()...)
		}
	}
}

// Scan loads pages into the cache until it has the first key, since a caller that wants
// only that will be back for the next. Beyond the cached range it streams from the disk,
// so a long scan takes no memory.
func (s *store) Scan(from, to []byte, visit func(key, value []byte) (more bool)) error {
	if !isBefore(from, to) {
		return nil
	}
	if err := s.spillIfFull(); err != nil {
		return err
	}
	if s.index == nil {
		s.index = newIndex(&s.cache)
	}
	position := s.index.seek(from)
	if s.db == nil {
		s.visitCached(&position, to, visit)
		return nil
	}
	r := s.findRange(from)
	for !r.reaches(to) {
		if e := s.index.getEntry(position); e != nil && isBefore(e.key(), r.end) {
			break
		}
		if err := s.loadPage(r, to); err != nil {
			return s.state.wrapError(err)
		}
		position = s.index.seek(from)
	}
	if r.reaches(to) {
		s.visitCached(&position, to, visit)
		return nil
	}
	if !s.visitCached(&position, r.end, visit) {
		return nil
	}
	return s.state.wrapError(s.visitMerged(position, r.end, to, visit))
}

// visitCached advances position to end, and reports whether visit wants more.
func (s *store) visitCached(position *cursor, end []byte, visit func(key, value []byte) bool) (more bool) {
	for ; ; *position = s.index.advance(*position) {
		e := s.index.getEntry(*position)
		if e == nil || !isBefore(e.key(), end) {
			return true
		}
		if !visit(e.key(), e.value()) {
			return false
		}
	}
}

// visitMerged visits [from, to) in the cache, from position, and on the disk.
func (s *store) visitMerged(position cursor, from, to []byte, visit func(key, value []byte) bool) error {
	more := true
	err := s.scanDisk(from, to, func(key, value []byte) bool {
		if s.cache.find(key) == noHandle {
			more = s.visitCached(&position, key, visit) && visit(key, value)
		} else {
			more = s.visitCached(&position, key, visit)
		}
		return more
	})
	if err == nil && more {
		s.visitCached(&position, to, visit)
	}
	return err
}

// loadPage extends r toward to.
func (s *store) loadPage(r *cachedRange, to []byte) error {
	// A page that filled the store's share of the budget would be evicted before its second key is read.
	pageBytes := min(max(s.state.budget/max(s.state.openStoreCount.Load(), 1)/8, 1), maxPageBytes)
	end, remaining, maxSize := bytes.Clone(to), r.pageEntries, s.cache.getSize()+int(pageBytes)
	err := s.scanDisk(r.end, to, func(key, value []byte) bool {
		if remaining == 0 || s.cache.getSize() >= maxSize {
			end = bytes.Clone(key)
			return false
		}
		if remaining--; s.cache.find(key) == noHandle {
			s.addLoaded(key, value)
		}
		return true
	})
	if err == nil {
		r.end, r.pageEntries = end, min(2*r.pageEntries, maxPageEntries)
	}
	return err
}

func (s *store) scanDisk(from, to []byte, visit func(key, value []byte) (more bool)) error {
	bounds := pebble.IterOptions{LowerBound: bytes.Clone(s.getDiskKey(stateTag, from))}
	if to == nil {
		bounds.UpperBound = bytes.Clone(s.getDiskKey(endTag, nil))
	} else {
		bounds.UpperBound = bytes.Clone(s.getDiskKey(stateTag, to))
	}
	iterator, err := s.db.NewIter(&bounds)
	if err != nil {
		return err
	}
	for iterator.First(); iterator.Valid(); iterator.Next() {
		value, err := iterator.ValueAndErr()
		if value == nil {
			value = []byte{}
		}
		if err != nil || !visit(iterator.Key()[len(s.prefix)+1:], value) {
			break
		}
	}
	return iterator.Close() // which returns the iterator's error
}
