package lookup

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"
)

var discardLogger = slog.New(slog.DiscardHandler)

func requireNoError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestStore(t rapid.TB, path string) *store {
	t.Helper()
	s, err := openStore(path, 1<<20, discardLogger)
	requireNoError(t, err)
	return s
}

func TestActsAsAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := openTestStore(t, "")
		defer s.Close()
		s.cache = newCache(256) // four slots, and memory for two rows
		var (
			model  = map[string][]byte{}
			keys   = rapid.SampledFrom([]string{"", "a", "b", "c", "ab", "\x00", "\xff"})
			values = rapid.SampledFrom([][]byte{nil, {}, []byte("1"), []byte("2"), make([]byte, 500)})
		)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				key, value := keys.Draw(t, "key"), values.Draw(t, "value")
				model[key] = value
				s.Put([]byte(key), value)
				requireNoError(t, s.Save(nil))
			},
			"get": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				actual, err := s.Get([]byte(key))
				if expected := model[key]; err != nil || !bytes.Equal(actual, expected) || (actual == nil) != (expected == nil) {
					t.Fatalf("%q is %#v (%v), expected %#v", key, actual, err, expected)
				}
				if freeBytes := s.cache.freeBytes.Load(); freeBytes < 0 {
					t.Fatalf("the cache is %d bytes over", -freeBytes)
				}
			},
		})
	})
}

func TestReadersSeeWhatWasSaved(t *testing.T) {
	const last = 2000
	s, key := openTestStore(t, ""), []byte("k")
	defer s.Close()
	var (
		saved   atomic.Int64
		readers sync.WaitGroup
	)
	for range 3 {
		readers.Go(func() {
			for minimum := int64(0); minimum < last; {
				minimum = saved.Load()
				value, err := s.Get(key)
				if actual, _ := strconv.ParseInt(string(value), 10, 64); err != nil || actual < minimum {
					t.Errorf("read %d (%v) after %d was saved", actual, err, minimum)
					return
				}
			}
		})
	}
	for n := range int64(last) {
		s.Put(key, strconv.AppendInt(nil, n+1, 10))
		requireNoError(t, s.Save(nil))
		saved.Store(n + 1)
	}
	readers.Wait()
}

func TestCorruptStoreIsRebuilt(t *testing.T) {
	for _, pattern := range []string{"*.sst", "MANIFEST*"} {
		path := t.TempDir()
		s := openTestStore(t, path)
		s.Put([]byte("k"), []byte("v"))
		requireNoError(t, s.Save([]byte("checkpoint")))
		requireNoError(t, s.db.Flush())
		requireNoError(t, s.Close())
		files, _ := filepath.Glob(filepath.Join(path, pattern))
		for _, file := range files {
			data, err := os.ReadFile(file)
			requireNoError(t, err)
			requireNoError(t, os.WriteFile(file, bytes.Repeat([]byte{0xAA}, len(data)), 0o666))
		}

		s = openTestStore(t, path)
		if value, _ := s.Get([]byte("k")); value != nil {
			t.Errorf("%s: read %q from a corrupt store", pattern, value)
		}
		requireNoError(t, s.Close())
		s = openTestStore(t, path)
		if checkpoint, err := s.LoadCheckpoint(); checkpoint != nil || err != nil {
			t.Errorf("%s: the next start finds %q (%v), expected an empty store", pattern, checkpoint, err)
		}
		requireNoError(t, s.Close())
	}
}
