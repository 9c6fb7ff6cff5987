package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/ack"
	"github.com/pipectl/pipectl/runner/outcome"
	"github.com/pipectl/pipectl/runner/stage"
)

// A taskAttempt is a task's open reader, sinks and stages. It holds everything that is not
// committed, so dropping it is all that an abort takes.
type taskAttempt struct {
	*task
	// runtime.Ctx ends when the attempt fails, with the cause.
	runtime stage.Runtime
	fail    context.CancelCauseFunc
	// goroutines are those of the stages, which end with runtime.Ctx.
	goroutines sync.WaitGroup

	// reader is the backend's session, or the queue of a job loop.
	reader pipelines.Reader
	// sinks has the dead-letter sink first, so that no output is durable before its failed neighbors.
	sinks          []*stage.Sink
	sourceOutcomes []*outcome.Notifier
	errors         *errorHandler
	stages         *stage.Graph
}

func newTaskAttempt(t *task) *taskAttempt {
	p := t.pipeline
	a := &taskAttempt{task: t}
	ctx, fail := context.WithCancelCause(p.run.work)
	reading, stopReading := context.WithCancel(p.run.reading)
	context.AfterFunc(ctx, stopReading)
	a.fail, a.errors = fail, &errorHandler{task: t, runtime: &a.runtime, stopReading: stopReading}
	a.runtime = stage.Runtime{
		Ctx: ctx, Reading: reading, Go: a.startGoroutine, Env: p.env, Stats: p.stats, Errors: a.errors, Sinks: map[*pipelines.Node]*stage.Sink{},
		StateMemory: p.getTaskMemory() / int64(max(len(t.StatefulSteps), 1)), GetBudget: t.getBudget,
	}
	for _, source := range t.Sources {
		a.sourceOutcomes = append(a.sourceOutcomes, outcome.NewNotifier(p.run.work, source, p.reportObserverError))
	}
	return a
}

func (a *taskAttempt) open() error {
	p := a.pipeline
	if err := p.AwaitReady(a.runtime.Reading); err != nil {
		return err
	}
	if err := a.openReader(); err != nil {
		return err
	}
	sinks := a.Sinks
	if p.DeadLetter != nil {
		sinks = slices.Concat([]*pipelines.Node{p.DeadLetter}, sinks)
	}
	for _, node := range sinks {
		sink, err := stage.OpenSink(node, &a.runtime, a.reader, outcome.NewNotifier(p.run.work, node, p.reportObserverError))
		if err != nil {
			return err
		}
		a.sinks, a.runtime.Sinks[node] = append(a.sinks, sink), sink
	}
	a.stages = stage.Start(a.plan, &a.runtime)
	for _, source := range a.sourceStats {
		source.Open.Store(true)
	}
	return nil
}

func (a *taskAttempt) openReader() (err error) {
	env, runtime := a.pipeline.env, &a.runtime
	for _, source := range a.Sources {
		if p := source.Source.Properties(); env.Once && !p.Boundedness.Ends() && !p.Checkpointed && !p.IsQueue {
			return fmt.Errorf("%s: source %s never ends, so --once cannot catch up with it", source.Position, source.ID)
		}
	}
	if a.AcknowledgesJobs() {
		runtime.Tracker = ack.NewTracker()
		runtime.Jobs = runtime.Tracker
		a.reader, err = a.Sources[0].Source.Open(runtime.Reading, env, nil)
		return err
	}
	if runtime.Backend, err = a.backend.Open(runtime.Reading, env); err != nil {
		return err
	}
	a.reader = runtime.Backend
	runtime.Jobs, _ = runtime.Backend.(ack.JobRecorder)
	return nil
}

// submit gives records that were read to the stages. It blocks while they are full.
func (a *taskAttempt) submit(source int, records []record.Record) error {
	a.sourceStats[source].Out.Add(int64(len(records)))
	if len(a.Sources[source].Interceptors) == 0 {
		a.sourceStats[source].Tap.OfferAll(records)
	}
	return a.stages.Submit(source, records)
}

// commit makes what the sinks were given durable, and then calls store to record the
// progress over that many records.
func (a *taskAttempt) commit(recordCount int, store func() error) (err error) {
	start, notify := time.Now(), a.beginNotifications()
	defer func() { notify(err) }()
	for _, sink := range a.sinks {
		if err := sink.Flush(a.runtime.Ctx); err != nil {
			return err
		}
	}
	if err := store(); err != nil {
		return err
	}
	a.abortCount = 0
	for _, source := range a.sourceStats {
		source.Commits.Add(1)
		source.Committing.Add(int64(time.Since(start)))
	}
	p := a.pipeline
	p.readCount.Add(int64(recordCount))
	p.lateCount.Add(a.errors.lateCount.Swap(0))
	p.failedCount.Add(a.errors.deadLetterCount.Swap(0))
	if p.run.completion != nil {
		p.run.completion.startRound()
	}
	return nil
}

// beginNotifications returns the function that reports all outcomes that are pending now.
func (a *taskAttempt) beginNotifications() func(commitErr error) {
	var ends []func(error)
	for _, sink := range a.sinks {
		ends = append(ends, sink.Outcomes.BeginCommit(nil))
	}
	for _, source := range a.sourceOutcomes {
		ends = append(ends, source.BeginCommit(a.errors.getHaltPosition()))
	}
	return func(commitErr error) {
		for _, end := range ends {
			end(commitErr)
		}
	}
}

// close discards what is not committed, because of cause.
func (a *taskAttempt) close(cause error) (err error) {
	a.fail(cause)
	a.goroutines.Wait()
	for _, sink := range a.sinks {
		err = errors.Join(err, sink.Close())
	}
	if a.reader != nil {
		err = errors.Join(err, a.reader.Close())
	}
	a.beginNotifications()(context.Cause(a.runtime.Ctx))
	return err
}

func (a *taskAttempt) startGoroutine(run func() error) {
	a.goroutines.Go(func() {
		if err := run(); err != nil {
			a.fail(err)
		}
	})
}
