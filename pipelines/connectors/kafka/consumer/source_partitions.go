package consumer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

// probeValidity is how long the end that a partition had still counts as its end,
// in addition to the commit interval. One whose records are all filtered out never
// reaches the very latest.
const probeValidity = 5 * time.Second

// sourcePartitions implements [pipelines.SourcePartitions] for one source of a member.
type sourcePartitions struct {
	member *Member
	source int
	// partitionCounts is nil until it is needed, and again after each rebalance.
	partitionCounts map[string]int
}

func (s *sourcePartitions) CountPartitions(ctx context.Context) (map[string]int, error) {
	if s.partitionCounts != nil {
		return s.partitionCounts, nil
	}
	subscription := s.member.group.Subscriptions[s.source]
	matches, err := subscription.findMatches(ctx)
	if err != nil {
		return nil, client.Classify(err)
	}
	topics, counts := subscription.listTopicsWith(matches), map[string]int{}
	if len(topics) > 0 { // no topic would mean all of them
		ends, err := client.ListOffsets(ctx, subscription.Cluster.Admin.ListEndOffsets, topics)
		if err != nil {
			return nil, client.Classify(err)
		}
		for _, topic := range topics {
			counts[topic] = len(ends[topic])
		}
	}
	s.partitionCounts = counts
	return counts, nil
}

func (s *sourcePartitions) ListOwned() (owned []*record.SourcePartition) {
	for _, p := range s.member.partitions {
		if p.Source == s.source {
			owned = append(owned, p.SourcePartition)
		}
	}
	return owned
}

func (s *sourcePartitions) getPartition(p *record.SourcePartition) *Partition {
	return s.member.partitions[PartitionID{p.Name, p.Partition}]
}

// FindReadToEnd goes by the high watermark, so a partition that is blocked by an
// open transaction is not at its end.
func (s *sourcePartitions) FindReadToEnd(ctx context.Context, partitions []*record.SourcePartition) (map[*record.SourcePartition]bool, error) {
	var topics []string
	for _, p := range partitions {
		topics = append(topics, p.Name)
	}
	slices.Sort(topics)
	group := s.member.group
	ends, err := group.Cluster.Admin.ListEndOffsets(ctx, slices.Compact(topics)...)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, err
	}
	atEnd := make(map[*record.SourcePartition]bool, len(partitions))
	for _, sourcePartition := range partitions {
		p := s.getPartition(sourcePartition)
		end, listed := ends.Lookup(p.Topic, p.Number)
		isProbeValid := time.Since(p.probeTime) < probeValidity+group.Pipeline.CommitInterval && p.probeTime.UnixMilli() > sourcePartition.Watermark.LastRecordTime
		atEnd[sourcePartition] = listed && (p.Next >= end.Offset || isProbeValid && p.Next >= p.probedEnd)
		p.probeTime, p.probedEnd = time.Now(), end.Offset
	}
	return atEnd, nil
}

func (s *sourcePartitions) IncludeInCommit(p *record.SourcePartition) {
	s.member.ranges.include(s.getPartition(p))
}
