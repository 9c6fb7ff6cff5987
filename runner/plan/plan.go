// Package plan cuts a task's topology into stages. It is a pure function of the
// topology: package stage then starts the goroutines that it describes.
//
// Steps that never wait are fused into one stage. A stage ends at each step that waits,
// at each shuffle and at each sink.
package plan

import (
	"math"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Plan is the stages of one task.
type Plan struct {
	// Stages is in topological order. The first takes what is read, so the records of all
	// sources keep the order of reading.
	Stages []*Stage
	// Operators has the stage that starts with each of the task's stateful steps.
	Operators []*Stage
	// DeadLetter is the stage that takes dead letters, or nil.
	DeadLetter *Stage
}

// A StageKind says how a stage runs.
type StageKind int

// The kinds of stage.
const (
	// Fused stages run a graph of operations on every core.
	Fused StageKind = iota
	// Async stages call a [pipelines.AsyncProcessor].
	Async
	// RateLimit stages wait for a [pipelines.RateLimiter].
	RateLimit
	// Writer stages write encoded records to a sink.
	Writer
)

// A Stage takes batches of records, and passes its results on in the same order.
type Stage struct {
	Kind StageKind
	// Index is the stage's in [Plan.Stages].
	Index int
	// Operations are, in a fused stage, where its inputs enter: one for each source in the
	// first stage, and else one. In any other it is the step or the sink, or the sinks of a group.
	Operations []*Operation
	// Operator is the stateful step whose results enter a fused stage, or nil.
	Operator *Operation
	Outputs  []*Stage

	// AdvancesWatermarks is set when each source partition must stay on one worker.
	AdvancesWatermarks bool
	// AfterFanOut is set when the stage's records may also have taken another path.
	AfterFanOut bool
	// ForDeadLetters is set for the stages of the dead-letter sink.
	ForDeadLetters bool
}

// An OperationKind is what an [Operation] does to a record.
type OperationKind int

// The kinds of operation.
const (
	// Forward does nothing.
	Forward OperationKind = iota
	// Step runs Node's step, which may be an interceptor.
	Step
	// Combine is the half of a stateful step before the shuffle. Number is the step's index.
	Combine
	// Output passes the record to the stage Outputs[Number].
	Output

	// These follow a source, in this order.
	TapSource
	CheckRecord
	BypassTombstone
	AssignEventTime

	// TagInput gives the copy that arrives by input Number a meta.id of its own.
	TagInput
	// RecordResult notes the value as its job's result.
	RecordResult

	// These belong to a sink.
	FilterByWhen
	ResolveTarget
	Encode
	Deliver
	// CopyForSinks makes a copy in each of the branches Copies.
	CopyForSinks
	// SetBranch moves the record to the branch Number.
	SetBranch
)

// An Operation is one thing that is done to a record.
type Operation struct {
	Kind OperationKind
	// Node is the component that errors and metrics name, or nil for the runner's own operations.
	Node *pipelines.Node
	// Sink is set from a sink's condition on.
	Sink   *pipelines.Node
	Number int
	Copies []int32
	// Branches has the records that the operation acts on. The others skip it.
	Branches pipelines.Branches
	// Aggregated is set when the records may be the results of an aggregate.
	Aggregated bool
	// Next has the operations that each get the record afterwards.
	Next []*Operation
}

// IsDeadLetter reports whether the operation's records are dead letters.
func (o *Operation) IsDeadLetter() bool {
	return o.Sink != nil && o.Sink.Role == pipelines.DeadLetterRole
}

// allBranches includes the records that bypass the steps.
var allBranches = pipelines.Branches{First: record.Bypass, Last: math.MaxInt32}
