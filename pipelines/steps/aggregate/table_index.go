package aggregate

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"

	"github.com/pipectl/pipectl/pipelines/record"
)

// The index finds a key's row by open addressing. It is not a Go map because
// this is the hottest code of most aggregations, and it is bound by cache
// misses: a short key is compared within its row, which is needed anyway.

const initialSlotCount = 64

// A slot has a row in the bits that number the slots, and the rest of its key's
// hash above them. It is zero when empty, since scratchRow has no key.
type slot uint32

// A keyHead is a key's length, and words that cover all of a key up to headBytes.
type keyHead struct {
	first, last    uint64
	middle, length uint32
}

const headBytes = 20

// getKeyHead reads words that overlap, since copying the key would cost more than finding it.
func getKeyHead(key []byte) (h keyHead) {
	n, le := len(key), binary.LittleEndian
	switch h.length = uint32(n); {
	case n > 16:
		h.middle = le.Uint32(key[8:])
		fallthrough
	case n >= 8:
		h.first, h.last = le.Uint64(key), le.Uint64(key[n-8:])
	case n >= 4:
		h.first, h.last = uint64(le.Uint32(key)), uint64(le.Uint32(key[n-4:]))
	case n > 0:
		h.first, h.last = uint64(key[0])|uint64(key[n/2])<<8, uint64(key[n-1])
	}
	return h
}

// The seeds differ in each process, so that no input can be made to collide.
var (
	headSeeds = [...]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}
	keySeed   = maphash.MakeSeed()
)

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func hashKey(head keyHead, key []byte) slot {
	if len(key) > headBytes {
		return slot(maphash.Bytes(keySeed, key))
	}
	return slot(mix(mix(head.first^headSeeds[0], head.last^headSeeds[1]), (uint64(head.middle)<<32|uint64(head.length))^headSeeds[2]))
}

// find returns the row of key, which it adds if there is none.
func (t *table) find(key record.Value) (n int, added bool) {
	head := getKeyHead(key.Data)
	hash, mask := hashKey(head, key.Data), slot(len(t.slots)-1)
	i := hash & mask
	for ; t.slots[i] != scratchRow; i = (i + 1) & mask {
		n := t.slots[i] ^ hash&^mask
		if n <= mask && t.rows[n].head == head && (head.length <= headBytes || bytes.Equal(t.keys[n].Data, key.Data)) {
			return int(n), false
		}
	}
	n = len(t.rows)
	t.slots[i] = hash&^mask | slot(n)
	t.grow(record.Value{Data: t.arena.Copy(key.Data), Format: key.Format}, head)
	if 2*len(t.rows) > len(t.slots) {
		t.resize(2 * len(t.slots))
	}
	return n, true
}

func (t *table) resize(size int) {
	t.slots = make([]slot, size)
	mask := slot(size - 1)
	for n := scratchRow + 1; n < len(t.rows); n++ {
		hash := hashKey(t.rows[n].head, t.keys[n].Data)
		i := hash & mask
		for t.slots[i] != scratchRow {
			i = (i + 1) & mask
		}
		t.slots[i] = hash&^mask | slot(n)
	}
}
