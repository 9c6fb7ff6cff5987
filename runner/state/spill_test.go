package state

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
)

func fillStore(t *testing.T, state *State, keyCount int) (s pipelines.LocalStore, err error) {
	s = must(state.Partition(t.Context(), "a", 0))
	for i := 0; i < keyCount && err == nil; i++ {
		err = s.Put(t.Context(), []byte(strconv.Itoa(i)), []byte("value"))
	}
	return s, err
}

func TestSpillDirectoryLastsAsLongAsItsRun(t *testing.T) {
	const memory = 1 << 20
	parent := t.TempDir()
	expectDirectories := func(expected int) {
		t.Helper()
		if actual := must(os.ReadDir(parent)); len(actual) != expected {
			t.Fatalf("expected %d directories, got %v", expected, actual)
		}
	}
	first, second := NewSpilling(parent, memory, discardLog), NewSpilling(parent, memory, discardLog)
	must(fillStore(t, first, 100)).Close()
	expectDirectories(0)

	s := must(fillStore(t, first, 50_000))
	if cached, disk := first.Size(); cached > memory || disk == 0 || first.Full() {
		t.Errorf("the state has %d bytes in memory and %d on the disk", cached, disk)
	}
	requireNoError(t, os.MkdirAll(filepath.Join(parent, spillDirectoryPrefix+"crashed", "pebble"), 0o700))
	requireNoError(t, os.Mkdir(filepath.Join(parent, "unrelated"), 0o700))
	must(fillStore(t, second, 50_000))
	expectDirectories(3)
	expectValue(t, s, "0", "value")

	s.Close()
	expectValue(t, must(fillStore(t, first, 0)), "0", "")
	requireNoError(t, first.Close())
	requireNoError(t, second.Close())
	expectDirectories(1)
}

func TestFailedSpillIsFatal(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	requireNoError(t, os.WriteFile(file, nil, 0o600))
	if _, err := fillStore(t, NewSpilling(file, 1<<20, discardLog), 50_000); pipelines.ClassOf(err) != pipelines.FatalError {
		t.Errorf("expected a fatal error, got %v", err)
	}
}
