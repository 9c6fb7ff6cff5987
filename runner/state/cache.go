package state

import (
	"bytes"
	"hash/maphash"

	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// entryBytes is about what an entry of the cache takes beside its content.
	entryBytes = 80
	// minWasteBytes is how much of a small cache may be content that nothing uses.
	minWasteBytes = 256 << 10
)

var hashSeed = maphash.MakeSeed()

// A cache maps keys to values with no allocation for each. As a Go map of
// strings it would take twice the memory, and most of the collector's time.
type cache struct {
	// chains has, for each hash, the first entry that has it.
	chains  map[uint64]handle
	entries []entry
	// freeList is the first of a chain of entries that were removed.
	freeList handle

	arena record.Arena
	// used and wasted count the arena's bytes.
	used, wasted int
}

// A handle is an entry's index in its cache, from 1. It is valid until the entry is removed.
type handle int32

const noHandle handle = 0

type entry struct {
	// content is the key, and then the value.
	content []byte
	keySize int32
	next    handle
	// deleted is set for a deletion that is not saved.
	deleted bool
	// onDisk is set unless the disk is known not to have the key.
	dirty, onDisk bool
}

func (e *entry) key() []byte { return e.content[:e.keySize:e.keySize] }

func (e *entry) value() []byte {
	if e.deleted {
		return nil
	}
	return e.content[e.keySize:]
}

// getEntry returns a pointer that is valid until the next add.
func (c *cache) getEntry(h handle) *entry { return &c.entries[h-1] }

// getSize counts removed entries too: their slots stay until the cache is dropped.
func (c *cache) getSize() int { return len(c.entries)*entryBytes + c.used + c.wasted }

func (c *cache) find(key []byte) handle {
	h := c.chains[maphash.Bytes(hashSeed, key)]
	for h != noHandle && !bytes.Equal(c.getEntry(h).key(), key) {
		h = c.getEntry(h).next
	}
	return h
}

// add inserts a key that the cache does not have.
func (c *cache) add(key, value []byte, onDisk bool) handle {
	h := c.freeList
	if h == noHandle {
		c.entries = append(c.entries, entry{})
		h = handle(len(c.entries))
	}
	if c.chains == nil {
		c.chains = map[uint64]handle{}
	}
	e, hash := c.getEntry(h), maphash.Bytes(hashSeed, key)
	c.freeList = e.next
	*e = entry{content: c.copyContent(key, value), keySize: int32(len(key)), next: c.chains[hash], deleted: value == nil, onDisk: onDisk}
	c.chains[hash] = h
	return h
}

func (c *cache) set(h handle, value []byte) {
	e := c.getEntry(h)
	e.deleted = value == nil
	if slack := cap(e.content) - int(e.keySize) - len(value); slack >= 0 && slack <= max(len(value), entryBytes) {
		e.content = append(e.content[:e.keySize], value...)
		return
	}
	old := e.content
	e.content = c.copyContent(e.key(), value)
	c.release(old)
}

func (c *cache) remove(h handle) {
	e := c.getEntry(h)
	hash := maphash.Bytes(hashSeed, e.key())
	switch before := c.chains[hash]; {
	case before != h:
		for c.getEntry(before).next != h {
			before = c.getEntry(before).next
		}
		c.getEntry(before).next = e.next
	case e.next != noHandle:
		c.chains[hash] = e.next
	default:
		delete(c.chains, hash)
	}
	removed := e.content
	*e, c.freeList = entry{next: c.freeList}, h
	c.release(removed)
}

// all yields each entry, in no order.
func (c *cache) all(yield func(handle) bool) {
	for i := range c.entries {
		if c.entries[i].content != nil && !yield(handle(i+1)) {
			return
		}
	}
}

func (c *cache) copyContent(key, value []byte) []byte {
	c.used += len(key) + len(value)
	return c.arena.Join(key, value)
}

// release compacts the arena once enough is wasted, since any that is still
// used keeps its whole chunk in memory.
func (c *cache) release(content []byte) {
	c.used, c.wasted = c.used-cap(content), c.wasted+cap(content)
	if c.wasted < max(c.used/2, len(c.entries), minWasteBytes) {
		return
	}
	c.used, c.wasted = 0, 0
	for h := range c.all {
		e := c.getEntry(h)
		e.content = c.arena.Copy(e.content)
		c.used += len(e.content)
	}
}
