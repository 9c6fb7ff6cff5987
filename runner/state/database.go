package state

import (
	"log/slog"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
)

// A Database is the source of truth for the state and checkpoints of a pipeline's tasks,
// which share it. A corrupt one is an error, and is never rebuilt.
type Database struct{ db *pebbledb.DB }

// OpenDatabase opens or creates the database at path. It takes the 60% of memory that
// [Hosted] leaves to its host.
func OpenDatabase(path string, memory int64, log *slog.Logger) (*Database, error) {
	db, err := pebbledb.Open(path, newOptions("the state database", memory, log))
	if err != nil {
		return nil, err
	}
	return &Database{db}, nil
}

// Scan visits the committed keys that start with prefix, without it, in ascending order.
// Any goroutine may call it.
func (d *Database) Scan(prefix []byte, visit func(key, value []byte) error) error {
	var visitErr error
	err := pebbledb.ScanPrefix(d.db, prefix, func(key, value []byte) error {
		visitErr = visit(key, value)
		return visitErr
	})
	if visitErr != nil {
		return visitErr
	}
	return d.db.WrapError(err)
}

// Close needs every transaction and store to be out of use.
func (d *Database) Close() error { return d.db.Close() }

// A Transaction is a [Host] that collects one task's saves until Commit, and can then be
// used again. Dropping it discards them. One goroutine uses it.
type Transaction struct {
	db *pebbledb.DB
	// batch is nil while nothing is pending.
	batch *pebble.Batch
}

// NewTransaction returns an empty transaction.
func (d *Database) NewTransaction() *Transaction { return &Transaction{db: d.db} }

// Database implements [Host].
func (t *Transaction) Database() *pebble.DB { return t.db.DB }

// CommitLater implements [Host].
func (t *Transaction) CommitLater(batch *pebble.Batch) error {
	if t.batch == nil {
		t.batch = t.db.NewBatch()
	}
	return t.batch.Apply(batch, nil)
}

// Commit writes what is pending as one batch, and returns once that is synced.
func (t *Transaction) Commit() error {
	batch := t.batch
	if t.batch = nil; batch == nil {
		return nil
	}
	defer batch.Close()
	return t.db.WrapError(batch.Commit(pebble.Sync))
}
