package state

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
)

// scanPairs returns at most limit pairs, as "key=value".
func scanPairs(t testing.TB, s pipelines.Store, from, to []byte, limit int) (pairs []string) {
	requireNoError(t, s.Scan(from, to, func(key, value []byte) bool {
		if value == nil || len(pairs) == limit {
			t.Fatalf("key %q was visited with a nil value, or after visit returned false", key)
		}
		pairs = append(pairs, string(key)+"="+string(value))
		return len(pairs) < limit
	}))
	return pairs
}

// readFirstKey returns nil for an empty store.
func readFirstKey(t testing.TB, s pipelines.Store) (first []byte) {
	requireNoError(t, s.Scan(nil, nil, func(key, _ []byte) bool {
		first = slices.Clone(key)
		return false
	}))
	return first
}

// A modelCheck applies random operations to a store and to a map.
type modelCheck struct {
	*testing.T
	random *rand.Rand
	store  pipelines.LocalStore
	model  map[string]string
}

// generateKey makes keys that are prefixes of each other, end in zeros, or differ only
// beyond what the index compares inline.
func (m *modelCheck) generateKey() string {
	prefix := []string{"", "\x00", "\x00\x00", "\x01", strings.Repeat("p", 22), "\xff"}[m.random.IntN(6)]
	return prefix + fmt.Sprintf("%03d\x00", m.random.IntN(1000))[:min(4, m.random.IntN(12))]
}

func (m *modelCheck) put(key string, value []byte) {
	requireNoError(m, m.store.Put(m.Context(), []byte(key), value))
	if m.model[key] = string(value); value == nil {
		delete(m.model, key)
	}
}

func (m *modelCheck) checkScans() {
	keys := slices.Sorted(maps.Keys(m.model))
	for range 10 {
		from, to, limit := m.generateKey(), []byte(m.generateKey()), 1<<m.random.IntN(13)
		switch m.random.IntN(3) {
		case 0:
			to = nil
		case 1:
			to = []byte(from + "\xff")
		}
		var expected []string
		for _, key := range keys {
			if key >= from && isBefore([]byte(key), to) && len(expected) < limit {
				expected = append(expected, key+"="+m.model[key])
			}
		}
		if actual := scanPairs(m, m.store, []byte(from), to, limit); !slices.Equal(actual, expected) {
			m.Fatalf("[%q, %q): expected %q, got %q", from, to, expected, actual)
		}
	}
}

func (m *modelCheck) deleteLowestKeys() {
	keys := slices.Sorted(maps.Keys(m.model))
	for _, lowest := range keys[:min(len(keys), m.random.IntN(2*maxPageEntries))] {
		if actual := scanPairs(m, m.store, nil, nil, 1); !slices.Equal(actual, []string{lowest + "=" + m.model[lowest]}) {
			m.Fatalf("expected the lowest key %q, got %q", lowest, actual)
		}
		m.put(lowest, nil)
	}
}

func TestStoreActsAsASortedMap(t *testing.T) {
	for name, openState := range map[string]func(path string) *State{
		"memory":   func(string) *State { return InMemory() },
		"local":    openLocal,
		"spilling": func(path string) *State { return NewSpilling(path, 256<<10, discardLog) },
	} {
		for seed := range uint64(3) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				state := openState(t.TempDir())
				defer state.Close()
				m := &modelCheck{t, rand.New(rand.NewPCG(seed, 2)), must(state.Partition(t.Context(), "a", 0)), map[string]string{}}
				// Its neighbour's keys must never show.
				neighbour := must(state.Partition(t.Context(), "a", 1))
				requireNoError(t, neighbour.Put(t.Context(), nil, make([]byte, 200<<10)))
				requireNoError(t, neighbour.Save(nil))
				saved := map[string]string{}
				for round := range 250 {
					switch operation := m.random.IntN(12); {
					case operation < 3:
						for range m.random.IntN(maxPageEntries) {
							m.put(m.generateKey(), []byte(strings.Repeat(fmt.Sprint(round), m.random.IntN(4))))
						}
					case operation < 5:
						for range 200 {
							key := m.generateKey()
							expected, exists := m.model[key]
							if actual := must(m.store.Get([]byte(key))); string(actual) != expected || exists != (actual != nil) {
								t.Fatalf("key %q: expected %q (exists=%v), got %q", key, expected, exists, actual)
							}
							m.put(m.generateKey(), nil)
						}
					case operation < 8:
						m.checkScans()
					case operation < 9:
						m.deleteLowestKeys()
					case name == "memory":
					case operation < 11 || name == "spilling":
						requireNoError(t, m.store.Save(nil))
						if saved = maps.Clone(m.model); m.random.IntN(2) == 0 {
							m.store.Evict()
						}
					default:
						m.store.Close()
						m.store, m.model = must(state.Partition(t.Context(), "a", 0)), maps.Clone(saved)
					}
				}
				if name != "memory" && m.store.(*store).db == nil {
					t.Error("the store never used the disk")
				}
			})
		}
	}
}

func TestDeletedKeysTakeNoMemory(t *testing.T) {
	state := openLocal(t.TempDir())
	defer state.Close()
	for _, s := range []*store{must(state.Partition(t.Context(), "a", 0)).(*store), newMemoryStore(t)} {
		for i := range 1000 {
			requireNoError(t, s.Put(t.Context(), fmt.Appendf(nil, "\x00%04d", i), []byte("value")))
			if i%10 == 0 {
				requireNoError(t, s.Save(nil))
			}
			requireNoError(t, s.Put(t.Context(), readFirstKey(t, s), nil))
		}
		if requireNoError(t, s.Save(nil)); len(s.cache.chains) != 0 || s.cache.used != 0 || len(s.cache.entries) > 10 {
			t.Fatalf("%d keys, %d bytes and %d entry slots are left", len(s.cache.chains), s.cache.used, len(s.cache.entries))
		}
	}
}

func TestScanLoadsFewOfLargeValues(t *testing.T) {
	state := openLocal(t.TempDir())
	defer state.Close()
	s := must(state.Partition(t.Context(), "a", 0)).(*store)
	for i := range 10 {
		requireNoError(t, s.Put(t.Context(), []byte{0, byte(i)}, make([]byte, maxPageBytes/2)))
	}
	requireNoError(t, s.Save(nil))
	s.Evict()
	for i := range 10 {
		key := readFirstKey(t, s)
		if key[1] != byte(i) || s.cache.used > 2*maxPageBytes {
			t.Fatalf("key %d is %v, with %d bytes in memory", i, key, s.cache.used)
		}
		requireNoError(t, s.Put(t.Context(), key, nil))
	}
}

func TestScanCachesOnlyItsFirstPage(t *testing.T) {
	state := openLocal(t.TempDir())
	defer state.Close()
	s := must(state.Partition(t.Context(), "a", 0)).(*store)
	for i := range 10_000 {
		requireNoError(t, s.Put(t.Context(), fmt.Appendf(nil, "%04d", i), []byte("value")))
	}
	requireNoError(t, s.Save(nil))
	s.Evict()
	if pairs := scanPairs(t, s, []byte("5"), []byte("6"), 10_000); len(pairs) != 1000 || len(s.cache.entries) > minPageEntries {
		t.Errorf("the scan visited %d keys and cached %d", len(pairs), len(s.cache.entries))
	}
}
