package state

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyCommittedTransactionsLast(t *testing.T) {
	path := t.TempDir()
	db := must(OpenDatabase(path, 1<<20, discardLog))
	save := func(step string) *Transaction {
		transaction := db.NewTransaction()
		s := must(Hosted(transaction, 1<<20).Partition(t.Context(), step, 0))
		requireNoError(t, s.Put(t.Context(), []byte("key"), []byte(step)))
		requireNoError(t, s.Save([]byte("checkpoint")))
		return transaction
	}
	save("dropped")
	requireNoError(t, save("committed").Commit())
	requireNoError(t, db.Close())

	db = must(OpenDatabase(path, 1<<20, discardLog))
	defer db.Close()
	for step, expected := range map[string]string{"dropped": "", "committed": "key=committed"} {
		actual := ""
		requireNoError(t, db.Scan(HostedPrefix(step), func(key, value []byte) error {
			actual += string(key) + "=" + string(value)
			return nil
		}))
		if actual != expected {
			t.Errorf("step %s: expected %q, got %q", step, expected, actual)
		}
	}
}

func TestOnlyALocalStateStoreIsRebuilt(t *testing.T) {
	for _, missing := range []string{"MANIFEST-000001", "marker.manifest.000001.MANIFEST-000001", "000005.sst"} {
		path := t.TempDir()
		requireNoError(t, os.CopyFS(path, os.DirFS("testdata/format1")))
		requireNoError(t, os.Remove(filepath.Join(path, missing)))
		for range 2 {
			if db, err := OpenDatabase(path, 1<<20, discardLog); err == nil {
				t.Errorf("the database opened without %s", missing)
				requireNoError(t, db.Close())
			}
		}
		state := openLocal(path)
		expectValue(t, must(state.Partition(t.Context(), "aggregate", 3)), "key", "")
		requireNoError(t, state.Close())
	}
}
