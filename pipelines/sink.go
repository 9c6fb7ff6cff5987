package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A Sink is a configured destination to which records are streamed. One that waits for
// a response to each record is an [AsyncProcessor] instead.
type Sink interface {
	// Open is called for each task that writes to the sink, and again after an abort. from
	// is the task's [BackendSession] or [Queue], whose transaction a sink may join.
	Open(ctx context.Context, env *Env, from Reader) (Writer, error)
}

// A Writer is an open sink. Write, Flush and Close are never called at once.
type Writer interface {
	// Encoder is called once for each worker. The result turns a record, in
	// place, into what Write needs. Whatever can be wrong with one record is
	// found here, on every core and before anything is written; an error that
	// is not the record's fault is marked with [Fatal].
	Encoder(ctx context.Context, w *Worker) Apply
	// Write takes encoded records, in order, and does not keep the slice. It
	// blocks while its buffer is full, and retries during an outage.
	Write(ctx context.Context, records []record.Record) error
	// Flush returns when all that was written is durable.
	Flush(ctx context.Context) error
	Close() error
}

// A TargetResolver is a [Writer] or an [AsyncProcessor] with several destinations. Without it,
// a record's Target is the sink's id. Tests look for it on the [Sink], unopened.
type TargetResolver interface {
	// BindTarget is called once for each worker. The result sets a record's
	// Target, before the sink's interceptors see it.
	BindTarget(ctx context.Context, w *Worker) Apply
}

// A MetadataWriter can tell where it put each record.
type MetadataWriter interface {
	// WriteWithMetadata is Write. The function that it returns may be called
	// once the records are committed.
	WriteWithMetadata(ctx context.Context, records []record.Record) (func(i int) WriteMetadata, error)
}
