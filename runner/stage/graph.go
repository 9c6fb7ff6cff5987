// Package stage runs the stages of a [plan.Plan] as goroutines with short queues between
// them, so a slow sink exerts backpressure on the source.
//
//	Submit -> fused stage -> async stage -> fused stage -> shuffle -> fused stage -> sink
//	             |               |              |                         |
//	             +---------------+--------------+-------------------------+--> dead letters
//
// Stages know nothing of epochs or commits: they see an [ErrorHandler] and an [ack.Tracker].
package stage

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/ack"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stats"
)

// A Runtime is what the stages of one task attempt share.
type Runtime struct {
	// Ctx ends with the attempt. Reading ends with it, or earlier when no more is to be read.
	Ctx, Reading context.Context
	// Go starts a goroutine that ends with Ctx, and whose error ends the attempt.
	Go     func(func() error)
	Env    *pipelines.Env
	Stats  *stats.Pipeline
	Errors ErrorHandler
	Sinks  map[*pipelines.Node]*Sink

	// Tracker is nil unless each job is acknowledged by itself.
	Tracker *ack.Tracker
	// Jobs is nil unless a source is a queue.
	Jobs ack.JobRecorder

	// These are for a task with stateful steps.
	Backend pipelines.BackendSession
	// StateMemory is [pipelines.Worker.StateMemory] for all workers of one step together.
	StateMemory int64
	// GetBudget returns the most results that a partition of a step may emit in this epoch.
	GetBudget func(step int) int
}

// A stage takes batches. Unless jobs are acknowledged one by one, it passes records on
// in the order in which it got them.
type stage interface {
	// submit takes over records. It blocks while the stage is full.
	submit(records []record.Record) error
	// drain returns when the stage has passed on all that it was given and all that it held
	// back. The stages before it are drained already.
	drain(inputEnded bool) error
}

// A Graph is the running stages of a plan.
type Graph struct {
	*Runtime
	plan   *plan.Plan
	stages []stage
	// Depth is the number of batches that the stages hold, and Concurrency the number of
	// calls that they make at once.
	Depth, Concurrency int
	// Sent counts the shuffle batches that went to a distributed backend, and Processed
	// those that went to operators. The caller resets them.
	Sent, Processed atomic.Int64
}

// Start starts the stages.
func Start(p *plan.Plan, runtime *Runtime) *Graph {
	g := &Graph{Runtime: runtime, plan: p, stages: make([]stage, len(p.Stages)), Depth: 1}
	for i, s := range slices.Backward(p.Stages) {
		switch s.Kind {
		case plan.Fused:
			g.stages[i] = startFused(g, s)
		case plan.Async:
			g.stages[i] = startAsync(g, s)
		case plan.RateLimit:
			g.stages[i] = startRateLimit(g, s)
		case plan.Writer:
			g.stages[i] = writerStage{g.Sinks[s.Operations[0].Sink], runtime}
		}
	}
	return g
}

// Submit takes over records that were read from a source. It blocks while the stages are full.
func (g *Graph) Submit(source int, records []record.Record) error {
	if head, ok := g.stages[0].(*fusedStage); ok {
		return head.submitTo(source, records)
	}
	return g.stages[0].submit(records)
}

// SendToShuffle takes batches toward the operators of their partitions.
func (g *Graph) SendToShuffle(batches []pipelines.ShuffleBatch) error {
	if len(batches) == 0 {
		return nil
	}
	local, err := g.Backend.Send(g.Ctx, batches)
	if err != nil {
		return err
	}
	g.Sent.Add(int64(len(batches) - len(local)))
	return g.SubmitToOperators(local)
}

// SubmitToOperators gives batches that have arrived to the workers that own their partitions.
func (g *Graph) SubmitToOperators(batches []pipelines.ShuffleBatch) error {
	g.Processed.Add(int64(len(batches)))
	for len(batches) > 0 {
		first, count := batches[0], 1
		for count < len(batches) && batches[count].Step == first.Step && batches[count].Partition == first.Partition {
			count++
		}
		if err := g.getOperatorStage(first.Step).assign(int(first.Partition), &workItem{shuffleBatches: batches[:count]}); err != nil {
			return err
		}
		batches = batches[count:]
	}
	return nil
}

// Drain ends an epoch, stage by stage in topological order. It calls beforeOperator when
// the combiners of a stateful step are drained, and its operators not yet.
func (g *Graph) Drain(inputEnded bool, beforeOperator func(step int) error) error {
	for i, s := range g.plan.Stages {
		if s.Operator != nil {
			g.getOperatorStage(s.Operator.Number).progress = nil
			if err := beforeOperator(s.Operator.Number); err != nil {
				return err
			}
		}
		if err := g.stages[i].drain(inputEnded); err != nil {
			return err
		}
	}
	return nil
}

// GetProgress returns what the operators of a step reported when they were last drained.
func (g *Graph) GetProgress(step int) []pipelines.Progress { return g.getOperatorStage(step).progress }

func (g *Graph) getOperatorStage(step int) *fusedStage {
	return g.stages[g.plan.Operators[step].Index].(*fusedStage)
}

// sendDeadLetters may be called by any stage.
func (g *Graph) sendDeadLetters(deadLetters []record.Record) error {
	if len(deadLetters) == 0 {
		return nil
	}
	return g.stages[g.plan.DeadLetter.Index].submit(deadLetters)
}

// getNext returns the stage after one that has at most one output, or nil.
func (g *Graph) getNext(s *plan.Stage) stage {
	if len(s.Outputs) == 0 {
		return nil
	}
	return g.stages[s.Outputs[0].Index]
}
