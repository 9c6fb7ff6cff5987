package runner

import (
	"context"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/stage"
)

// maxOpenJobs are enough to fill the batches of a fast sink, and minOpenJobs to get past a slow key.
const (
	maxOpenJobs = 1024
	minOpenJobs = 64
)

// A jobLoop drives the attempt of a task that has one queue and no state. It has no
// epochs: it settles jobs as they finish, while another goroutine reads more.
type jobLoop struct {
	*taskAttempt
	queue pipelines.Queue
}

// run waits, when the task stops, only for the jobs that are under way.
func (l *jobLoop) run() error {
	ctx, tracker, completion := l.runtime.Ctx, l.runtime.Tracker, l.pipeline.run.completion
	reading := make(chan struct{})
	l.startGoroutine(func() error {
		defer close(reading)
		return l.readJobs()
	})
	var poll <-chan time.Time
	if completion != nil {
		poll = time.Tick(completionPollInterval)
	}
	for {
		select {
		case <-tracker.Finished:
		case <-poll:
		case <-reading:
			reading = nil
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		finished, openCount := tracker.TakeFinished()
		if err := l.settle(finished); err != nil {
			return err
		}
		if openCount == 0 && reading == nil {
			return nil
		}
		if openCount == 0 && completion != nil {
			if err := completion.check(l.task, func() (bool, error) { return l.queue.CaughtUp(ctx) }); err != nil {
				return err
			}
		}
	}
}

func (l *jobLoop) readJobs() error {
	reading, tracker, shared := l.runtime.Reading, l.runtime.Tracker, l.Sources[0].Source.Properties().Shared
	for reading.Err() == nil {
		limit := maxOpenJobs
		if shared {
			// Slow jobs are left to the other instances.
			limit = min(max(tracker.CountRecentlyFinished(), minOpenJobs), maxOpenJobs)
		}
		capacity := tracker.GetCapacity(max(limit, 4*l.stages.Concurrency))
		if capacity <= 0 {
			select {
			case <-tracker.Freed:
			case <-reading.Done():
			}
			continue
		}
		batch := pipelines.Batch{Records: stage.NewRecords(), Limit: capacity}
		if err := l.queue.Read(reading, &batch); err != nil {
			l.fail(err) // before run can take this for a clean stop
			return err
		}
		tracker.AddRecords(batch.Records)
		if err := l.submit(0, batch.Records); err != nil {
			return err
		}
	}
	return nil
}

func (l *jobLoop) settle(jobs []pipelines.Settlement) error {
	if len(jobs) == 0 {
		return nil
	}
	l.sourceOutcomes[0].AddSettled(l.Sources[0].ID, jobs)
	return l.commit(len(jobs), func() error { return l.queue.Settle(l.runtime.Ctx, jobs) })
}
