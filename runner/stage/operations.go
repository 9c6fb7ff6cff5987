package stage

import (
	"math/bits"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/watermark"
)

// bindAll returns the closure that gives each of operations a copy of the record.
func (w *worker) bindAll(operations []*plan.Operation) pipelines.Emit {
	emits := make([]pipelines.Emit, len(operations))
	for i, o := range operations {
		if w.bound[o] == nil {
			w.bound[o] = w.bindOperation(o)
		}
		emits[i] = w.bound[o]
	}
	if len(emits) == 1 {
		return emits[0]
	}
	var copied record.Record
	return func(r *record.Record) {
		for _, emit := range emits {
			copied = *r
			emit(&copied)
		}
	}
}

// bindOperation returns the closure that runs o on the records of its branches, and handles its errors.
func (w *worker) bindOperation(o *plan.Operation) (emit pipelines.Emit) {
	if o.Kind == plan.Output {
		return func(r *record.Record) { w.addOutput(o.Number, r) }
	}
	next, m, branches := w.bindAll(o.Next), w.meters.add(o), o.Branches
	apply := m.wrapInput(w.bindApply(o, m.wrapOutput(next)))
	return func(r *record.Record) {
		if !branches.Contains(r.Branch) {
			next(r)
		} else if err := apply(r); err != nil {
			w.handleError(o, r, err, emit)
		}
	}
}

func (w *worker) bindApply(o *plan.Operation, next pipelines.Emit) pipelines.Apply {
	switch o.Kind {
	case plan.Step:
		return o.Node.Step.(pipelines.Transform).Bind(&w.Worker, next)
	case plan.Combine:
		return w.bindCombiner(o)
	case plan.TapSource:
		return visitThen(w.stage.Stats.Get(o.Node).Tap.Offer, next)
	case plan.CheckRecord:
		return applyThen(o.Node.Source.(pipelines.CheckedSource).Check, next)
	case plan.BypassTombstone:
		return visitThen(bypassIfTombstone, next)
	case plan.AssignEventTime:
		return applyThen(watermark.BindAssigner(o.Node, w.Scope), next)
	case plan.TagInput:
		return w.bindInputTag(o.Number, next)
	case plan.RecordResult:
		return visitThen(w.stage.Jobs.RecordResult, next)
	case plan.FilterByWhen:
		return w.stage.Sinks[o.Sink].bindWhen(&w.Worker, next)
	case plan.ResolveTarget:
		return applyThen(w.stage.Sinks[o.Sink].bindTarget(w.stage.Ctx, &w.Worker), next)
	case plan.Encode:
		return applyThen(w.stage.Sinks[o.Sink].writer.Encoder(w.stage.Ctx, &w.Worker), next)
	case plan.CopyForSinks:
		return bindCopier(o.Copies, next)
	case plan.SetBranch:
		return visitThen(func(r *record.Record) { r.Branch = int32(o.Number) }, next)
	default:
		panic("the plan has an operation that belongs to no fused stage")
	}
}

// applyThen changes a record in place, and passes it on unless that fails.
func applyThen(apply pipelines.Apply, next pipelines.Emit) pipelines.Apply {
	return func(r *record.Record) error {
		err := apply(r)
		if err == nil {
			next(r)
		}
		return err
	}
}

func visitThen(visit, next pipelines.Emit) pipelines.Apply {
	return func(r *record.Record) error {
		visit(r)
		next(r)
		return nil
	}
}

func bypassIfTombstone(r *record.Record) {
	if r.Value.IsNil() {
		r.Branch = record.Bypass
	}
}

func (w *worker) bindCombiner(o *plan.Operation) pipelines.Apply {
	combiner := o.Node.Stateful().NewCombiner(&w.Worker, w.stage.Backend.CountPartitions(o.Number), func(partition int32, data []byte) {
		w.output.shuffleBatches = append(w.output.shuffleBatches, pipelines.ShuffleBatch{Step: o.Number, Partition: partition, Data: data})
		w.addOutputSize(len(data), record.Position{})
	})
	w.combiners = append(w.combiners, combiner)
	return combiner.Add
}

// bindInputTag also has the records that are made from a tagged one numbered after it.
func (w *worker) bindInputTag(input int, next pipelines.Emit) pipelines.Apply {
	return func(r *record.Record) error {
		outer := w.LastSubSequence
		r.SubSequence = bits.RotateLeft64(r.SubSequence, subSequenceBits) + uint64(input) + 1
		w.LastSubSequence = bits.RotateLeft64(r.SubSequence, subSequenceBits)
		next(r)
		w.LastSubSequence = outer
		return nil
	}
}

func bindCopier(branches []int32, next pipelines.Emit) pipelines.Apply {
	var copied record.Record
	return func(r *record.Record) error {
		for _, branch := range branches {
			copied = *r
			copied.Branch = branch
			next(&copied)
		}
		return nil
	}
}
