// Package plugins turns Go functions into steps, sinks and interceptors of
// pipectl. A plugin is a program whose main calls [Serve]:
//
//	func main() {
//		plugins.Serve(plugins.Plugin{Handlers: map[string]plugins.Handler{"upper": upper}})
//	}
//
//	func upper(_ context.Context, r *plugins.Record) ([]*plugins.Record, error) {
//		r.Value = bytes.ToUpper(r.Value)
//		return []*plugins.Record{r}, nil
//	}
//
// A handler is a plain function, so a test calls it with a [Record] of its own.
// What a plugin prints goes to pipectl's log.
package plugins

import (
	"context"
	"errors"
)

// A Plugin is what a program offers. Every field is optional, and no name may
// be in two of the maps.
type Plugin struct {
	// Config points to a struct that contains the defaults. Before any function is
	// called, encoding/json fills it from the pipeline's config. Unknown keys are rejected.
	Config any
	// Start is called once in each process. Its error rejects the config.
	Start func(ctx context.Context) error
	// Stop is called once in each process that has started, unless it dies first.
	Stop func(ctx context.Context) error

	Handlers      map[string]Handler
	BatchHandlers map[string]BatchHandler
	Interceptors  map[string]Interceptor
}

// A Handler returns the records that replace r: none, r itself or any number of
// new ones. For a sink they are ignored, and no error means that r is durable.
//
// An error, or a panic, fails this record permanently, unless it is marked with
// [Retry]. Its message is logged, so it should not quote the record.
//
// Handlers may run at the same time, but one step never has two records of a
// key in flight at once. After a crash a record may come again.
type Handler func(ctx context.Context, r *Record) ([]*Record, error)

// A BatchHandler is a [Handler] for many records at once. It returns one result
// for each, in order, or nil to pass them all on as they now are. The records
// after a result that is marked with [Retry] come again.
//
// An error that is marked with [Retry] has the whole batch retried. After
// any other error, or a panic, the batch comes again in smaller parts, until
// the record at fault fails alone.
type BatchHandler func(ctx context.Context, records []*Record) ([]Result, error)

// A Result is what a [Handler] would have returned for one record of a batch.
type Result struct {
	Records []*Record
	Err     error
}

// An Interceptor is attached to a source or a sink. Each use in a pipeline gets its own process, in which its
// functions are called one at a time. If that process crashes, a new one is configured. Every field is optional.
type Interceptor struct {
	// Configure is called once, after [Plugin.Start].
	Configure func(ctx context.Context) error
	// Record receives each record, and may change or drop it.
	Record Handler
	// Outcome is notified of the result of each attempt. Its error is logged, and stops nothing.
	Outcome func(ctx context.Context, o Outcome) error
	// Close is called once, after the last outcome and before [Plugin.Stop].
	Close func(ctx context.Context) error
}

// An Outcome is how an attempt to write a record ended, or, at a source, how an
// attempt to commit did.
type Outcome struct {
	// Record is the position of the record, or at a source of the last one committed.
	Record Place
	// Partition and Offset are where it was written, or at a source the next position to
	// read. They are -1 if not applicable.
	Partition int32
	Offset    int64
	Err       error
}

type retryError struct{ error }

func (e retryError) Unwrap() error { return e.error }

// Retry marks a failure that may pass, such as a lost connection. The record
// comes again after a wait. Retry(nil) is nil.
func Retry(err error) error {
	if err == nil {
		return nil
	}
	return retryError{err}
}

// IsRetry reports whether err was marked with [Retry].
func IsRetry(err error) bool {
	_, marked := errors.AsType[retryError](err)
	return marked
}
