package backend

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

// readGrace is how long the other sources may go on reading once one has returned. A
// source that is always ready would otherwise starve one that must first poll.
const readGrace = 500 * time.Microsecond

// A mergedReader reads several sources as one. No Read of theirs outlasts its own, so a
// snapshot between epochs covers exactly what it has returned.
type mergedReader struct {
	inputs []*input
	// pending has what was read and is not yet returned.
	pending []pipelines.Batch
}

func (r *mergedReader) Read(ctx context.Context, batch *pipelines.Batch) (err error) {
	if len(r.pending) == 0 {
		if active := r.selectActive(); len(active) == 1 {
			err = r.readSource(ctx, active[0], batch)
		} else {
			err = r.readConcurrently(ctx, active, batch)
		}
	}
	if len(r.pending) > 0 && err == nil {
		*batch, r.pending = r.pending[0], r.pending[1:]
		batch.Continues = len(r.pending) > 0
	}
	if err == nil && !batch.Continues && !slices.ContainsFunc(r.inputs, func(in *input) bool { return !in.ended }) {
		return io.EOF
	}
	return err
}

// selectActive returns the sources to read now. Files come first and one at a time, so
// that the order of their records is the same in every run.
func (r *mergedReader) selectActive() (active []int) {
	for i, in := range r.inputs {
		switch {
		case in.ended:
		case in.node.Type.Boundedness == pipelines.BoundedBatch:
			return []int{i}
		default:
			active = append(active, i)
		}
	}
	return active
}

func (r *mergedReader) readSource(ctx context.Context, source int, batch *pipelines.Batch) error {
	in := r.inputs[source]
	err := in.reader.Read(ctx, batch)
	if batch.Source = source; err == io.EOF { //nolint:errorlint // a wrapped EOF is a closed connection
		in.ended, batch.SourceEnded = true, true
		return nil
	}
	return err
}

// readConcurrently waits until any source returns, and adds what all have read to pending.
func (r *mergedReader) readConcurrently(ctx context.Context, sources []int, limits *pipelines.Batch) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cancelSoon := sync.OnceFunc(func() { time.AfterFunc(readGrace, cancel) })
	batches, errs := make([]pipelines.Batch, len(sources)), make([]error, len(sources))
	var reading sync.WaitGroup
	for i, source := range sources {
		batches[i].Limit = limits.Limit
		reading.Go(func() {
			errs[i] = r.readSource(ctx, source, &batches[i])
			cancelSoon()
		})
	}
	reading.Wait()
	for i, batch := range batches {
		if errs[i] != nil {
			return errs[i]
		}
		if !batch.Empty() || batch.SourceEnded || batch.CommitNow {
			r.pending = append(r.pending, batch)
		}
	}
	return nil
}

// Close does nothing: the session closes each input.
func (*mergedReader) Close() error { return nil }
