package pipelines

import "slices"

// A Task is a set of sources that meet at stateful steps, with everything downstream. It
// commits as one. Sources that share no state have a task each, and the stateless nodes
// that they share run once in each task.
type Task struct {
	// Each list is in the topology's order. [Batch.Source] is an index of Sources, and
	// [ShuffleBatch.Step] one of StatefulSteps.
	Sources, Steps, StatefulSteps, Sinks []*Node
	// Backend is nil unless a source provides one. The runner then uses its local backend.
	Backend Backend
}

// NewTask returns the task that reads sources.
func (t *Topology) NewTask(sources []*Node) *Task {
	reached := map[*Node]bool{}
	FindDownstream(sources, func(n *Node) bool {
		reached[n] = true
		return false
	})
	isReached := func(n *Node) bool { return reached[n] }
	return &Task{
		Sources: selectNodes(t.Sources, func(n *Node) bool { return slices.Contains(sources, n) }),
		Steps:   selectNodes(t.Steps, isReached), StatefulSteps: selectNodes(t.StatefulSteps(), isReached), Sinks: selectNodes(t.Sinks, isReached),
	}
}

// SplitIntoTasks sets Tasks, in the order of their first sources.
func (t *Topology) SplitIntoTasks() {
	groups := map[*Node][]*Node{}
	for _, source := range t.Sources {
		groups[source] = []*Node{source}
	}
	for _, step := range t.StatefulSteps() {
		var merged []*Node
		for _, source := range FindUpstream(step.Inputs, (*Node).IsSource) {
			if !slices.Contains(merged, source) {
				merged = append(merged, groups[source]...)
			}
		}
		for _, source := range merged {
			groups[source] = merged
		}
	}
	t.Tasks = nil
	for _, source := range t.Sources {
		if t.FindTask(source) == nil {
			t.Tasks = append(t.Tasks, t.NewTask(groups[source]))
		}
	}
}

// FindTask returns the task of a source or a stateful step, or nil.
func (t *Topology) FindTask(n *Node) *Task {
	for _, task := range t.Tasks {
		if slices.Contains(task.Sources, n) || slices.Contains(task.StatefulSteps, n) {
			return task
		}
	}
	return nil
}

// HasSource reports whether the properties of any source match.
func (t *Task) HasSource(matches func(SourceProperties) bool) bool {
	return slices.ContainsFunc(t.Sources, func(n *Node) bool { return matches(n.Source.Properties()) })
}

// IsDurable reports whether the task's progress and state outlast a run.
func (t *Task) IsDurable() bool {
	return t.HasSource(func(p SourceProperties) bool { return p.Checkpointed || p.IsQueue })
}

// AcknowledgesJobs reports whether the task settles each job by itself, and has no
// epochs. State cannot be taken back for one job, so a queue with state has them.
func (t *Task) AcknowledgesJobs() bool {
	return len(t.StatefulSteps) == 0 && t.HasSource(func(p SourceProperties) bool { return p.IsQueue })
}

// UsesEventTime reports whether any of steps, which are stateful, goes by event time.
func UsesEventTime(steps []*Node) bool {
	return slices.ContainsFunc(steps, func(n *Node) bool { return n.Stateful().Spec().EventTime != nil })
}

// GetStreamName returns the name under which a source that has a single partition reports
// its watermark. No topic has a colon in its name.
func (t *Task) GetStreamName(source int) string {
	if len(t.Sources) == 1 {
		return ""
	}
	return "source:" + t.Sources[source].ID
}
