package consumer

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines/metrics"
)

// A status is where a member publishes its progress, for any goroutine to read.
type status struct {
	current atomic.Pointer[statusSnapshot]
}

type statusSnapshot struct {
	// offsets has the committed offset of each partition that the member owns.
	offsets map[PartitionID]int64
	// closed is closed with the member.
	closed <-chan struct{}
}

// publish follows each commit and each rebalance.
func (s *status) publish(partitions map[PartitionID]*Partition, closed <-chan struct{}) {
	offsets := make(map[PartitionID]int64, len(partitions))
	for id, p := range partitions {
		if offsets[id] = p.Committed; p.Committed < 0 {
			offsets[id] = p.Next
		}
	}
	s.current.Store(&statusSnapshot{offsets, closed})
}

// Joined reports whether an open member has received its assignment.
func (s *status) Joined() bool {
	snapshot := s.current.Load()
	if snapshot == nil {
		return false
	}
	select {
	case <-snapshot.closed:
		return false
	default:
		return true
	}
}

// ReportLag asks the brokers for the end offsets. Those of the last fetch would be stale
// just when the lag matters: under backpressure. A shuffle's lag counts for the first source.
func (g *Group) ReportLag(ctx context.Context, report metrics.Report) {
	snapshot := g.current.Load()
	if snapshot == nil || len(snapshot.offsets) == 0 {
		return
	}
	sourceIDs := map[string]string{}
	for id := range snapshot.offsets {
		sourceIDs[id.Topic] = g.Subscriptions[max(g.findSource(id.Topic), 0)].SourceID
	}
	ends, _ := g.Cluster.Admin.ListCommittedOffsets(ctx, slices.Collect(maps.Keys(sourceIDs))...) // some brokers may have responded
	for id, offset := range snapshot.offsets {
		if end, ok := ends.Lookup(id.Topic, id.Number); ok && end.Err == nil {
			report(metrics.Lag, float64(max(end.Offset-offset, 0)), sourceIDs[id.Topic], id.Topic, strconv.Itoa(int(id.Number)))
		}
	}
}
