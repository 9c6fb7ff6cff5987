// Package pebbledb opens every Pebble database of pipectl, with one policy for logging,
// corruption and a full disk.
//
// Pebble cannot return from a failed write. By default the process then logs the error
// and exits, which to the database is a crash. [Options.WaitForSpace] keeps it alive.
package pebbledb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const maxMemTableSize = 256 << 20

// Options configure [Open]. Name, Log and the sizes are required.
type Options struct {
	// Name describes the database in errors and logs, such as "the job queue".
	Name string
	Log  *slog.Logger
	// CacheSize includes Pebble's two memtables, of MemTableSize each (at most 256MiB).
	CacheSize, MemTableSize int64
	// FS defaults to the operating system's.
	FS vfs.FS
	// Format defaults to [pebble.FormatColumnarBlocks]. An older database is upgraded.
	Format pebble.FormatMajorVersion

	// Rebuildable is set when the source of truth is elsewhere. Open then replaces a database
	// that it cannot open with an empty one, and Close deletes a corrupt one.
	Rebuildable bool
	// Temporary is set when the data ends with the process. There is then no write-ahead
	// log, and Close deletes the database.
	Temporary bool
	// WaitForSpace blocks writes while the disk is full. Any other failed write blocks
	// forever and ends [DB.Health], so callers write through [DB.RunUnlessBlocked] or
	// from a goroutine that they can abandon.
	WaitForSpace bool
}

// A DB is an open database. Any goroutine may use it.
type DB struct {
	*pebble.DB
	path    string
	options Options
	corrupt atomic.Bool

	health       context.Context
	cancelHealth context.CancelCauseFunc

	mu sync.Mutex
	// diskFull is closed while writes wait for free space.
	diskFull chan struct{}
}

// Open opens the database in the directory path, and creates it if there is none.
func Open(path string, options Options) (*DB, error) {
	if options.FS == nil {
		options.FS = vfs.Default
	}
	db, err := open(path, options)
	if err != nil && options.Rebuildable {
		options.Log.Warn(options.Name+" cannot be opened, and will be rebuilt", "path", path, "cause", err)
		if err = options.FS.RemoveAll(path); err == nil {
			db, err = open(path, options)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s in %s: %w", options.Name, path, err)
	}
	return db, nil
}

func open(path string, options Options) (*DB, error) {
	d := &DB{path: path, options: options, diskFull: make(chan struct{})}
	d.health, d.cancelHealth = context.WithCancelCause(context.Background())
	config := &pebble.Options{
		FS:                    options.FS,
		FormatMajorVersion:    cmp.Or(options.Format, pebble.FormatColumnarBlocks),
		CacheSize:             options.CacheSize,
		MemTableSize:          uint64(min(options.MemTableSize, maxMemTableSize)),
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 32,
		DisableWAL:            options.Temporary,
		// Without its manifest, Pebble would start an empty database over the data.
		ErrorIfNotExists: hasDataFiles(options.FS, path),
		Logger:           logger{d},
		// The default listener calls Fatalf, though the read can just fail.
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			d.corrupt.Store(true)
			d.Fail(info.Details)
		}},
	}
	config.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	switch {
	case options.WaitForSpace:
		config.FS = vfs.OnDiskFull(options.FS, d.waitForSpace)
	case options.Temporary:
		// With no write-ahead log to fail, Pebble would retry its flushes forever.
		config.FS = vfs.OnDiskFull(options.FS, func() { d.exitProcess(ErrDiskFull) })
	}
	return d, d.RunUnlessBlocked(func() (err error) {
		d.DB, err = pebble.Open(path, config)
		return err
	})
}

func hasDataFiles(fileSystem vfs.FS, path string) bool {
	names, _ := fileSystem.List(path) // Pebble reports a directory that it cannot list.
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".sst") || strings.HasSuffix(name, ".log") })
}

// Path returns the database's directory.
func (d *DB) Path() string { return d.path }

// IsCorrupt reports whether Pebble or [DB.WrapError] has found the database corrupt.
func (d *DB) IsCorrupt() bool { return d.corrupt.Load() }

// WrapError adds the database's name and path to the error of an operation, and records
// whether it shows corruption. It returns nil for nil.
func (d *DB) WrapError(err error) error {
	if pebble.IsCorruptionError(err) || errors.Is(err, fs.ErrNotExist) {
		d.corrupt.Store(true)
	}
	switch {
	case err == nil:
		return nil
	case !d.IsCorrupt():
		return fmt.Errorf("%s in %s: %w", d.options.Name, d.path, err)
	case d.options.Rebuildable:
		return fmt.Errorf("%s in %s is corrupt, and will be rebuilt", d.options.Name, d.path)
	default:
		return fmt.Errorf("%s in %s is corrupt: %w", d.options.Name, d.path, err)
	}
}

// Close deletes a temporary database, and a rebuildable one that is corrupt.
func (d *DB) Close() error {
	err := d.DB.Close()
	if d.options.Temporary || d.options.Rebuildable && d.IsCorrupt() {
		return d.options.FS.RemoveAll(d.path)
	}
	return err
}

// ScanPrefix visits the keys that start with prefix, without it, in ascending order.
// visit must not keep key or value.
func ScanPrefix(reader pebble.Reader, prefix []byte, visit func(key, value []byte) error) (err error) {
	iterator, err := reader.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: getPrefixEnd(prefix)})
	if err != nil {
		return err
	}
	for iterator.First(); err == nil && iterator.Valid(); iterator.Next() {
		err = visit(iterator.Key()[len(prefix):], iterator.Value())
	}
	return cmp.Or(err, iterator.Close())
}

// getPrefixEnd returns the lowest key above all that start with prefix, or nil if there is none.
func getPrefixEnd(prefix []byte) []byte {
	for i, b := range slices.Backward(prefix) {
		if b != 0xff {
			return append(prefix[:i:i], b+1)
		}
	}
	return nil
}
