package stage

import (
	"context"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/outcome"
	"github.com/pipectl/pipectl/runner/stats"
)

// A Sink is one sink in one task attempt.
type Sink struct {
	node     *pipelines.Node
	stats    *stats.Node
	Outcomes *outcome.Notifier
	// writer is nil for a sink that is an async processor.
	writer pipelines.Writer
	// mu serializes the writer's calls: several stages may feed it, and a job loop flushes at any time.
	mu sync.Mutex
}

// OpenSink opens node's writer, if it has one. from is as for [pipelines.Sink].
func OpenSink(node *pipelines.Node, runtime *Runtime, from pipelines.Reader, outcomes *outcome.Notifier) (_ *Sink, err error) {
	s := &Sink{node: node, stats: runtime.Stats.Get(node), Outcomes: outcomes}
	if node.Sink != nil {
		s.writer, err = node.Sink.Open(runtime.Reading, runtime.Env, from)
	}
	return s, err
}

// Flush returns when all that was written is durable.
func (s *Sink) Flush(ctx context.Context) error {
	if s.writer == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.addBusyTime(time.Now())
	return s.node.WrapError(s.writer.Flush(ctx))
}

// Close closes the writer. The stages must have ended.
func (s *Sink) Close() error {
	if s.writer == nil {
		return nil
	}
	return s.writer.Close()
}

func (s *Sink) addBusyTime(since time.Time) { s.stats.Busy.Add(int64(time.Since(since))) }

func (s *Sink) bindWhen(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
	when := s.node.When.Bind(w.Scope)
	return func(r *record.Record) error {
		matches, err := when.Bool(r)
		if matches && err == nil {
			next(r)
		}
		return err
	}
}

func (s *Sink) bindTarget(ctx context.Context, w *pipelines.Worker) pipelines.Apply {
	var resolve pipelines.Apply = func(r *record.Record) error {
		r.Target = s.node.ID
		return nil
	}
	for _, sink := range []any{s.writer, s.node.Processor} {
		if resolver, ok := sink.(pipelines.TargetResolver); ok {
			resolve = resolver.BindTarget(ctx, w)
		}
	}
	if len(s.node.Interceptors) == 0 || s.node.Role == pipelines.DeadLetterRole {
		return resolve
	}
	return func(r *record.Record) error {
		r.Branch = 0 // what bypassed the steps does not bypass the sink's interceptors
		return resolve(r)
	}
}

// A writerStage writes on the goroutine of the stage before it.
type writerStage struct {
	*Sink
	runtime *Runtime
}

func (s writerStage) submit(records []record.Record) (err error) {
	defer recycleRecords(records)
	if len(records) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.addBusyTime(time.Now())
	var getMetadata func(int) pipelines.WriteMetadata
	if writer, ok := s.writer.(pipelines.MetadataWriter); ok && s.Outcomes != nil {
		getMetadata, err = writer.WriteWithMetadata(s.runtime.Ctx, records)
	} else {
		err = s.writer.Write(s.runtime.Ctx, records)
	}
	s.Outcomes.AddWritten(records, getMetadata)
	if err != nil {
		return s.node.WrapError(err)
	}
	s.stats.Out.Add(int64(len(records)))
	s.runtime.Tracker.RemoveRecords(records)
	return nil
}

func (writerStage) drain(bool) error { return nil }
