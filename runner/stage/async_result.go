package stage

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/outcome"
)

// completeCall takes in the results of a call.
func (a *asyncStage) completeCall(call *inflightCall) error {
	defer a.slots.put(call.slot)
	results := call.slot.call.Results
	call.failedForSeveralSinks = call.err != nil && slices.ContainsFunc(call.records, func(p *pendingRecord) bool { return p.member != call.records[0].member })
	switch class := pipelines.ClassOf(call.err); {
	case class == pipelines.FatalError && !call.failedForSeveralSinks || class == pipelines.AbortError || a.Ctx.Err() != nil:
		return call.err
	case call.err == nil && !results[0].Tried:
		return errors.New("the call tried no record")
	case call.err == nil:
		a.resizeCalls(call)
	}

	var delay time.Duration
	for i, p := range call.records {
		result, m := results[i], &a.members[p.member]
		m.calledCount++
		if call.err != nil {
			result = pipelines.Result{Tried: true, Err: call.err}
		}
		switch {
		case !result.Tried:
			a.callSize = min(a.callSize, max(i, 1)) // do not keep sending what is not tried
		case result.Err == nil:
			m.outCount += int64(a.handleSuccess(p, result.Records))
		case a.handleFailure(p, result.Err, call):
			if delay = max(delay, GetRetryDelay(p.failureCount), pipelines.RetryDelayOf(result.Err)); len(m.retried) == 0 {
				m.lastAttempt = p.failureCount
			}
			m.retried = append(m.retried, outcome.Of(&p.record, result.Err))
		}
	}
	a.reportCounts(call, delay)
	if waiting := a.requeue(call); len(waiting) > 0 {
		a.retryAfter(waiting, delay)
	}
	return nil
}

// reportCounts adds the counts of a completed call to the stats. The members share its
// duration by their number of records.
func (a *asyncStage) reportCounts(call *inflightCall, delay time.Duration) {
	for i := range a.members {
		m := &a.members[i]
		m.stats.Busy.Add(int64(call.duration) * m.calledCount / int64(len(call.records)))
		m.stats.Out.Add(m.outCount)
		if len(m.retried) > 0 {
			m.stats.Retries.Add(int64(len(m.retried)))
			failure := &RecordError{Component: m.Node.ComponentInfo, Position: m.retried[0].Position, Cause: m.retried[0].Err}
			m.Node.LogWarning(a.Env.Log, "retrying", failure, "attempt", m.lastAttempt, "delay", delay.Round(time.Millisecond))
			if a.next == nil {
				a.Sinks[m.Sink].Outcomes.Notify(m.retried) // now: the commit may be far off
			}
		}
		m.calledCount, m.outCount, m.retried = 0, 0, nil
	}
}

// handleSuccess copies the outputs out of the slot, and returns how many were made or written.
func (a *asyncStage) handleSuccess(p *pendingRecord, outputs []record.Record) int {
	a.finish(p)
	if a.next == nil {
		a.Sinks[a.members[p.member].Sink].Outcomes.AddFinal(&p.record, nil)
		return 1
	}
	for i := range outputs {
		out := &outputs[i]
		out.Position, out.EventTime, out.Branch, out.Target = p.record.Position, p.record.EventTime, p.record.Branch, p.record.Target
		if len(outputs) > 1 {
			out.SubSequence = bits.RotateLeft64(out.SubSequence, subSequenceBits) + uint64(i) + 1
		}
	}
	if p.replaced = len(outputs) != 1; p.replaced {
		p.outputs = slices.Clone(outputs)
	} else {
		p.record = outputs[0]
	}
	a.members[p.member].stats.Tap.OfferAll(outputs)
	return len(outputs)
}

// handleFailure reports whether the record is to be retried after a backoff.
func (a *asyncStage) handleFailure(p *pendingRecord, err error, call *inflightCall) (retry bool) {
	class, o := pipelines.ClassOf(err), a.members[p.member].Operation
	transient := class == pipelines.TransientError || class == pipelines.OutageError
	switch {
	case call.failedForSeveralSinks, call.err != nil && class != pipelines.OutageError && len(call.records) > 1:
		p.maxCallSize = len(call.records) / 2 // a record fails only once it has failed alone
		if !transient {
			return false
		}
	case class == pipelines.TransientError, class == pipelines.OutageError && o.Node.MaxAttempts > 0:
		p.attemptCount++
	}
	if transient && p.attemptCount < a.Errors.GetMaxAttempts(o, &p.record) {
		p.failureCount++
		p.needsBackoff = true
		return true
	}
	if p.err = err; transient {
		p.err = fmt.Errorf("after %d attempts: %s", p.attemptCount, err.Error()) // no longer transient
	}
	if a.finish(p); a.haltsAt(p) {
		a.cutoff = min(a.cutoff, p.sequence)
	}
	return false
}

func (a *asyncStage) finish(p *pendingRecord) {
	p.finished = true
	if a.Tracker != nil {
		a.unreleased = append(a.unreleased, p)
	}
}

// retryAfter makes queues runnable again after delay, or when a job loop stops.
func (a *asyncStage) retryAfter(queues []*keyQueue, delay time.Duration) {
	recordCount := 0
	for _, queue := range queues {
		recordCount += len(queue.records)
	}
	ctx := a.Ctx
	if a.Tracker != nil {
		ctx = a.Reading
	}
	a.Tracker.AddBackoffCount(recordCount)
	a.Go(func() error {
		_ = Sleep(ctx, delay)
		a.Tracker.AddBackoffCount(-recordCount)
		return send(a.Ctx, a.retryable, queues)
	})
}
