package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// maxLeafSize is the item count at which a leaf is split.
const maxLeafSize = 128

// An index orders the cache's entries that are not deleted. It is a B+ tree of two levels,
// whose items hold no pointers and are compared without reading the entries.
type index struct {
	cache *cache
	// leaves has no empty leaf.
	leaves [][]indexItem
}

// An indexItem has the first 20 bytes of its entry's key, padded with zeros.
type indexItem struct {
	high, middle uint64
	low          uint32
	handle       handle
}

func newIndexItem(h handle, key []byte) indexItem {
	var prefix [20]byte
	copy(prefix[:], key)
	return indexItem{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:]), binary.BigEndian.Uint32(prefix[16:]), h}
}

func (a *indexItem) comparePrefix(b *indexItem) int {
	switch {
	case a.high != b.high:
		return cmp.Compare(a.high, b.high)
	case a.middle != b.middle:
		return cmp.Compare(a.middle, b.middle)
	default:
		return cmp.Compare(a.low, b.low)
	}
}

// sortEntries returns the entries that match, in key order.
func (c *cache) sortEntries(handles func(yield func(handle) bool), matches func(*entry) bool) (items []indexItem) {
	for h := range handles {
		if e := c.getEntry(h); matches(e) {
			items = append(items, newIndexItem(h, e.key()))
		}
	}
	slices.SortFunc(items, func(a, b indexItem) int {
		if order := a.comparePrefix(&b); order != 0 {
			return order
		}
		return bytes.Compare(c.getEntry(a.handle).key(), c.getEntry(b.handle).key())
	})
	return items
}

func newIndex(c *cache) *index {
	items := c.sortEntries(c.all, func(e *entry) bool { return !e.deleted })
	return &index{cache: c, leaves: slices.Collect(slices.Chunk(items, maxLeafSize/2))}
}

// A cursor is a position in an index. It is valid until the index changes.
type cursor struct{ leaf, item int }

// isBelow reports whether item's key is less than key, whose prefix is in probe.
func (x *index) isBelow(item, probe *indexItem, key []byte) bool {
	if order := item.comparePrefix(probe); order != 0 {
		return order < 0
	}
	return bytes.Compare(x.cache.getEntry(item.handle).key(), key) < 0
}

// seek returns the position of the first key that is not less than key.
func (x *index) seek(key []byte) cursor {
	probe := newIndexItem(noHandle, key)
	// Timers fire and are deleted from the lowest key.
	if len(x.leaves) == 0 || !x.isBelow(&x.leaves[0][0], &probe, key) {
		return cursor{}
	}
	low, high := 0, len(x.leaves)
	for low < high {
		middle := (low + high) / 2
		if leaf := x.leaves[middle]; x.isBelow(&leaf[len(leaf)-1], &probe, key) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	position := cursor{leaf: low}
	if low == len(x.leaves) {
		return position
	}
	leaf := x.leaves[low]
	for high = len(leaf) - 1; position.item < high; {
		if middle := (position.item + high) / 2; x.isBelow(&leaf[middle], &probe, key) {
			position.item = middle + 1
		} else {
			high = middle
		}
	}
	return position
}

// getEntry returns nil at the end of the index.
func (x *index) getEntry(position cursor) *entry {
	if position.leaf == len(x.leaves) {
		return nil
	}
	return x.cache.getEntry(x.leaves[position.leaf][position.item].handle)
}

func (x *index) advance(position cursor) cursor {
	if position.item+1 < len(x.leaves[position.leaf]) {
		return cursor{position.leaf, position.item + 1}
	}
	return cursor{leaf: position.leaf + 1}
}

// insert adds an entry that the index does not have.
func (x *index) insert(h handle, key []byte) {
	position := x.seek(key)
	switch last := len(x.leaves) - 1; {
	case last < 0:
		x.leaves = append(x.leaves, nil)
	case position.leaf > last:
		position = cursor{last, len(x.leaves[last])}
	}
	leaf := slices.Insert(x.leaves[position.leaf], position.item, newIndexItem(h, key))
	if x.leaves[position.leaf] = leaf; len(leaf) >= maxLeafSize {
		half := len(leaf) / 2
		x.leaves[position.leaf] = leaf[:half]
		x.leaves = slices.Insert(x.leaves, position.leaf+1, append(make([]indexItem, 0, maxLeafSize), leaf[half:]...))
	}
}

// remove deletes a key that the index has.
func (x *index) remove(key []byte) {
	position := x.seek(key)
	switch leaf := x.leaves[position.leaf]; {
	case len(leaf) > 1 && position.item == 0:
		x.leaves[position.leaf] = leaf[1:]
	case len(leaf) > 1:
		x.leaves[position.leaf] = slices.Delete(leaf, position.item, position.item+1)
	case position.leaf == 0:
		x.leaves[0], x.leaves = nil, x.leaves[1:]
	default:
		x.leaves = slices.Delete(x.leaves, position.leaf, position.leaf+1)
	}
}
