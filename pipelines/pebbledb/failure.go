package pebbledb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"
)

const (
	// memTablesToResume is the free space, in memtables, at which blocked writes resume.
	memTablesToResume     = 4
	freeSpacePollInterval = 200 * time.Millisecond
)

// ErrDiskFull is the cause of a write that found no free space.
var ErrDiskFull = errors.New("the disk is full")

// Health returns a context that is cancelled, with the cause, when the database fails.
func (d *DB) Health() context.Context { return d.health }

// Fail cancels [DB.Health].
func (d *DB) Fail(cause error) {
	d.cancelHealth(fmt.Errorf("%s in %s has failed: %w", d.options.Name, d.path, cause))
}

// RecoverPanic turns a panic of Pebble into [DB.Fail]. It must be deferred directly.
func (d *DB) RecoverPanic() {
	if cause := recover(); cause != nil {
		d.Fail(fmt.Errorf("%v", cause))
	}
}

// RunUnlessBlocked calls operation on a new goroutine, and abandons it if the disk fills
// or the database fails. To Pebble that is a crash, from which it recovers.
func (d *DB) RunUnlessBlocked(operation func() error) error {
	done := make(chan error, 1)
	go func() {
		defer d.RecoverPanic()
		done <- operation()
	}()
	select {
	case err := <-done:
		return err
	case <-d.DiskFull():
		d.Fail(ErrDiskFull)
	case <-d.health.Done():
	}
	return context.Cause(d.health)
}

// DiskFull returns a channel that is closed once writes wait for free space.
func (d *DB) DiskFull() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.diskFull
}

// GetFreeBytes returns [math.MaxUint64] if the file system does not report its usage.
func (d *DB) GetFreeBytes() uint64 {
	usage, err := d.options.FS.GetDiskUsage(d.path)
	if err != nil {
		return math.MaxUint64
	}
	return usage.AvailBytes
}

// waitForSpace blocks all of Pebble's writes, which are retried when it returns.
func (d *DB) waitForSpace() {
	d.options.Log.Error("the disk is full; "+d.options.Name+" waits for free space", "path", d.path)
	d.mu.Lock()
	close(d.diskFull)
	d.mu.Unlock()
	for range time.Tick(freeSpacePollInterval) {
		if d.health.Err() != nil {
			select {} // Another process may own the files by now.
		}
		if d.GetFreeBytes() >= memTablesToResume*uint64(d.options.MemTableSize) {
			break
		}
	}
	d.mu.Lock()
	d.diskFull = make(chan struct{})
	d.mu.Unlock()
	d.options.Log.Info("the disk has free space again")
}

func (d *DB) exitProcess(cause error) {
	d.options.Log.Error("cannot write "+d.options.Name, "path", d.path, "cause", cause)
	if d.options.Temporary {
		_ = d.options.FS.RemoveAll(d.path) // best effort
	}
	os.Exit(1)
}

// logger implements pebble.Logger.
type logger struct{ db *DB }

func (l logger) Infof(format string, args ...any) {
	l.db.options.Log.Debug("pebble: " + fmt.Sprintf(format, args...))
}

func (l logger) Errorf(format string, args ...any) {
	l.db.options.Log.Warn("pebble: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return, or Pebble would continue as if the write had succeeded.
func (l logger) Fatalf(format string, args ...any) {
	cause := fmt.Errorf(format, args...)
	if !l.db.options.WaitForSpace {
		l.db.exitProcess(cause)
	}
	l.db.Fail(cause)
	select {}
}
