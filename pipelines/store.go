package pipelines

import "context"

// A Store holds the state of one partition. One goroutine uses it at a time.
type Store interface {
	// Get returns nil for an unknown key. The result is valid until the next Put or Scan.
	Get(key []byte) ([]byte, error)
	// Put copies key and value. A nil value deletes the key.
	Put(ctx context.Context, key, value []byte) error
	// Scan visits the keys in [from, to) in ascending order, until visit returns false. A nil
	// to has no bound. visit must not use the store, nor keep key or value.
	Scan(from, to []byte, visit func(key, value []byte) (more bool)) error
}

// LocalState holds a task's local state stores, whose source of truth lies elsewhere. If
// it finds itself corrupt, it fails with [Abort], and is empty when next opened.
type LocalState interface {
	// Partition waits until the partition's last store is closed.
	Partition(ctx context.Context, step string, number int32) (LocalStore, error)
	// Full reports whether the stores together hold as much in memory as they may.
	Full() bool
	// Close needs every store to be out of use, though not closed.
	Close() error
}

// A LocalStore keeps its changes in memory until it is saved, and discards them
// when it is closed.
type LocalStore interface {
	Store
	// Checkpoint returns what was last saved with the state, or nil.
	Checkpoint() ([]byte, error)
	// Save writes the changes and checkpoint atomically. A crash may undo whole saves.
	Save(checkpoint []byte) error
	// Evict frees the store's memory. It must have no unsaved change.
	Evict()
	// Clear deletes all that was saved.
	Clear() error
	Close()
}
