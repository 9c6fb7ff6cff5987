// Package outcome notifies interceptors of what was written and committed.
package outcome

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// abandonGrace is how long interceptors are still notified once the run is abandoned.
const abandonGrace = 2 * time.Second

// A Notifier keeps the outcomes at one source or sink until their commit has ended. It is
// nil, and does nothing, if no interceptor there is a [pipelines.Observer].
type Notifier struct {
	// ctx ends when the run is abandoned.
	ctx       context.Context
	observers []*pipelines.Node
	onError   func(observer *pipelines.Node, err error)

	mu      sync.Mutex
	pending []pendingOutcomes
	// ranges has what a source has read since the last commit. Only its reader uses it.
	ranges []offsetRange
}

type pendingOutcomes struct {
	outcomes []pipelines.Outcome
	// final is set when they hold however the commit ends.
	final bool
	// getMetadata is nil if the outcomes have theirs already.
	getMetadata func(i int) pipelines.WriteMetadata
}

// NewNotifier returns that of a source or a sink.
func NewNotifier(ctx context.Context, node *pipelines.Node, onError func(observer *pipelines.Node, err error)) *Notifier {
	n := &Notifier{ctx: ctx, onError: onError}
	for _, interceptor := range node.Interceptors {
		if _, ok := interceptor.Step.(pipelines.Observer); ok {
			n.observers = append(n.observers, interceptor)
		}
	}
	if len(n.observers) == 0 {
		return nil
	}
	return n
}

// Of returns the outcome of an attempt to write r, with no metadata.
func Of(r *record.Record, err error) pipelines.Outcome {
	return pipelines.Outcome{Position: r.Position, Target: r.Target, Metadata: pipelines.NoWriteMetadata, Err: err}
}

// AddWritten adds records whose outcome is that of the next commit.
func (n *Notifier) AddWritten(records []record.Record, getMetadata func(int) pipelines.WriteMetadata) {
	if n == nil {
		return
	}
	outcomes := make([]pipelines.Outcome, len(records))
	for i := range records {
		outcomes[i] = Of(&records[i], nil)
	}
	n.add(pendingOutcomes{outcomes: outcomes, getMetadata: getMetadata})
}

// AddFinal adds an attempt whose outcome is known.
func (n *Notifier) AddFinal(r *record.Record, err error) {
	if n != nil {
		n.add(pendingOutcomes{outcomes: []pipelines.Outcome{Of(r, err)}, final: true})
	}
}

// AddSettled adds jobs that the next commit settles in the queue of that id.
func (n *Notifier) AddSettled(queue string, jobs []pipelines.Settlement) {
	if n == nil {
		return
	}
	outcomes := make([]pipelines.Outcome, len(jobs))
	for i, job := range jobs {
		outcomes[i] = Of(&record.Record{Position: record.Position{SourcePartition: job.Job}, Target: queue}, job.Err)
	}
	n.add(pendingOutcomes{outcomes: outcomes})
}

func (n *Notifier) add(p pendingOutcomes) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pending = append(n.pending, p)
}

// BeginCommit takes what is pending, and returns the function to call when its commit has
// ended. Of what was read, the commit leaves out stop, if that is not nil, and all after it.
func (n *Notifier) BeginCommit(stop *record.Position) (end func(commitErr error)) {
	if n == nil {
		return func(error) {}
	}
	n.mu.Lock()
	n.pending = append(n.pending, pendingOutcomes{outcomes: summarizeRanges(n.ranges, stop)})
	taken := n.pending
	n.pending, n.ranges = nil, nil
	n.mu.Unlock()
	return func(commitErr error) {
		if commitErr != nil {
			commitErr = fmt.Errorf("not committed: %w", commitErr)
		}
		var all []pipelines.Outcome
		for _, p := range taken {
			for i, o := range p.outcomes {
				switch {
				case p.final:
				case commitErr != nil:
					o.Metadata, o.Err = pipelines.NoWriteMetadata, commitErr
				case p.getMetadata != nil:
					o.Metadata = p.getMetadata(i)
				}
				all = append(all, o)
			}
		}
		n.Notify(all)
	}
}

// Notify calls the observers at once, and blocks until they return.
func (n *Notifier) Notify(outcomes []pipelines.Outcome) {
	if n == nil || len(outcomes) == 0 {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(n.ctx, func() { time.AfterFunc(abandonGrace, cancel) })()
	for _, observer := range n.observers {
		if err := observer.Step.(pipelines.Observer).Observe(ctx, outcomes); err != nil {
			n.onError(observer, err)
		}
	}
}

// An offsetRange is consecutive records of one partition, as they were read.
type offsetRange struct {
	first int64
	last  record.Position
}

// AddRead adds records of a source, whose positions the next commit stores.
func (n *Notifier) AddRead(records []record.Record) {
	if n == nil {
		return
	}
	for i := range records {
		position := records[i].Position
		if last := len(n.ranges) - 1; last >= 0 && n.ranges[last].last.SourcePartition == position.SourcePartition {
			n.ranges[last].last = position
		} else {
			n.ranges = append(n.ranges, offsetRange{position.Offset, position})
		}
	}
}

// summarizeRanges returns how far each partition was read before stop, which may be nil.
func summarizeRanges(ranges []offsetRange, stop *record.Position) (outcomes []pipelines.Outcome) {
	indexes := map[*record.SourcePartition]int{}
	for _, r := range ranges {
		partition := r.last.SourcePartition
		stops := stop != nil && stop.SourcePartition == partition && stop.Offset <= r.last.Offset
		if stops {
			r.last.Offset = stop.Offset - 1
		}
		if r.last.Offset >= r.first {
			if _, known := indexes[partition]; !known {
				indexes[partition], outcomes = len(outcomes), append(outcomes, pipelines.Outcome{})
			}
			next := pipelines.WriteMetadata{Partition: -1, Offset: r.last.Offset + 1}
			if partition.Kind == record.FromTopic {
				next.Partition = partition.Partition
			}
			outcomes[indexes[partition]] = pipelines.Outcome{Position: r.last, Target: partition.Name, Metadata: next}
		}
		if stops {
			break
		}
	}
	return outcomes
}
