package runner

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stage"
)

// defaultJobAttempts keeps a job from waiting for ever on something that only it asks for.
const defaultJobAttempts = 10

// An errorHandler is the one place that decides what becomes of a task attempt's failed records.
type errorHandler struct {
	task        *task
	runtime     *stage.Runtime
	stopReading func()
	// These count the records of the present epoch.
	lateCount, deadLetterCount atomic.Int64

	mu sync.Mutex
	// halt is the failed record before which the last commit stops, and haltStage where it failed.
	halt      *stage.RecordError
	haltStage int
}

func (h *errorHandler) HandleRecordError(at *plan.Operation, r *record.Record, cause error) stage.ErrorAction {
	failure, log := &stage.RecordError{Component: at.Node.ComponentInfo, Position: r.Position, Cause: cause}, h.runtime.Env.Log
	if at.Sink != nil && r.Target != "" {
		h.runtime.Sinks[at.Sink].Outcomes.AddFinal(r, cause)
	}
	late, isLate := errors.AsType[*pipelines.LateError](cause)
	if isLate {
		h.lateCount.Add(int64(late.Records))
		h.runtime.Stats.Get(at.Node).Late.Add(int64(late.Records))
	}
	if class := pipelines.ClassOf(cause); class == pipelines.FatalError || class == pipelines.AbortError {
		return stage.ErrorAction{Halt: failure}
	}
	if !isLate {
		h.runtime.Stats.Get(at.Node).Errors.Add(1)
	}
	switch {
	case at.IsDeadLetter():
		return handleDeadLetterError(log, at, r, failure)
	case h.task.pipeline.DeadLetter != nil:
		h.failJob(at, r, failure)
		h.deadLetterCount.Add(1)
		at.Node.LogWarning(log, "sending a record to dead_letter", failure)
		return stage.ErrorAction{DeadLetter: buildDeadLetter(at.Node, r, cause)}
	case h.failJob(at, r, failure):
		at.Node.LogWarning(log, "a job failed", failure)
		return stage.ErrorAction{}
	case isLate:
		at.Node.LogWarning(log, "dropping a late record; a dead_letter would keep it", failure)
		return stage.ErrorAction{}
	default:
		return stage.ErrorAction{Halt: failure}
	}
}

// isJob reports whether r is a job's own record, and not a result that was made of many.
func (h *errorHandler) isJob(at *plan.Operation, r *record.Record) bool {
	return h.runtime.Jobs != nil && !at.Aggregated && r.SourcePartition.Kind == record.FromQueue && h.task.IsDurable()
}

// failJob reports whether r was a job, which now stands as failed.
func (h *errorHandler) failJob(at *plan.Operation, r *record.Record, failure *stage.RecordError) bool {
	// The job's caller may read this, so it names no file.
	err := fmt.Errorf("%s %s: %w", failure.Component.Role, failure.Component.ID, failure.Cause)
	return h.isJob(at, r) && h.runtime.Jobs.RecordFailure(r.SourcePartition, err, h.task.pipeline.DeadLetter != nil)
}

func (h *errorHandler) HaltsAt(at *plan.Operation, r *record.Record) bool {
	return h.task.pipeline.DeadLetter == nil && !h.isJob(at, r)
}

func (h *errorHandler) GetMaxAttempts(at *plan.Operation, r *record.Record) int {
	switch {
	case at.Node.MaxAttempts > 0:
		return at.Node.MaxAttempts
	case h.isJob(at, r):
		return defaultJobAttempts
	default:
		return math.MaxInt
	}
}

// Halt still commits the work before a failed record if that can be cut off cleanly, so that
// a restart begins with the record itself. Otherwise the whole epoch is aborted: a combiner
// cannot give back the later records that it has taken, and neither can the other paths
// after a fan-out.
func (h *errorHandler) Halt(failure *stage.RecordError, at *plan.Stage) error {
	if failure.PartlyDelivered || at.AfterFanOut || len(h.task.StatefulSteps) > 0 || pipelines.ClassOf(failure) != pipelines.Unclassified {
		return failure
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	// A stage passes on only what comes before its failure, so the one furthest downstream is the earliest.
	if h.halt == nil || at.Index > h.haltStage {
		h.halt, h.haltStage = failure, at.Index
	}
	h.stopReading()
	return nil
}

func (h *errorHandler) getHalt() *stage.RecordError {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.halt
}

// getHaltPosition returns that of the record before which the task stops, or nil.
func (h *errorHandler) getHaltPosition() *record.Position {
	if halt := h.getHalt(); halt != nil {
		return &halt.Position
	}
	return nil
}
