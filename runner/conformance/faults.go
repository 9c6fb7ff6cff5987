package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

var (
	errCrash = errors.New("the instance has crashed")
	// errCrashAfterCommit comes between the durable write and its acknowledgement.
	errCrashAfterCommit = fmt.Errorf("%w after the commit", errCrash)
)

// A faultInjector outlives the runs of one case. Only the epoch loop uses random.
type faultInjector struct {
	random *rand.Rand
	// period is the mean number of commits between crashes, or zero for none.
	period              int
	output, deadLetters transactionalSink
}

func (f *faultInjector) defineSinks() []pipelines.Component {
	define := func(name string, sink *transactionalSink) pipelines.Component {
		return pipelines.DefineAsyncSink(pipelines.Doc{Name: name}, func(*pipelines.Builder, *struct{}) (pipelines.AsyncProcessor, error) { return sink, nil })
	}
	return []pipelines.Component{define("output", &f.output), define("failed", &f.deadLetters)}
}

// A faultyBackend ends epochs early, crashes before commits, and commits the sinks with the state.
type faultyBackend struct {
	pipelines.Backend
	faults *faultInjector
}

func (b *faultyBackend) Open(ctx context.Context, env *pipelines.Env) (pipelines.BackendSession, error) {
	b.faults.output.endTransaction(false)
	b.faults.deadLetters.endTransaction(false)
	session, err := b.Backend.Open(ctx, env)
	return &faultySession{session, b.faults}, err
}

type faultySession struct {
	pipelines.BackendSession
	*faultInjector
}

func (s *faultySession) Read(ctx context.Context, batch *pipelines.Batch) error {
	batch.Limit = min(batch.Limit, 1+s.random.IntN(30))
	err := s.BackendSession.Read(ctx, batch)
	batch.CommitNow = batch.CommitNow || s.random.IntN(3) == 0
	return err
}

func (s *faultySession) Commit(ctx context.Context, stop *record.Position) error {
	if s.period > 0 && s.random.IntN(s.period) == 0 {
		return errCrash
	}
	err := s.BackendSession.Commit(ctx, stop)
	isCommitted := err == nil || errors.Is(err, errCrashAfterCommit)
	s.output.endTransaction(isCommitted)
	s.deadLetters.endTransaction(isCommitted)
	return err
}

// A transactionalSink keeps the records of committed epochs.
type transactionalSink struct {
	mu                 sync.Mutex
	pending, committed []record.Record
}

func (*transactionalSink) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: 1, Records: 1000}
}

func (s *transactionalSink) Bind(*pipelines.Worker, int) pipelines.CallFunc {
	return func(_ context.Context, call *pipelines.Call) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pending = append(s.pending, call.Records...)
		for i := range call.Records {
			call.Pass(i)
		}
		return nil
	}
}

func (s *transactionalSink) endTransaction(isCommitted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isCommitted {
		s.committed = append(s.committed, s.pending...)
	}
	s.pending = nil
}
