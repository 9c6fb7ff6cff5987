package pipelinetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A mockSource has the properties of the original, but keeps no progress. Jobs thus keep
// the order of the input. It is never opened: the memory backend has a mockReader.
type mockSource struct{ pipelines.Source }

func (s mockSource) Properties() pipelines.SourceProperties {
	properties := s.Source.Properties()
	properties.Checkpointed, properties.IsQueue, properties.Shared = false, false, false
	return properties
}

// A mockReader brings the input of one task.
type mockReader struct {
	task    *pipelines.Task
	pending []input
	// ending has the indexes of the bounded sources whose end is not yet reported.
	ending  []int
	wasRead bool
	// previous is the reader that must be closed before this one starts, or nil.
	previous *mockReader
	closed   chan struct{}
}

func newMockReader(task *pipelines.Task, inputs []input, earlier []*mockReader) *mockReader {
	r := &mockReader{task: task, closed: make(chan struct{})}
	r.pending = slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.skipped || !slices.Contains(task.Sources, in.source) })
	for i, source := range task.Sources {
		if source.Type.Boundedness.Ends() && !pipelines.TypeOfUnion(task.Sources).Boundedness.Ends() {
			r.ending = append(r.ending, i)
		}
	}
	if len(earlier) > 0 {
		r.previous = earlier[len(earlier)-1]
	}
	return r
}

// Read overfills the batch, and continues the epoch until the input ends: only then is
// there one commit, however slow the machine.
func (r *mockReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	if r.previous != nil {
		select {
		case <-r.previous.closed:
		case <-ctx.Done():
			return nil
		}
	}
	r.wasRead = true
	if len(r.pending) == 0 && len(r.ending) > 0 {
		// Beside an unbounded source, a bounded one holds the watermark back until it has ended.
		batch.Source, batch.SourceEnded, r.ending = r.ending[0], true, r.ending[1:]
	}
	for len(r.pending) > 0 && (len(batch.Records) == 0 || r.pending[0].source == r.task.Sources[batch.Source]) {
		batch.Source = slices.Index(r.task.Sources, r.pending[0].source)
		batch.Add(&r.pending[0].record)
		r.pending = r.pending[1:]
	}
	if batch.Continues = len(r.pending)+len(r.ending) > 0; batch.Continues {
		return nil
	}
	return io.EOF
}

func (r *mockReader) Close() error {
	close(r.closed)
	return nil
}

type unlimitedRate struct{}

func (unlimitedRate) Admit(_ context.Context, n int) (int, error) { return n, nil }

// singleAttempt goes straight to the outcome of all retries, since a mock response
// is the same every time.
type singleAttempt struct {
	pipelines.AsyncProcessor
	hasAttemptLimit bool
}

func (s singleAttempt) Bind(w *pipelines.Worker, slot int) pipelines.CallFunc {
	process := s.AsyncProcessor.Bind(w, slot)
	return func(ctx context.Context, call *pipelines.Call) error {
		err := process(ctx, call)
		for i, result := range call.Results {
			switch {
			case pipelines.ClassOf(result.Err) != pipelines.TransientError:
			case s.hasAttemptLimit:
				call.Results[i].Err = errors.New(result.Err.Error()) // without its class
			default:
				call.Results[i].Err = pipelines.Fatal(fmt.Errorf("%w, which would be tried again for ever; retry: {attempts: N} sets a limit", result.Err))
			}
		}
		return err
	}
}

// A mockSink keeps what it is given, unencoded. It is its own writer.
type mockSink struct {
	// resolver is the real sink, if that picks a target for each record.
	resolver pipelines.TargetResolver
	id       string
	records  []record.Record
}

func replaceSink(node *pipelines.Node) *mockSink {
	s := &mockSink{id: node.ID}
	for _, original := range []any{node.Sink, node.Processor} {
		if resolver, ok := original.(pipelines.TargetResolver); ok {
			s.resolver = resolver
		}
	}
	node.Sink, node.Processor = s, nil
	return s
}

func (s *mockSink) Open(context.Context, *pipelines.Env, pipelines.Reader) (pipelines.Writer, error) {
	return s, nil
}

func (s *mockSink) BindTarget(ctx context.Context, w *pipelines.Worker) pipelines.Apply {
	if s.resolver != nil {
		return s.resolver.BindTarget(ctx, w)
	}
	return func(r *record.Record) error {
		r.Target = s.id
		return nil
	}
}

func (*mockSink) Encoder(context.Context, *pipelines.Worker) pipelines.Apply {
	return func(*record.Record) error { return nil }
}

func (s *mockSink) Write(_ context.Context, records []record.Record) error {
	s.records = append(s.records, records...)
	return nil
}

func (*mockSink) Flush(context.Context) error { return nil }
func (*mockSink) Close() error                { return nil }
