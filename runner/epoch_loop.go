package runner

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/stage"
	"github.com/pipectl/pipectl/runner/watermark"
)

// shuffleLinger lets the shuffle batches of one commit arrive from all partitions.
const shuffleLinger = 10 * time.Millisecond

// An epochLoop drives a task attempt:
//
//	read -> drain the stages in order, broadcasting watermarks -> flush the sinks -> commit
type epochLoop struct {
	*taskAttempt
	session    pipelines.BackendSession
	watermarks *watermark.Broadcaster
	// pollInterval is how long an epoch may wait for its first record, or 0 for ever.
	pollInterval time.Duration
	// committedEarly is set when the last epoch ended early with records in it.
	committedEarly bool
	// budgetExhausted is set when the last epoch left results that were due.
	budgetExhausted bool
}

// An epoch is the work between two commits.
type epoch struct {
	// start is zero until something was read.
	start       time.Time
	recordCount int
	// shuffledAt is when the first batches arrived from the shuffle.
	shuffledAt time.Time
	hasBacklog bool
	// inputEnded is set when all sources have ended.
	inputEnded bool
}

func newEpochLoop(a *taskAttempt) *epochLoop {
	l := &epochLoop{taskAttempt: a, session: a.runtime.Backend}
	l.watermarks = watermark.NewBroadcaster(a.Task, l.session, a.pipeline.stats, a.pipeline.env.Once)
	if l.pollInterval = l.watermarks.GetPollInterval(); a.pipeline.env.Once {
		l.pollInterval = completionPollInterval
	}
	return l
}

func (l *epochLoop) run() error {
	ctx, completion := l.runtime.Ctx, l.pipeline.run.completion
	for {
		var e epoch
		err := l.readEpoch(&e)
		if err == nil && (!e.start.IsZero() || e.inputEnded || l.watermarks.Poll(ctx)) {
			err = l.endEpoch(&e)
		}
		if err != nil {
			l.fail(err) // an error that ended the attempt earlier remains the cause
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case l.errors.getHalt() != nil:
			return l.errors.getHalt()
		case e.inputEnded:
			if l.pipeline.endedTaskCount.Add(1); completion != nil {
				completion.leave()
			}
			return nil
		case l.runtime.Reading.Err() != nil:
			return l.checkInterruption()
		case completion != nil && !e.hasBacklog:
			if err := completion.check(l.task, func() (bool, error) { return l.session.CaughtUp(ctx) }); err != nil {
				return err
			}
		}
	}
}

// readEpoch feeds the stages until a commit is due.
func (l *epochLoop) readEpoch(e *epoch) error {
	for continues, commitNow := false, false; continues || l.runtime.Reading.Err() == nil; {
		batch := pipelines.Batch{
			Records:           stage.NewRecords(),
			Limit:             min(l.sizer.batchRecords, l.getEpochRecordLimit()-e.recordCount),
			ShuffleBatchLimit: min(maxShuffleBatchesPerRead, l.sizer.epochShuffleBatches-int(l.stages.Processed.Load())),
		}
		err := l.read(e, &batch)
		if e.inputEnded = err == io.EOF; err != nil && !e.inputEnded { //nolint:errorlint // a wrapped EOF is a closed connection
			return err
		}
		if !batch.Empty() || batch.SourceEnded {
			if err := l.submitBatch(e, &batch); err != nil {
				return err
			}
		}
		continues, commitNow = batch.Continues, commitNow || batch.CommitNow
		if !continues && (e.inputEnded || commitNow || l.isCommitDue(e)) {
			break
		}
	}
	return nil
}

// read waits for a batch, but not past the time at which the epoch is due.
func (l *epochLoop) read(e *epoch, batch *pipelines.Batch) error {
	var deadline time.Time
	switch {
	case !e.start.IsZero():
		deadline = l.getDeadline(e)
	case l.pollInterval > 0:
		deadline = time.Now().Add(l.pollInterval)
	default:
		return l.session.Read(l.runtime.Reading, batch)
	}
	ctx, cancel := context.WithDeadline(l.runtime.Reading, deadline)
	defer cancel()
	return l.session.Read(ctx, batch)
}

// submitBatch blocks while the stages are full.
func (l *epochLoop) submitBatch(e *epoch, batch *pipelines.Batch) error {
	now := time.Now()
	if e.start.IsZero() {
		e.start = now
	}
	if len(batch.ShuffleBatches) > 0 && e.shuffledAt.IsZero() {
		e.shuffledAt = now
	}
	if e.recordCount, e.hasBacklog = e.recordCount+len(batch.Records), batch.Backlog; batch.SourceEnded {
		l.watermarks.MarkEnded(batch.Source)
	}
	if err := l.stages.SubmitToOperators(batch.ShuffleBatches); err != nil {
		return err
	}
	l.sourceOutcomes[batch.Source].AddRead(batch.Records)
	isFull := batch.Full() && len(batch.ShuffleBatches) == 0
	if err := l.submit(batch.Source, batch.Records); err != nil {
		return err
	}
	if isFull {
		l.sizer.observeSubmit(time.Since(now), l.stages.Depth)
	}
	return nil
}

func (l *epochLoop) endEpoch(e *epoch) error {
	start := time.Now()
	// Unbounded sources return io.EOF only in tests, where their windows stay open.
	inputEnded := e.inputEnded && pipelines.TypeOfUnion(l.Sources).Boundedness.Ends()
	if err := l.stages.Drain(inputEnded, func(step int) error { return l.broadcastWatermark(step, inputEnded) }); err != nil {
		return err
	}
	l.watermarks.EndEpoch()
	l.sizer.observeDrain(time.Since(start), e.recordCount, int(l.stages.Processed.Swap(0)))
	return l.commit(e.recordCount, func() error {
		// Only with the sinks flushed is it known what the fired windows have cost.
		if err := l.resumeUnfinished(time.Since(start)); err != nil {
			return err
		}
		l.stages.Sent.Store(0)
		l.committedEarly = l.mayCommitEarly(e) && e.recordCount > 0
		return l.session.Commit(l.runtime.Ctx, l.errors.getHaltPosition())
	})
}

// broadcastWatermark sends a WatermarkUpdate to every shuffle partition of step.
func (l *epochLoop) broadcastWatermark(step int, inputEnded bool) error {
	update, err := l.watermarks.BuildUpdate(l.runtime.Ctx, step, inputEnded, l.stages.GetProgress)
	if update == nil || err != nil {
		return err
	}
	data := l.StatefulSteps[step].Stateful().Spec().EventTime.EncodeUpdate(*update)
	batches := make([]pipelines.ShuffleBatch, l.session.CountPartitions(step))
	for i := range batches {
		batches[i] = pipelines.ShuffleBatch{Step: step, Partition: int32(i), Data: data}
	}
	return l.stages.SendToShuffle(batches)
}

// resumeUnfinished has each partition that ran out of budget go on in a later epoch. It
// sends an empty update through the shuffle, which reaches whoever owns the partition by then.
func (l *epochLoop) resumeUnfinished(elapsed time.Duration) error {
	var batches []pipelines.ShuffleBatch
	for step, node := range l.StatefulSteps {
		maxEmitted := 0
		for _, p := range l.stages.GetProgress(step) {
			if maxEmitted = max(maxEmitted, p.EmittedCount); p.Unfinished {
				data := node.Stateful().Spec().EventTime.EncodeUpdate(pipelines.WatermarkUpdate{})
				batches = append(batches, pipelines.ShuffleBatch{Step: step, Partition: p.Partition, Data: data})
			}
		}
		l.sizer.observeEmitted(step, elapsed, maxEmitted)
	}
	l.budgetExhausted = len(batches) > 0
	return l.stages.SendToShuffle(batches)
}

// getBudget returns the most results that one partition of step may emit for expired timers
// in this epoch. There is no limit unless an epoch has a timeout.
func (t *task) getBudget(step int) int {
	if !t.backend.Properties().Distributed {
		return math.MaxInt
	}
	return t.sizer.budgets[step]
}

func (l *epochLoop) isCommitDue(e *epoch) bool {
	if e.start.IsZero() {
		return l.pollInterval > 0
	}
	return e.recordCount >= l.getEpochRecordLimit() ||
		int(l.stages.Processed.Load()) >= l.sizer.epochShuffleBatches ||
		l.stages.Sent.Load() >= maxEventTimeShuffleBatches && l.watermarks.GetPollInterval() > 0 ||
		!time.Now().Before(l.getDeadline(e))
}

func (l *epochLoop) getEpochRecordLimit() int {
	if limit := l.pipeline.CommitRecords; limit > 0 {
		return min(limit, l.sizer.epochRecords)
	}
	return l.sizer.epochRecords
}

func (l *epochLoop) getDeadline(e *epoch) time.Time {
	interval := l.pipeline.CommitInterval
	if interval == 0 {
		if interval = defaultInterval; e.hasBacklog {
			interval = backlogInterval
		}
	}
	deadline := e.start.Add(interval)
	if early := e.shuffledAt.Add(shuffleLinger); l.mayCommitEarly(e) && early.Before(deadline) {
		return early
	}
	return deadline
}

// mayCommitEarly reports whether the epoch ends soon after its first shuffle batches: they
// have waited out one interval already. An early commit of records sends new batches, so two
// in a row would start a loop of commits. That loop is intended while due results pile up:
// emitting them then gets most of the time, and reading little.
func (l *epochLoop) mayCommitEarly(e *epoch) bool {
	return !e.shuffledAt.IsZero() && (l.budgetExhausted || !e.hasBacklog && !l.committedEarly)
}
