package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A block is consecutive records from one input, or a read error.
type block struct {
	origin *record.SourcePartition
	stream bool
	items  []item
	err    error
}

// An item is a record's value, with its line number or its index in a list.
type item struct {
	value  record.Value
	number int64
	// part counts the values of a line that has several, from 1.
	part uint64
}

// A reader makes records of the blocks that its pump reads ahead. Only the pump
// waits for the system, so Read can always return when its context ends.
type reader struct {
	// prefix starts the reader's errors.
	prefix  string
	blocks  chan block
	stop    context.CancelFunc
	streams bool

	current block
	// now never decreases, whatever the wall clock does.
	now int64
	// err ends the reading: it is io.EOF or a failure.
	err error
}

func newReader(prefix string, inputs []*input) *reader {
	ctx, stop := context.WithCancel(context.Background())
	r := &reader{prefix: prefix, blocks: make(chan block, 2), stop: stop}
	for _, in := range inputs {
		r.streams = r.streams || in.stream
	}
	go runScanner(ctx, inputs, r.blocks)
	return r
}

// runScanner sends the blocks of each input in turn, and closes the channel.
func runScanner(ctx context.Context, inputs []*input, blocks chan<- block) {
	defer close(blocks)
	s := &scanner{send: func(b block) error {
		select {
		case blocks <- b:
			return ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
	for _, in := range inputs {
		if err := scanInput(ctx, s, in); err != nil {
			_ = s.send(block{err: err}) // fails only when no one listens
			return
		}
	}
}

func scanInput(ctx context.Context, s *scanner, in *input) error {
	content, err := in.open()
	if err != nil {
		return newReadError(in.name, err)
	}
	// Closing is also what wakes a read that waits on a named pipe.
	keep := context.AfterFunc(ctx, func() { content.Close() })
	defer func() {
		if keep() {
			content.Close()
		}
	}()
	return s.scan(in, content)
}

func (r *reader) Read(ctx context.Context, batch *pipelines.Batch) error {
	if r.err != nil {
		return r.err
	}
	if len(r.current.items) == 0 {
		select {
		case b, ok := <-r.blocks:
			r.accept(b, ok)
		case <-ctx.Done():
			return nil
		}
	}
	r.now = max(r.now, time.Now().UnixMilli())
	for r.err == nil && !batch.Full() && r.takeBuffered() {
		r.addRecords(batch)
	}
	switch {
	case r.err == nil:
		batch.Backlog = len(r.current.items) > 0 || len(r.blocks) > 0 || !r.current.stream
	case errors.Is(r.err, io.EOF):
		return io.EOF
	default:
		// The records before a failure are good: have them written, and fail next time.
		batch.CommitNow = true
	}
	return nil
}

// takeBuffered reports whether a block is available. It does not block.
func (r *reader) takeBuffered() bool {
	if len(r.current.items) == 0 {
		select {
		case b, ok := <-r.blocks:
			r.accept(b, ok)
		default:
		}
	}
	return len(r.current.items) > 0
}

func (r *reader) accept(b block, ok bool) {
	switch {
	case !ok:
		r.err = io.EOF
	case b.err != nil:
		r.err = fmt.Errorf("%s%w", r.prefix, b.err)
	}
	r.current = b
}

// addRecords moves items from the current block to the batch.
func (r *reader) addRecords(batch *pipelines.Batch) {
	next := record.Record{Timestamp: r.now, Position: record.Position{SourcePartition: r.current.origin}}
	items := r.current.items
	for ; len(items) > 0 && !batch.Full(); items = items[1:] {
		next.Value, next.Offset, next.SubSequence = items[0].value, items[0].number, items[0].part
		next.Digest = record.DigestOf(next.Value.Data)
		batch.Add(&next)
	}
	r.current.items = items
}

// Close waits for the pump, unless it reads a stream: nothing portable can
// interrupt that, so the pump then ends with its read or with the process.
func (r *reader) Close() error {
	r.stop()
	if !r.streams {
		for range r.blocks {
		}
	}
	return nil
}
