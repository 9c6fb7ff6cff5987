package stage

import (
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stats"
)

// targetCallDuration is how long a call should take at most.
const targetCallDuration = 500 * time.Millisecond

// A pendingRecord is one record in an async stage.
type pendingRecord struct {
	record record.Record
	// sequence counts the stage's records in order.
	sequence int64
	// member is the index of its operation in the stage.
	member int
	// A finished record has failed, or is replaced by outputs, or else goes on as it is.
	finished, replaced bool
	outputs            []record.Record
	err                error
	// failureCount counts all transient errors, and attemptCount those that use up attempts.
	failureCount, attemptCount int
	// needsBackoff is set while its call completes, if it must wait before the next.
	needsBackoff bool
	// maxCallSize bounds the records of its next call, unless it is zero.
	maxCallSize int
}

// A member is the step or the sink of an async stage, or one sink of its group.
type member struct {
	*plan.Operation
	stats *stats.Node
	// These spare stats an atomic addition for each record.
	inCount, calledCount, outCount int64
	retried                        []pipelines.Outcome
	// lastAttempt is that of the first of retried.
	lastAttempt int
}

// An asyncStage runs a step or a sink that waits. One goroutine owns all of it, and
// starts another for each call. Results go on in the order in which the records came or,
// when jobs are acknowledged one by one, as they finish.
type asyncStage struct {
	*Graph
	plan    *plan.Stage
	members []member
	// next is nil for a sink.
	next stage
	scheduler
	slots slotPool

	input     chan *workItem
	completed chan *inflightCall
	// retryable receives the queues whose backoff has elapsed.
	retryable chan []*keyQueue

	// unreleased holds all records that have not gone on or, for jobs, the finished ones.
	unreleased   []*pendingRecord
	nextSequence int64
	// free has released records, cleared for reuse.
	free []*pendingRecord
	// drained is closed when unreleased is empty, unless it is nil.
	drained chan struct{}
	halted  bool
}

func startAsync(g *Graph, s *plan.Stage) stage {
	processor := getProcessor(s.Operations)
	limits := processor.Limits()
	a := &asyncStage{
		Graph: g, plan: s, next: g.getNext(s),
		scheduler: newScheduler(limits, limits.Concurrency == 1 && g.Tracker == nil || len(s.Operations) > 1),
		slots:     slotPool{processor: processor, env: g.Env, capacity: limits.Concurrency},
		input:     make(chan *workItem, 1), completed: make(chan *inflightCall), retryable: make(chan []*keyQueue),
	}
	for _, o := range s.Operations {
		a.members = append(a.members, member{Operation: o, stats: g.Stats.Get(o.Node)})
	}
	g.Concurrency += limits.Concurrency
	g.Depth += 4 // the input, a call, and two that wait for it
	g.Go(a.serve)
	return a
}

func getProcessor(operations []*plan.Operation) pipelines.AsyncProcessor {
	if step, ok := operations[0].Node.Step.(pipelines.AsyncProcessor); ok {
		return step
	}
	var sinks []pipelines.AsyncProcessor
	for _, o := range operations {
		sinks = append(sinks, o.Node.Processor)
	}
	if len(sinks) == 1 {
		return sinks[0]
	}
	return sinks[0].(pipelines.GroupedSink).NewGroupProcessor(sinks)
}

func (a *asyncStage) submit(records []record.Record) error {
	if len(records) == 0 {
		return nil
	}
	return send(a.Ctx, a.input, &workItem{records: records})
}

func (a *asyncStage) drain(bool) error { return awaitMarker(a.Ctx, a.input) }

func (a *asyncStage) serve() error {
	var stopping <-chan struct{}
	if a.Tracker != nil {
		stopping = a.Reading.Done()
	}
	for {
		input := a.input
		if a.Tracker == nil && !a.halted && (len(a.unreleased) >= a.getWindowSize() || a.isBacklogged(a.slots.countBusy())) {
			input = nil
		}
		select {
		case item := <-input:
			a.accept(item)
		case call := <-a.completed:
			if err := a.completeCall(call); err != nil {
				return a.members[call.records[0].member].Node.WrapError(err)
			}
		case queues := <-a.retryable:
			a.runnable = append(a.runnable, queues...)
		case <-stopping:
			stopping = nil
		case <-a.Ctx.Done():
			return nil
		}
		if a.Tracker != nil && a.Reading.Err() != nil {
			a.nackRunnable(func(p *pendingRecord, force bool) bool { return a.Tracker.Nack(&p.record, force) })
		}
		a.startCalls()
		if err := a.releaseFinished(); err != nil {
			return err
		}
	}
}

func (a *asyncStage) accept(item *workItem) {
	if item.forwarded != nil {
		a.drained = item.forwarded
	}
	if a.halted {
		return
	}
	for i := range item.records {
		p := a.newPendingRecord()
		p.record, p.sequence = item.records[i], a.nextSequence
		a.nextSequence++
		if a.Tracker == nil {
			a.unreleased = append(a.unreleased, p)
		}
		index := slices.IndexFunc(a.plan.Operations, func(o *plan.Operation) bool { return o.Branches.Contains(p.record.Branch) })
		if index < 0 {
			a.finish(p)
			continue
		}
		p.member = index
		a.members[index].inCount++
		a.enqueue(p)
		if a.next == nil {
			a.members[index].stats.Tap.Offer(&p.record)
		}
	}
	for i := range a.members {
		a.members[i].stats.In.Add(a.members[i].inCount)
		a.members[i].inCount = 0
	}
	recycleRecords(item.records)
}

func (a *asyncStage) newPendingRecord() (p *pendingRecord) {
	if len(a.free) == 0 {
		return new(pendingRecord)
	}
	p, a.free = a.free[len(a.free)-1], a.free[:len(a.free)-1]
	return p
}

// startCalls starts calls while there are slots and records for them.
func (a *asyncStage) startCalls() {
	for a.slots.countFree() > 0 {
		call := a.buildCall(a.slots.countFree())
		if call == nil {
			return
		}
		call.slot = a.slots.take()
		call.slot.load(call.records, a.haltsAt(call.records[0]))
		a.Tracker.MarkCalled(call.slot.call.Records)
		a.Go(func() error {
			start := time.Now()
			call.err = call.slot.invoke(a.Ctx, &call.slot.call)
			call.duration = time.Since(start)
			return send(a.Ctx, a.completed, call)
		})
	}
}

func (a *asyncStage) haltsAt(p *pendingRecord) bool {
	return a.Errors.HaltsAt(a.members[p.member].Operation, &p.record)
}

// releaseFinished passes on the finished records at the head of unreleased.
func (a *asyncStage) releaseFinished() error {
	var inputs, outputs, deadLetters []record.Record
	for len(a.unreleased) > 0 && a.unreleased[0].finished {
		p := a.unreleased[0]
		a.unreleased[0], a.unreleased = nil, a.unreleased[1:]
		if outputs == nil && a.next != nil {
			outputs = NewRecords()
		}
		if a.Tracker != nil {
			inputs = append(inputs, p.record)
		}
		var action ErrorAction
		if p.err != nil {
			action = a.Errors.HandleRecordError(a.members[p.member].Operation, &p.record, p.err)
		}
		switch {
		case p.err == nil && p.replaced:
			outputs = append(outputs, p.outputs...)
		case p.err == nil && a.next != nil:
			outputs = append(outputs, p.record)
		case action.DeadLetter != nil:
			deadLetters = append(deadLetters, *action.DeadLetter)
		case action.Substitute != nil:
			outputs = append(outputs, *action.Substitute)
		case action.Halt != nil:
			action.Halt.PartlyDelivered = p.record.SubSequence != 0
			if err := a.Errors.Halt(action.Halt, a.plan); err != nil {
				return err
			}
			a.halted, a.unreleased = true, nil
		}
		*p, a.free = pendingRecord{}, append(a.free, p)
	}
	a.Tracker.AddRecords(outputs)
	a.Tracker.AddRecords(deadLetters)
	a.Tracker.RemoveRecords(inputs)
	if err := a.sendDeadLetters(deadLetters); err != nil {
		return err
	}
	if len(outputs) > 0 {
		if err := a.next.submit(outputs); err != nil {
			return err
		}
	}
	if a.drained != nil && len(a.unreleased) == 0 {
		close(a.drained)
		a.drained = nil
	}
	return nil
}
