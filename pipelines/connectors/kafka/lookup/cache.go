package lookup

import (
	"hash/maphash"
	"sync/atomic"
)

const (
	// A quarter of the cache's memory goes to its slots.
	slotBytes, slotShare = 16, 4
	// rowBytes is about what a cached row takes beside its content.
	rowBytes = 64
)

// A cache gives each key one slot, by its hash, and the last reader wins it.
// That needs no lock and no order of eviction.
type cache struct {
	seed  maphash.Seed
	slots []slot
	// freeBytes is what is left of the memory for rows.
	freeBytes atomic.Int64
}

type slot struct {
	// version counts the changes to the slot's keys.
	version atomic.Uint64
	row     atomic.Pointer[row]
}

// A row holds for as long as its slot has the version from before it was read.
// A nil value stands for a key that has none.
type row struct {
	key     string
	value   []byte
	version uint64
}

func (r *row) size() int64 {
	if r == nil {
		return 0
	}
	return int64(rowBytes + len(r.key) + cap(r.value))
}

func newCache(memory int64) *cache {
	c := &cache{seed: maphash.MakeSeed(), slots: make([]slot, memory/slotShare/slotBytes)}
	c.freeBytes.Store(memory - memory/slotShare)
	return c
}

func (c *cache) getSlot(key []byte) *slot {
	return &c.slots[maphash.Bytes(c.seed, key)%uint64(len(c.slots))]
}

// put empties the slot if r does not fit, which frees memory for later rows.
func (c *cache) put(s *slot, r *row) {
	if r.size() > c.freeBytes.Load() {
		r = nil
	}
	c.freeBytes.Add(s.row.Swap(r).size() - r.size())
}
