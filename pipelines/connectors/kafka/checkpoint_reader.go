package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A checkpointReader reads one source for the local backend, whose checkpoint is the source
// of truth. It must own every partition. The group's offsets only show the lag, and give
// the start of a partition that the checkpoint lacks.
type checkpointReader struct {
	group        *consumer.Group
	member       *consumer.Member
	hasWatermark bool
	metadata     string
	// initial is immutable, because the client's goroutine reads it. current has the last snapshot.
	initial, current checkpoint
	// groupOffsets has what the group is known to hold for each partition that is owned.
	groupOffsets map[*consumer.Partition]int64
}

var _ pipelines.PartitionedReader = (*checkpointReader)(nil)

func openCheckpointReader(ctx context.Context, group *consumer.Group, from pipelines.Checkpoint, hasWatermark bool, metadata string) (pipelines.Reader, error) {
	initial, err := decodeCheckpoint(from)
	if err != nil {
		return nil, pipelines.Fatal(fmt.Errorf("%s: cannot read the source's checkpoint: %w; start over with `pipectl reset`", group.Subscriptions[0].Position, err))
	}
	r := &checkpointReader{
		group: group, hasWatermark: hasWatermark, metadata: metadata,
		initial: initial, current: maps.Clone(initial), groupOffsets: map[*consumer.Partition]int64{},
	}
	r.member = group.NewMember(r)
	if err := r.join(ctx); err != nil {
		return nil, errors.Join(client.Classify(err), r.Close())
	}
	return r, nil
}

func (r *checkpointReader) join(ctx context.Context) error {
	if err := r.group.RefreshTopics(ctx); err != nil {
		return err
	}
	// Checking before the join leaves a running instance undisturbed.
	if err := r.checkExclusive(ctx); err != nil {
		return err
	}
	committed, err := r.group.FetchOffsets(ctx)
	if err != nil {
		return err
	}
	if len(r.initial) == 0 && slices.ContainsFunc(committed.Sorted(), func(o kadm.OffsetResponse) bool { return o.Metadata == r.metadata }) {
		r.group.Cluster.Log.Warn("the state directory has no checkpoint, so the source continues at its group's offsets without the earlier state; "+
			"give the --state-dir of the last run, or start over with `pipectl reset`", "group", r.group.Name)
	}
	checkpointed := map[string]bool{}
	for id := range r.initial {
		checkpointed[id.Topic] = true
	}
	return r.member.Join(ctx, func(topic string) bool { return checkpointed[topic] || len(committed[topic]) > 0 })
}

func (r *checkpointReader) checkExclusive(ctx context.Context) error {
	hosts, err := r.group.FindOtherHosts(ctx)
	if len(hosts) == 0 {
		return err
	}
	return pipelines.Fatal(fmt.Errorf("%s: another member of group %s, at %s, shares this source's partitions, but state with a source outside the cluster is local to one instance; "+
		"stop the other instance, and give one that was killed %s to time out", r.group.Subscriptions[0].Position, r.group.Name, strings.Join(hosts, ", "), r.group.SessionTimeout))
}

// LoadPositions implements [consumer.Listener].
func (r *checkpointReader) LoadPositions(ctx context.Context, assigned []*consumer.Partition) error {
	for _, p := range assigned {
		info, err := r.group.Cluster.Topics.Get(ctx, p.Topic, nil)
		if err != nil {
			return err
		}
		p.TopicID = info.ID
		watermark := record.Watermark{Time: record.NoTime}
		switch stored, found := r.initial[p.PartitionID]; {
		case !found:
		case stored.topicID.DiffersFrom(info.ID):
			p.Next = -1 // the topic was recreated, so the state has none of its records
		default:
			p.Next = stored.offset
			watermark = record.Watermark{Time: stored.watermark.Time, LastRecordTime: stored.watermark.LastRecordTime, MayBeLate: stored.watermark.Idle}
		}
		if r.hasWatermark {
			p.SourcePartition.Watermark = &watermark
		}
	}
	return nil
}

// OnAssigned implements [consumer.Listener].
func (r *checkpointReader) OnAssigned(ctx context.Context, assigned []*consumer.Partition) error {
	for _, p := range assigned {
		r.groupOffsets[p] = p.Committed
		r.setPosition(p, p.Next)
	}
	return r.checkExclusive(ctx)
}

// OnRevoked implements [consumer.Listener]. If no other instance is the cause, a topic was deleted.
func (r *checkpointReader) OnRevoked(ctx context.Context, _ []*consumer.Partition) error {
	return cmp.Or(r.checkExclusive(ctx), pipelines.Abort(fmt.Errorf("group %s has revoked partitions", r.group.Name)))
}

func (r *checkpointReader) setPosition(p *consumer.Partition, offset int64) {
	position := partitionCheckpoint{topicID: p.TopicID, offset: offset, watermark: record.Watermark{Time: record.NoTime}}
	if w := p.SourcePartition.Watermark; w != nil {
		position.watermark = *w
	}
	r.current[p.PartitionID] = position
}

func (r *checkpointReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	_, err := r.member.Read(ctx, batch)
	return err
}

func (r *checkpointReader) Partitions() pipelines.SourcePartitions {
	return r.member.GetSourcePartitions(0)
}

// Snapshot ends the member's epoch: if the checkpoint is not stored, the reader is closed.
func (r *checkpointReader) Snapshot(stop *record.Position) (pipelines.Checkpoint, error) {
	offsets := r.member.GetReadOffsets(stop)
	for p, offset := range offsets {
		r.setPosition(p, offset)
	}
	r.member.MarkCommitted(offsets)
	return r.current.encode(), nil
}

func (r *checkpointReader) Acknowledge(ctx context.Context, durable pipelines.Checkpoint) error {
	positions, err := decodeCheckpoint(durable)
	if err != nil {
		return err
	}
	changed := map[*consumer.Partition]int64{}
	for p, offset := range r.groupOffsets {
		if position, found := positions[p.PartitionID]; found && position.offset != offset {
			changed[p] = position.offset
		}
	}
	if err := r.member.CommitOffsets(ctx, changed, func(*consumer.Partition) string { return r.metadata }, nil); err != nil {
		return client.Classify(fmt.Errorf("cannot commit offsets to group %s: %w", r.group.Name, err))
	}
	maps.Copy(r.groupOffsets, changed)
	return nil
}

func (r *checkpointReader) CaughtUp(ctx context.Context) (bool, error) {
	return r.member.IsCaughtUp(ctx)
}

func (r *checkpointReader) Close() error { return r.member.Close() }
