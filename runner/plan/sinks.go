package plan

import (
	"math"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

func newSinkOperation(kind OperationKind, sink *pipelines.Node) *Operation {
	return &Operation{Kind: kind, Node: sink, Sink: sink, Branches: allBranches, Aggregated: sink.Type.Aggregated}
}

// listSinkOperations returns all that is done to a record for sink before it is delivered.
func listSinkOperations(sink *pipelines.Node) (operations []*Operation) {
	if sink.When != nil {
		operations = append(operations, newSinkOperation(FilterByWhen, sink))
	}
	operations = append(append(operations, newSinkOperation(ResolveTarget, sink)), listStepOperations(sink, sink.Interceptors...)...)
	if sink.Sink != nil {
		operations = append(operations, newSinkOperation(Encode, sink))
	}
	return operations
}

// deliverTo returns the continuation to the one stage of a sink, or of a group of sinks.
func (b *builder) deliverTo(group ...*pipelines.Node) continuation {
	return func(stage *Stage) []*Operation {
		if b.stages[group[0]] == nil {
			delivery := &Stage{Kind: Async}
			if group[0].Sink != nil {
				delivery.Kind = Writer
			}
			for member, sink := range group {
				deliver := newSinkOperation(Deliver, sink)
				if len(group) > 1 {
					deliver.Branches = pipelines.Branches{First: getSinkBranch(member), Last: getSinkBranch(member)}
				}
				delivery.Operations = append(delivery.Operations, deliver)
			}
			b.stages[group[0]] = delivery
		}
		return addOutput(stage, b.stages[group[0]])
	}
}

// addSink adds a sink, or the sinks of its stream that share its destination.
//
// For those, each record is copied once for each sink, and the copies stay in one
// sequence. The sinks' conditions and interceptors follow one another like the branches
// of a switch: a copy is tagged with its sink's branch, and skips all the others.
func (b *builder) addSink(stage *Stage, sink *pipelines.Node) []*Operation {
	group := b.sinkGroups[slices.IndexFunc(b.sinkGroups, func(group []*pipelines.Node) bool { return slices.Contains(group, sink) })]
	if len(group) == 1 {
		return b.addSequence(stage, listSinkOperations(sink), b.deliverTo(sink))
	}
	// The sinks of one stream are neighbors in their group.
	first := slices.IndexFunc(group, func(member *pipelines.Node) bool { return member.Stream == sink.Stream })
	if group[first] != sink {
		return nil
	}
	copier := &Operation{Kind: CopyForSinks, Branches: allBranches}
	operations := []*Operation{copier}
	untagged := pipelines.Branches{First: 0, Last: math.MaxInt32}
	for member := first; member < len(group) && group[member].Stream == sink.Stream; member++ {
		// Between the two SetBranch operations a copy is untagged, as interceptors have branches of their own.
		tag := getSinkBranch(member)
		operations = append(operations, &Operation{Kind: SetBranch, Branches: pipelines.Branches{First: tag, Last: tag}})
		for _, o := range listSinkOperations(group[member]) {
			o.Branches.First = max(o.Branches.First, untagged.First)
			operations = append(operations, o)
		}
		operations = append(operations, &Operation{Kind: SetBranch, Number: int(tag), Branches: untagged})
		copier.Copies = append(copier.Copies, tag)
	}
	return b.addSequence(stage, operations, b.deliverTo(group...))
}

// getSinkBranch returns the tag of a group's member, which no step acts on.
func getSinkBranch(member int) int32 { return record.Bypass - 1 - int32(member) }
