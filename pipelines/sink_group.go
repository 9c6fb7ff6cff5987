package pipelines

import "slices"

// A GroupedSink is an async sink whose destination other sinks may share, as
// tables share a database. The engine runs such sinks as one stage, whose calls
// hold their records in source order, and those of one record in sink order.
type GroupedSink interface {
	AsyncProcessor
	// SharesDestination is called after the services have started. It is symmetric.
	SharesDestination(other AsyncProcessor) bool
	// NewGroupProcessor returns the processor for members, of which the receiver is the
	// first. Its Concurrency is 1, and [Call.SinkIndexes] refers to members.
	NewGroupProcessor(members []AsyncProcessor) AsyncProcessor
}

// GroupSinks partitions sinks by destination. A sink that shares
// none is a group of its own. Each group keeps the order of sinks.
func GroupSinks(sinks []*Node) (groups [][]*Node) {
	for _, sink := range sinks {
		merged := []*Node{sink}
		if grouped, ok := sink.Processor.(GroupedSink); ok {
			groups = slices.DeleteFunc(groups, func(group []*Node) bool {
				isShared := slices.ContainsFunc(group, func(other *Node) bool { return grouped.SharesDestination(other.Processor) })
				if isShared {
					merged = append(merged, group...)
				}
				return isShared
			})
		}
		groups = append(groups, selectNodes(sinks, func(n *Node) bool { return slices.Contains(merged, n) }))
	}
	return groups
}
