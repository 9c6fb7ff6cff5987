package pipelines

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// A Topology is a pipeline as a directed acyclic graph. It is the only model of the
// structure: the runner, graph, test, state and reset all read it.
type Topology struct {
	Sources []*Node
	// Steps is in topological order. The steps of a switch follow the one that picks a branch.
	Steps []*Node
	Sinks []*Node
	// DeadLetter is nil without dead_letter. It has no inputs, since any node can fail a record.
	DeadLetter *Node
	// MainOutputs are the nodes whose records leave the steps of the main chain.
	MainOutputs []*Node
	// Tasks partition the sources.
	Tasks []*Task
}

// A Role is what a node does in its pipeline.
type Role string

// The roles.
const (
	SourceRole      Role = "source"
	StepRole        Role = "step"
	InterceptorRole Role = "interceptor"
	SinkRole        Role = "sink"
	DeadLetterRole  Role = "dead_letter"
)

// ComponentInfo names a component in errors, logs and metrics.
type ComponentInfo struct {
	// Role and ID together are unique in a pipeline.
	Role     Role
	ID       string
	Position schema.Position
	// Kind is the component's name in the catalog, and Written its configuration.
	Kind    string
	Written *schema.Node
}

// A Node is a source, a step, a sink or an interceptor.
type Node struct {
	ComponentInfo
	// Stream is the name under which the node is written, or "" for the main chain.
	Stream string
	// Inputs and Outputs are the edges. Each output gets every record.
	Inputs, Outputs []*Node
	// Type describes the records that leave the node.
	Type StreamType

	// One of these is set. Processor is for a sink that waits for each record.
	Source    Source
	Step      Step
	Sink      Sink
	Processor AsyncProcessor

	// Interceptors follow a source, or precede a sink. They have no edges.
	Interceptors []*Node
	// Branches is for a step, which acts on the records in them and passes on the others.
	Branches Branches
	// MaxAttempts limits those of an [AsyncProcessor], unless it is zero.
	MaxAttempts int
	// When is nil for a sink that takes every record.
	When *expression.Expr
	// EventTime is a source's event_time, or nil.
	EventTime *expression.Expr
	// Watermark is nil for a source that feeds no step that goes by event time.
	Watermark *WatermarkStrategy
}

// A StreamType is what is known of a stream's records before any is read.
type StreamType struct {
	Boundedness Boundedness
	Changes     ChangeMode
	// Aggregated is set when records may be results of many, and so no longer a source's own.
	Aggregated bool
}

// A ChangeMode says how a record relates to earlier ones of its key.
type ChangeMode int

// The change modes.
const (
	// Append records stand alone.
	Append ChangeMode = iota
	// Upsert records replace the earlier ones of their key.
	Upsert
)

// TypeOfUnion returns the type of the records of all inputs together.
func TypeOfUnion(inputs []*Node) StreamType {
	if len(inputs) == 0 {
		return StreamType{Boundedness: Bounded} // the source has an error, so imply nothing that depends on it
	}
	union := inputs[0].Type
	for _, input := range inputs[1:] {
		union.Boundedness, union.Changes = min(union.Boundedness, input.Type.Boundedness), max(union.Changes, input.Type.Changes)
		union.Aggregated = union.Aggregated || input.Type.Aggregated
	}
	return union
}

// Connect adds an edge from each of inputs to n, which has none yet.
func (n *Node) Connect(inputs []*Node) {
	n.Inputs = slices.Clone(inputs)
	for _, input := range inputs {
		input.Outputs = append(input.Outputs, n)
	}
}

// Stateful returns the node's step if it holds state, and else nil.
func (n *Node) Stateful() StatefulStep {
	step, _ := n.Step.(StatefulStep)
	return step
}

// IsStateful reports whether the node is a step that holds state.
func (n *Node) IsStateful() bool { return n.Stateful() != nil }

// IsSource reports whether the node is a source.
func (n *Node) IsSource() bool { return n.Role == SourceRole }

// FindFeeders returns the sources and stateful steps whose records reach n with no shuffle between.
func (n *Node) FindFeeders() []*Node {
	return FindUpstream(n.Inputs, func(n *Node) bool { return n.IsSource() || n.IsStateful() })
}

// FindUpstream returns the nearest nodes that match, on every path that leads to one of
// nodes, which are themselves included. Each is returned once.
func FindUpstream(nodes []*Node, matches func(*Node) bool) []*Node {
	return search(nodes, matches, func(n *Node) []*Node { return n.Inputs })
}

// FindDownstream is [FindUpstream] in the direction of the records.
func FindDownstream(nodes []*Node, matches func(*Node) bool) []*Node {
	return search(nodes, matches, func(n *Node) []*Node { return n.Outputs })
}

func search(start []*Node, matches func(*Node) bool, getNeighbors func(*Node) []*Node) (found []*Node) {
	visited := map[*Node]bool{}
	var visit func(nodes []*Node)
	visit = func(nodes []*Node) {
		for _, n := range nodes {
			if visited[n] {
				continue
			}
			if visited[n] = true; matches(n) {
				found = append(found, n)
			} else {
				visit(getNeighbors(n))
			}
		}
	}
	visit(start)
	return found
}

// Nodes returns the sources, steps, sinks and dead-letter sink, in topological order.
func (t *Topology) Nodes() []*Node {
	nodes := slices.Concat(t.Sources, t.Steps, t.Sinks)
	if t.DeadLetter != nil {
		nodes = append(nodes, t.DeadLetter)
	}
	return nodes
}

// StepsAndInterceptors returns every node that has a Step.
func (t *Topology) StepsAndInterceptors() (nodes []*Node) {
	for _, n := range t.Nodes() {
		if nodes = append(nodes, n.Interceptors...); n.Step != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// StatefulSteps returns the steps that hold state, in topological order.
func (t *Topology) StatefulSteps() []*Node { return selectNodes(t.Steps, (*Node).IsStateful) }

func selectNodes(nodes []*Node, matches func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool { return !matches(n) })
}

// WrapError names the component in err. It returns nil for nil.
func (c *ComponentInfo) WrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s %s: %w", c.Position, c.Role, c.ID, err)
}

// LogWarning logs something that may happen to every record. The log handler samples
// the repeats of each component.
func (c *ComponentInfo) LogWarning(log *slog.Logger, message string, cause error, attrs ...any) {
	log.Warn(message, append([]any{string(c.Role), c.ID, "cause", cause}, attrs...)...)
}
