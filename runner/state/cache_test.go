package state

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
)

func TestCacheActsAsAMap(t *testing.T) {
	var c cache
	random, model := rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
	for range 50_000 {
		key := []byte(strconv.Itoa(random.IntN(300)))
		value := bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(1<<random.IntN(15)))
		h := c.find(key)
		if expected, known := model[string(key)]; known != (h != noHandle) || known && !bytes.Equal(c.getEntry(h).value(), expected) {
			t.Fatalf("key %s has another value than it was given", key)
		}
		switch model[string(key)] = value; {
		case h == noHandle:
			c.add(key, value, false)
		case random.IntN(3) == 0:
			c.remove(h)
			delete(model, string(key))
		default:
			c.set(h, value)
		}
	}
	held := 0
	for h := range c.all {
		held += cap(c.getEntry(h).content)
	}
	if len(c.entries) > 300 || c.used != held || c.wasted > max(held/2, minWasteBytes) {
		t.Errorf("%d entries hold %d bytes, but count %d used and %d wasted", len(c.entries), held, c.used, c.wasted)
	}
}

func TestCacheDistinguishesKeysOfOneHash(t *testing.T) {
	var c cache
	for _, key := range []string{"a", "b", "c"} {
		c.add([]byte(key), []byte(key), false)
	}
	// The chain of "b" now begins with the other two.
	c.getEntry(3).next, c.getEntry(1).next, c.chains[maphash.Bytes(hashSeed, []byte("b"))] = 1, 2, 3
	if h := c.find([]byte("b")); h != 2 {
		t.Fatalf("found entry %d", h)
	}
	if c.remove(2); c.find([]byte("b")) != noHandle || c.find([]byte("a")) != 1 || c.find([]byte("c")) != 3 {
		t.Error("removing one key did not leave just the others")
	}
}

func TestCacheDoesNotAllocateForEachKey(t *testing.T) {
	s, key, n := newMemoryStore(t), make([]byte, 1, 16), int64(0)
	var first []byte
	copyFirst := func(key, _ []byte) bool {
		first = append(first[:0], key...)
		return false
	}
	allocations := testing.AllocsPerRun(10_000, func() {
		n++
		_ = s.Put(t.Context(), strconv.AppendInt(key, n, 10), key)
		if _ = s.Scan(nil, nil, copyFirst); n%2 == 0 {
			_ = s.Put(t.Context(), first, nil)
		}
	})
	if allocations != 0 {
		t.Errorf("a key costs %v allocations", allocations)
	}
}

func measureLiveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSizeFollowsTheHeap(t *testing.T) {
	const keys, slack = 200_000, 1 << 20
	before, s := measureLiveHeap(), newMemoryStore(t)
	compare := func(when string) {
		if held := measureLiveHeap() - before; held > s.state.cachedBytes.Load()*3/2+slack || held < s.state.cachedBytes.Load()/2-slack {
			t.Errorf("%s, the store holds %d bytes, and counts %d", when, held, s.state.cachedBytes.Load())
		}
	}
	for i := range keys {
		requireNoError(t, s.Put(t.Context(), fmt.Appendf(nil, "\x00%015d", i), []byte("a state of some bytes")))
	}
	for i := range keys {
		key := readFirstKey(t, s)
		if i == 0 {
			compare("full")
		}
		requireNoError(t, s.Put(t.Context(), key, nil))
	}
	compare("emptied")
	s.Evict()
	compare("evicted")
	runtime.KeepAlive(s)
}
