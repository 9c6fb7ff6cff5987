package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Step is a [Transform], a [RateLimiter], an [AsyncProcessor] or a [StatefulStep].
type Step any

// Emit hands a record to whatever comes next. The callee may change the
// record, and does not keep the pointer.
type Emit func(*record.Record)

// Apply does a step's work on one record. An error is a record error; the
// record must then be as it came, and the message holds none of its content.
type Apply func(*record.Record) error

// A Transform is a step that neither waits nor holds state. Neighboring
// transforms are fused: a record passes through all of them on one goroutine.
type Transform interface {
	// Bind is called once for each worker. The result runs on that worker only,
	// and calls next for each record that goes on.
	Bind(w *Worker, next Emit) Apply
}

// TransformFunc makes a function a [Transform].
type TransformFunc func(w *Worker, next Emit) Apply

// Bind calls f.
func (f TransformFunc) Bind(w *Worker, next Emit) Apply { return f(w, next) }

// A FilterFunc is a [TransformFunc] that is a [RecordPreserver].
type FilterFunc func(w *Worker, next Emit) Apply

// Bind calls f.
func (f FilterFunc) Bind(w *Worker, next Emit) Apply { return f(w, next) }

// PreservesRecords implements [RecordPreserver].
func (FilterFunc) PreservesRecords() {}

// A Worker is one goroutine's share of a stage.
type Worker struct {
	Env *Env
	// Scope is shared by the worker's steps, so that they scan a value once.
	Scope *expression.Scope
	// LastSubSequence is set by the engine for each record that enters the stage.
	LastSubSequence uint64
	// StateMemory is the bytes that one [Operator] may hold decoded across epochs.
	StateMemory int64
}

// NextSubSequence returns the [record.Position.SubSequence] for one more record made from the current one.
func (w *Worker) NextSubSequence() uint64 {
	w.LastSubSequence++
	return w.LastSubSequence
}

// A TimestampSetter is a step that may replace the timestamps of its records.
type TimestampSetter interface {
	SetsTimestamp() bool
}

// A RecordPreserver is a step that passes records on unchanged, or drops them.
type RecordPreserver interface {
	PreservesRecords()
}

// A RateLimiter is a step that holds records back and changes nothing. It is a stage
// of its own, and the sources of a pipeline share it.
type RateLimiter interface {
	// Admit waits until at least one of n records may pass, and tells how many.
	Admit(ctx context.Context, n int) (int, error)
}
