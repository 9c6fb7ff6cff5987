package state

import (
	"log/slog"
	"os"
	"strconv"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
)

var discardLog = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLocal(path string) *State { return must(Open(path, 1<<20, discardLog)) }

func newMemoryStore(t *testing.T) *store {
	return must(InMemory().Partition(t.Context(), "a", 0)).(*store)
}

func expectValue(t *testing.T, s pipelines.Store, key, expected string) {
	t.Helper()
	if got := must(s.Get([]byte(key))); string(got) != expected {
		t.Fatalf("%q has %q, expected %q", key, got, expected)
	}
}

func TestOnlySavedChangesLast(t *testing.T) {
	path, ctx := t.TempDir(), t.Context()
	state := openLocal(path)
	s, other := must(state.Partition(ctx, "a", 1)), must(state.Partition(ctx, "a", 2))
	for _, key := range []string{"", "kept", "deleted"} {
		requireNoError(t, s.Put(ctx, []byte(key), []byte("1")))
		requireNoError(t, other.Put(ctx, []byte(key), []byte("other")))
	}
	requireNoError(t, s.Save([]byte("first")))
	requireNoError(t, other.Save([]byte("other")))
	requireNoError(t, s.Put(ctx, []byte("deleted"), nil))
	requireNoError(t, s.Save([]byte("second")))
	requireNoError(t, s.Put(ctx, []byte("kept"), []byte("2")))
	requireNoError(t, other.Clear())
	requireNoError(t, state.Close())

	state = openLocal(path)
	defer state.Close()
	s, other = must(state.Partition(ctx, "a", 1)), must(state.Partition(ctx, "a", 2))
	for key, expected := range map[string]string{"": "1", "kept": "1", "deleted": ""} {
		expectValue(t, s, key, expected)
		expectValue(t, other, key, "")
	}
	if got, cleared := must(s.Checkpoint()), must(other.Checkpoint()); string(got) != "second" || cleared != nil {
		t.Fatalf("the checkpoints are %q and %q", got, cleared)
	}
}

func TestEvictingFreesTheBudget(t *testing.T) {
	state := openLocal(t.TempDir())
	defer state.Close()
	s := must(state.Partition(t.Context(), "a", 0))
	keys := 0
	for ; !state.Full(); keys++ {
		requireNoError(t, s.Put(t.Context(), []byte(strconv.Itoa(keys)), []byte("value")))
	}
	requireNoError(t, s.Save(nil))
	if s.Evict(); state.Full() || keys < 2000 || keys > 8000 {
		t.Fatalf("full after %d keys, and after evicting: %v", keys, state.Full())
	}
	expectValue(t, s, "0", "value")
}

func TestFormat1Opens(t *testing.T) {
	path := t.TempDir()
	requireNoError(t, os.CopyFS(path, os.DirFS("testdata/format1")))
	state := openLocal(path)
	defer state.Close()
	s := must(state.Partition(t.Context(), "aggregate", 3))
	expectValue(t, s, "key", "value")
	if got := must(s.Checkpoint()); string(got) != "checkpoint" {
		t.Fatalf("the checkpoint is %q", got)
	}
}
