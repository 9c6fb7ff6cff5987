// Package pipelines has the [Topology] of a pipeline, and the contracts that its sources,
// steps, sinks and backends fulfil. Package config builds one from YAML, and package
// runner runs it.
package pipelines

import (
	"slices"
	"time"

	"github.com/pipectl/pipectl/schema"
)

// A Pipeline is a checked file with its components built, ready to run once.
type Pipeline struct {
	Name string
	// Named is false when Name was taken from the file's name.
	Named    bool
	Position schema.Position
	// Dir is the directory of the pipeline's file.
	Dir string

	Guarantee      Guarantee
	CommitInterval time.Duration
	CommitRecords  int
	StateMemory    int64

	Topology
	// Services are in the order in which they start.
	Services []Service
}

// Waits reports whether anything in task may be slow: an [AsyncProcessor], a
// [RateLimiter], or a sink that is not in the task's transaction.
func (p *Pipeline) Waits(task *Task) bool {
	stepWaits := func(n *Node) bool {
		switch n.Step.(type) {
		case AsyncProcessor, RateLimiter:
			return true
		default:
			return false
		}
	}
	sinkWaits := func(sink *Node) bool {
		return p.explainAtLeastOnce(task, sink) != "" || slices.ContainsFunc(sink.Interceptors, stepWaits)
	}
	return slices.ContainsFunc(task.Steps, stepWaits) || slices.ContainsFunc(task.Sinks, sinkWaits) || p.DeadLetter != nil && sinkWaits(p.DeadLetter)
}
