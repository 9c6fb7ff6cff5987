package plan

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
)

// A builder follows the records from the sources to the sinks.
type builder struct {
	task *pipelines.Task
	// tapsSources is set when someone may look at the records of sources.
	tapsSources bool
	sinkGroups  [][]*pipelines.Node
	// operations has where each node begins in each stage. Paths that meet share it.
	operations map[nodeInStage]*Operation
	// stages has the one that each waiting step, stateful step and sink begins.
	stages map[*pipelines.Node]*Stage
}

type nodeInStage struct {
	node  *pipelines.Node
	stage *Stage
}

// A continuation adds what follows some operations to the stage in which they end.
type continuation func(*Stage) []*Operation

// New returns the plan of one of p's tasks. The pipeline's services must have started,
// since only then do sinks know whether they share a destination.
func New(p *pipelines.Pipeline, task *pipelines.Task, tapsSources bool) *Plan {
	b := &builder{
		task: task, tapsSources: tapsSources, sinkGroups: pipelines.GroupSinks(task.Sinks),
		operations: map[nodeInStage]*Operation{}, stages: map[*pipelines.Node]*Stage{},
	}
	head := &Stage{}
	for _, source := range task.Sources {
		head.Operations = append(head.Operations, b.addEntry(head, b.listSourceOperations(source), b.continueAfter(source)))
		head.AdvancesWatermarks = head.AdvancesWatermarks || source.Watermark != nil && source.Watermark.Step == nil
	}
	plan := &Plan{Stages: sortStages(skipIfEmpty(head))}
	for _, step := range task.StatefulSteps {
		plan.Operators = append(plan.Operators, b.stages[step])
	}
	if p.DeadLetter != nil {
		plan.DeadLetter = b.newFusedStage(listSinkOperations(p.DeadLetter), b.deliverTo(p.DeadLetter))
		for _, stage := range sortStages(plan.DeadLetter) {
			stage.ForDeadLetters, stage.AfterFanOut = true, len(task.Sinks) > 1
			plan.Stages = append(plan.Stages, stage)
		}
	}
	for i, stage := range plan.Stages {
		stage.Index = i
		for _, output := range stage.Outputs {
			output.AfterFanOut = output.AfterFanOut || stage.AfterFanOut || len(stage.Outputs) > 1 || len(output.Operations) > 1
		}
	}
	return plan
}

// sortStages returns first and all stages after it, in topological order.
func sortStages(first *Stage) (sorted []*Stage) {
	var visit func(*Stage)
	visit = func(stage *Stage) {
		if !slices.Contains(sorted, stage) {
			for _, output := range slices.Backward(stage.Outputs) {
				visit(output)
			}
			sorted = append(sorted, stage)
		}
	}
	visit(first)
	slices.Reverse(sorted)
	return sorted
}

func (b *builder) newFusedStage(operations []*Operation, then continuation) *Stage {
	stage := &Stage{}
	stage.Operations = []*Operation{b.addEntry(stage, operations, then)}
	return skipIfEmpty(stage)
}

// skipIfEmpty returns the next stage in place of one that would only copy records to it.
func skipIfEmpty(stage *Stage) *Stage {
	if next := stage.Operations[0].Next; len(stage.Operations) == 1 && len(next) == 1 && next[0].Kind == Output {
		return stage.Outputs[0]
	}
	return stage
}

func (b *builder) addEntry(stage *Stage, operations []*Operation, then continuation) *Operation {
	return &Operation{Kind: Forward, Branches: allBranches, Next: b.addSequence(stage, operations, then)}
}

// addSequence links operations in stage, and cuts them at the first that waits.
func (b *builder) addSequence(stage *Stage, operations []*Operation, then continuation) []*Operation {
	if len(operations) == 0 {
		return then(stage)
	}
	first, rest := operations[0], operations[1:]
	kind, waits := getWaitingKind(first)
	if !waits {
		first.Next = b.addSequence(stage, rest, then)
		return []*Operation{first}
	}
	if b.stages[first.Node] == nil {
		b.stages[first.Node] = &Stage{Kind: kind, Operations: []*Operation{first}, Outputs: []*Stage{b.newFusedStage(rest, then)}}
	}
	return addOutput(stage, b.stages[first.Node])
}

func getWaitingKind(o *Operation) (_ StageKind, waits bool) {
	if o.Kind != Step {
		return Fused, false
	}
	switch o.Node.Step.(type) {
	case pipelines.RateLimiter:
		return RateLimit, true
	case pipelines.AsyncProcessor:
		return Async, true
	default:
		return Fused, false
	}
}

// addOutput gives all paths from one stage to another the same output, in which their records keep their order.
func addOutput(from, to *Stage) []*Operation {
	if !slices.Contains(from.Outputs, to) {
		from.Outputs = append(from.Outputs, to)
	}
	return []*Operation{{Kind: Output, Number: slices.Index(from.Outputs, to), Branches: allBranches}}
}

// continueAfter returns the continuation that gives the records of n to each of its outputs.
func (b *builder) continueAfter(n *pipelines.Node) continuation {
	return func(stage *Stage) []*Operation {
		var steps, sinks []*Operation
		for i, output := range n.Outputs {
			first := b.addNode(stage, output)
			if first != nil && hasMeetingPaths(output) {
				// Parallel edges differ in i, and edges from other nodes in the index of their input.
				first = &Operation{Kind: TagInput, Number: slices.Index(output.Inputs, n) + i*len(output.Inputs), Branches: allBranches, Next: []*Operation{first}}
			}
			if first != nil && output.Step != nil {
				steps = append(steps, first)
			} else if first != nil {
				sinks = append(sinks, first)
			}
		}
		if len(sinks) > 0 && !n.Type.Aggregated && b.task.HasSource(func(p pipelines.SourceProperties) bool { return p.IsQueue }) {
			sinks = []*Operation{{Kind: RecordResult, Branches: allBranches, Next: sinks}}
		}
		return append(steps, sinks...)
	}
}

// hasMeetingPaths reports whether one record of a source can reach n by several of its inputs.
func hasMeetingPaths(n *pipelines.Node) bool {
	count := 0
	for _, input := range n.Inputs {
		count += len(pipelines.FindUpstream([]*pipelines.Node{input}, (*pipelines.Node).IsSource))
	}
	return count > len(pipelines.FindUpstream(n.Inputs, (*pipelines.Node).IsSource))
}

// addNode returns where a step or a sink begins in stage, or nil for a sink that begins
// with another of its group.
func (b *builder) addNode(stage *Stage, n *pipelines.Node) *Operation {
	key := nodeInStage{n, stage}
	if first, known := b.operations[key]; known {
		return first
	}
	var operations []*Operation
	switch {
	case n.IsStateful():
		operations = []*Operation{b.addCombiner(stage, n)}
	case n.Step != nil:
		operations = b.addSequence(stage, listStepOperations(nil, n), b.continueAfter(n))
	default:
		operations = b.addSink(stage, n)
	}
	if len(operations) > 0 {
		b.operations[key] = operations[0]
	}
	return b.operations[key]
}

// addCombiner ends stage at a shuffle. Only tombstones that bypass the steps take its output.
func (b *builder) addCombiner(stage *Stage, step *pipelines.Node) *Operation {
	combine := listStepOperations(nil, step)[0]
	combine.Kind, combine.Number = Combine, slices.Index(b.task.StatefulSteps, step)
	if b.stages[step] == nil {
		operator := &Stage{Operator: new(*combine)}
		operator.Operations = []*Operation{b.addEntry(operator, nil, b.continueAfter(step))}
		b.stages[step] = operator
	}
	combine.Next = addOutput(stage, b.stages[step])
	stage.AdvancesWatermarks = stage.AdvancesWatermarks || slices.ContainsFunc(b.task.Sources, func(source *pipelines.Node) bool {
		return source.Watermark != nil && source.Watermark.Step == step
	})
	return combine
}

func (b *builder) listSourceOperations(source *pipelines.Node) []*Operation {
	operations := listStepOperations(nil, source.Interceptors...)
	add := func(kind OperationKind) *Operation {
		operations = append(operations, &Operation{Kind: kind, Node: source, Branches: allBranches})
		return operations[len(operations)-1]
	}
	if len(operations) > 0 && b.tapsSources {
		add(TapSource) // not before the interceptors have masked what they must
	}
	if _, ok := source.Source.(pipelines.CheckedSource); ok {
		add(CheckRecord)
	}
	if source.Source.Properties().PassesTombstones {
		add(BypassTombstone)
	}
	if source.EventTime != nil || source.Watermark != nil && source.Watermark.Step == nil {
		add(AssignEventTime).Branches.First = 0
	}
	return operations
}

// listStepOperations is for steps, or for interceptors, which may be those of sink.
func listStepOperations(sink *pipelines.Node, steps ...*pipelines.Node) (operations []*Operation) {
	for _, step := range steps {
		aggregated := pipelines.TypeOfUnion(step.Inputs).Aggregated || sink != nil && sink.Type.Aggregated
		operations = append(operations, &Operation{Kind: Step, Node: step, Sink: sink, Branches: step.Branches, Aggregated: aggregated})
	}
	return operations
}
