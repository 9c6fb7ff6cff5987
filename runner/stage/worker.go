package stage

import (
	"math/bits"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
)

// subSequenceBits is how many bits of a record's SubSequence each stage has for numbering.
const subSequenceBits = 20

// A worker is one goroutine's copy of a fused stage: closures that take a record from the
// first operation to the output batch without a pause.
type worker struct {
	pipelines.Worker
	stage  *fusedStage
	meters *meters

	entries   []pipelines.Emit
	bound     map[*plan.Operation]pipelines.Emit
	operator  pipelines.Operator
	combiners []pipelines.Combiner

	item   *workItem
	output *outputBatch
	// flushedAt is where the last output batch was cut off from the item's further output.
	flushedAt record.Position
}

func newWorker(f *fusedStage, workerCount int) *worker {
	w := &worker{stage: f, meters: newMeters(f.Stats), bound: map[*plan.Operation]pipelines.Emit{}}
	w.Env, w.Scope, w.StateMemory = f.Env, expression.NewScope(), f.StateMemory
	for _, entry := range f.plan.Operations {
		w.entries = append(w.entries, w.bindAll(entry.Next))
	}
	if o := f.plan.Operator; o != nil {
		w.StateMemory /= int64(min(workerCount, f.Backend.CountPartitions(o.Number)))
		next := w.meters.add(o).wrapOutput(func(r *record.Record) { w.enter(0, r) })
		w.operator = o.Node.Stateful().NewOperator(&w.Worker, next, func(r *record.Record, err error) { w.handleError(o, r, err, nil) })
	}
	return w
}

func (w *worker) serve(queue <-chan *workItem) error {
	for {
		item, err := receive(w.stage.Ctx, queue)
		if err != nil {
			return err
		}
		w.item = item
		w.resetOutput()
		w.meters.beginItem()
		if err := w.process(item); err != nil {
			return err
		}
		w.meters.endItem(item)
		if err := w.flushOutput(); err != nil {
			return err
		}
		w.stage.Tracker.RemoveRecords(item.records)
		recycleRecords(item.records)
		close(item.results)
		w.item, w.output = nil, nil
	}
}

func (w *worker) process(item *workItem) error {
	for i := range item.records {
		wasSplit := item.records[i].SubSequence != 0
		w.enter(item.entry, &item.records[i])
		if failure := w.output.failure; failure != nil {
			failure.PartlyDelivered = wasSplit || isSameInput(w.flushedAt, failure.Position)
			w.output.dropInput(failure.Position)
			return nil
		}
	}
	if w.operator != nil {
		if err := w.runOperator(item); err != nil {
			return w.stage.plan.Operator.Node.WrapError(err)
		}
	}
	for _, combiner := range w.combiners {
		if combiner.EndBatch(); item.endsEpoch {
			combiner.EndEpoch()
		}
	}
	return nil
}

func (w *worker) runOperator(item *workItem) error {
	ctx := w.stage.Ctx
	for _, batch := range item.shuffleBatches {
		if err := w.operator.ProcessBatch(ctx, batch); err != nil {
			return err
		}
	}
	if !item.endsEpoch {
		return nil
	}
	if err := w.operator.Flush(ctx); err != nil {
		return err
	}
	progress, err := w.operator.AdvanceWatermark(ctx, w.stage.GetBudget(w.stage.plan.Operator.Number), item.inputEnded)
	w.output.progress = progress
	return err
}

func (w *worker) enter(entry int, r *record.Record) {
	w.LastSubSequence = bits.RotateLeft64(r.SubSequence, subSequenceBits)
	w.entries[entry](r)
}

// handleError carries out the action for a record that failed at o. retry runs o again.
func (w *worker) handleError(o *plan.Operation, r *record.Record, cause error, retry pipelines.Emit) {
	if w.output.failure != nil {
		return
	}
	switch action := w.stage.Errors.HandleRecordError(o, r, cause); {
	case action.DeadLetter != nil:
		w.output.deadLetters = append(w.output.deadLetters, *action.DeadLetter)
		w.addOutputSize(action.DeadLetter.Size(), r.Position)
	case action.Substitute != nil:
		retry(action.Substitute)
	default:
		w.output.failure = action.Halt
	}
}
