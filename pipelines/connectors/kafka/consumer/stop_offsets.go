package consumer

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// stopOffsets are how far a --once run reads. A topic's are fixed at the start, and move
// only when this process writes to the topic. A nil one has no limits.
type stopOffsets struct {
	cluster *client.Cluster
	ends    kadm.ListedOffsets
	// commitCounts holds each topic's count of writing commits from before its ends were listed.
	commitCounts map[string]int
}

func newStopOffsets(ctx context.Context, cluster *client.Cluster, topics []string) (*stopOffsets, error) {
	s := &stopOffsets{cluster: cluster, ends: kadm.ListedOffsets{}, commitCounts: map[string]int{}}
	for _, topic := range topics {
		if err := s.updateEnds(ctx, topic); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// updateEnds lists the ends of topic, unless they are known and this process has not written to it since.
func (s *stopOffsets) updateEnds(ctx context.Context, topic string) error {
	commitCount := s.cluster.Writes.CountCommits(topic)
	if s.ends[topic] != nil && s.commitCounts[topic] == commitCount {
		return nil
	}
	ends, err := client.ListOffsets(ctx, s.cluster.Admin.ListEndOffsets, []string{topic})
	if err == nil {
		s.ends[topic], s.commitCounts[topic] = ends[topic], commitCount
	}
	return err
}

// getEnd returns the offset before which a partition is read. A shuffle has no limit
// until all that feeds it is committed.
func (s *stopOffsets) getEnd(id PartitionID) int64 {
	if s == nil || s.ends[id.Topic] == nil {
		return math.MaxInt64
	}
	return s.ends[id.Topic][id.Number].Offset
}

// areReached reports whether no more is to come from any of partitions for now.
func (s *stopOffsets) areReached(partitions map[PartitionID]*Partition) bool {
	if s == nil {
		return false
	}
	for id, p := range partitions {
		end := s.getEnd(id)
		if end == math.MaxInt64 {
			end = p.stableEnd
		}
		if p.Next < end {
			return false
		}
	}
	return true
}

// IsGroupCaughtUp compares the stop offsets with the group's, and so holds for all its members.
func (m *Member) IsGroupCaughtUp(ctx context.Context) (bool, error) {
	committed, err := m.group.FetchOffsets(ctx)
	if err != nil {
		return false, client.Classify(err)
	}
	return m.isCaughtUp(ctx, func(id PartitionID) (int64, bool) {
		offset, ok := committed.Lookup(id.Topic, id.Number)
		return offset.At, ok
	})
}

// IsCaughtUp compares the stop offsets with those of a member that owns every partition.
func (m *Member) IsCaughtUp(ctx context.Context) (bool, error) {
	return m.isCaughtUp(ctx, func(id PartitionID) (int64, bool) {
		if p := m.partitions[id]; p != nil && m.IsCommitted() {
			return p.Committed, true
		}
		return 0, false
	})
}

// isCaughtUp goes through the topics in topological order, so the ends of a shuffle are
// listed only once every topic upstream of it is committed to its end.
func (m *Member) isCaughtUp(ctx context.Context, getCommitted func(PartitionID) (int64, bool)) (bool, error) {
	if err := m.discoverWrittenTopics(ctx); err != nil {
		return false, client.Classify(err)
	}
	stop := m.group.stopOffsets
	for _, topic := range m.group.ListTopics() {
		if err := stop.updateEnds(ctx, topic); err != nil {
			return false, client.Classify(err)
		}
		for number, end := range stop.ends[topic] {
			// With no offset yet, start or on_gap has still to be applied.
			offset, ok := getCommitted(PartitionID{topic, number})
			if !ok && m.group.FindStep(topic) < 0 || max(offset, 0) < end.Offset {
				return false, nil
			}
		}
	}
	return true, nil
}
