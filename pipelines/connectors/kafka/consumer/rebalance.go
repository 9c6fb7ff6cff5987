package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// onOffsetsFetched runs on the client's goroutine, between fetching the group's stable
// offsets for new partitions and fetching their records.
func (m *Member) onOffsetsFetched(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	if len(offsets) == 0 {
		return offsets, nil
	}
	starts, ends, err := m.group.Cluster.ListBounds(ctx, slices.Collect(maps.Keys(offsets))...)
	if err != nil {
		return nil, err
	}
	var assigned []*Partition
	for topic, partitions := range offsets {
		source, step := -1, m.group.FindStep(topic)
		if step < 0 {
			if source = m.group.findSource(topic); source < 0 {
				return nil, fmt.Errorf("topic %s was assigned, but no source reads it", topic)
			}
		}
		for number, offset := range partitions {
			committed := max(offset.EpochOffset().Offset, -1)
			assigned = append(assigned, &Partition{
				PartitionID:     PartitionID{topic, number},
				SourcePartition: &record.SourcePartition{Kind: record.FromTopic, Name: topic, Partition: number},
				Source:          source, Step: step, Next: committed, Committed: committed,
			})
		}
	}
	if err := m.listener.LoadPositions(ctx, assigned); err != nil {
		return nil, err
	}
	for _, p := range assigned {
		if p.Next, err = m.resolveStartOffset(p, starts, ends); err != nil {
			return nil, err
		}
		offsets[p.Topic][p.Number] = kgo.NewOffset().At(p.Next)
	}
	m.Post(func() error { return m.addPartitions(assigned) })
	return offsets, nil
}

// resolveStartOffset applies start and on_gap to the stored offset of p.
func (m *Member) resolveStartOffset(p *Partition, starts, ends kadm.ListedOffsets) (int64, error) {
	first, listed := starts.Lookup(p.Topic, p.Number)
	end, _ := ends.Lookup(p.Topic, p.Number)
	g := m.group
	var gap string
	switch {
	case !listed:
		return 0, fmt.Errorf("topic %s has no offsets for partition %d yet", p.Topic, p.Number)
	case p.Next < 0:
		latest, _ := m.latest.Lookup(p.Topic, p.Number)
		return max(first.Offset, latest.Offset), nil
	case p.Next < first.Offset:
		gap = fmt.Sprintf("offsets %d to %d were deleted before group %s read them", p.Next, first.Offset-1, g.Name)
	case p.Next > end.Offset:
		gap = fmt.Sprintf("group %s is at offset %d, but the partition ends at %d, so it was truncated or recreated", g.Name, p.Next, end.Offset)
	default:
		return p.Next, nil
	}
	gap = fmt.Sprintf("topic %s, partition %d: %s", p.Topic, p.Number, gap)
	switch {
	case p.IsShuffle():
		return 0, pipelines.Fatal(fmt.Errorf("%s: %s; the state is incomplete, so start over with `pipectl reset`", g.Shuffles[p.Step].Position, gap))
	case !g.Subscriptions[p.Source].SkipGaps:
		return 0, pipelines.Fatal(fmt.Errorf("%s: %s; to continue from offset %d, set on_gap: skip", g.Subscriptions[p.Source].Position, gap, first.Offset))
	}
	g.Cluster.Log.Warn("skipping a gap", "gap", gap)
	return first.Offset, nil
}

// onAssigned runs on the client's goroutine. New partitions are posted by onOffsetsFetched.
func (m *Member) onAssigned(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	if len(added) == 0 {
		m.Post(func() error { return m.addPartitions(nil) })
	}
}

func (m *Member) addPartitions(assigned []*Partition) error {
	// A partition is there already if a rebalance interrupted the first attempt, before any fetch.
	assigned = slices.DeleteFunc(assigned, func(p *Partition) bool { return m.partitions[p.PartitionID] != nil })
	for _, p := range assigned {
		m.partitions[p.PartitionID] = p
		if !p.IsShuffle() && p.Next != p.Committed {
			m.ranges.include(p) // a restart must not choose the start offset again
		}
	}
	for i := range m.sources {
		m.sources[i].partitionCounts = nil
	}
	if err := m.listener.OnAssigned(m.ctx, assigned); err != nil {
		return err
	}
	m.group.publish(m.partitions, m.ctx.Done())
	return nil
}

// onRevoked runs on the client's goroutine, and blocks the rebalance until the
// epoch is committed. Until it returns, no other member is given the partitions.
func (m *Member) onRevoked(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	if len(revoked) == 0 {
		return
	}
	done := make(chan struct{})
	m.commands.push(command{betweenEpochs: true, run: func() error {
		var removed []*Partition
		for id, p := range m.partitions {
			if slices.Contains(revoked[id.Topic], id.Number) {
				delete(m.partitions, id)
				p.revoked.Store(true)
				removed = append(removed, p)
			}
		}
		if err := m.listener.OnRevoked(m.ctx, removed); err != nil {
			return err
		}
		m.buffer.dropRevoked()
		m.consumer.ResumeFetchPartitions(revoked)
		m.group.publish(m.partitions, m.ctx.Done())
		close(done)
		return nil
	}})
	select {
	case <-done:
	case <-m.ctx.Done():
	}
}

// OnGroupManageError runs on the client's goroutine when the membership is lost.
// It keeps the client from joining again, so the open epoch can never be
// committed under a new generation, and a stalled member gets no partitions.
func (m *Member) OnGroupManageError(err error) {
	if pipelines.ClassOf(err) != pipelines.FatalError {
		err = fmt.Errorf("group %s: %w", m.group.Name, err)
	}
	m.lost.Store(true)
	m.Post(func() error { return err })
	<-m.ctx.Done()
}

// leaveGroup frees the partitions at once. The client does not do that for a static member.
func (m *Member) leaveGroup(ctx context.Context, memberID string) error {
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group = m.group.Name
	request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: memberID, InstanceID: &m.group.MemberName}}
	response, err := request.RequestWith(ctx, m.group.Cluster.Client)
	if err != nil {
		return err
	}
	errs := []error{kerr.ErrorForCode(response.ErrorCode)}
	for _, member := range response.Members {
		errs = append(errs, kerr.ErrorForCode(member.ErrorCode))
	}
	return errors.Join(errs...)
}
