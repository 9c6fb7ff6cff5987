package consumer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

// commitTimeout is how long a commit waits for a rebalance or a coordinator.
const commitTimeout = time.Minute

var errPartitionsLost = errors.New("the group has assigned this instance's partitions to another")

// GetReadOffsets returns how far each partition was read since the last MarkCommitted:
// before the record at stop, or in all if that is nil.
func (m *Member) GetReadOffsets(stop *record.Position) map[*Partition]int64 {
	return m.ranges.getOffsets(stop)
}

// MarkCommitted ends an epoch, whose offsets are durable.
func (m *Member) MarkCommitted(offsets map[*Partition]int64) {
	for p, offset := range offsets {
		p.Committed = offset
	}
	m.group.publish(m.partitions, m.ctx.Done())
	clear(m.ranges)
	m.ranges = m.ranges[:0]
}

// IsCommitted reports whether all that was read is committed, and the partitions are still owned.
func (m *Member) IsCommitted() bool { return len(m.ranges) == 0 && !m.lost.Load() }

// CommitOffsets sends offsets under the current generation, in the open transaction of
// producer unless that is nil. During a rebalance it waits for the next generation, which is
// safe: while the epoch is open, onRevoked keeps the partitions from moving, and only
// eviction from the group loses them.
func (m *Member) CommitOffsets(ctx context.Context, offsets map[*Partition]int64, getMetadata func(*Partition) string, producer *kgo.Client) error {
	if len(offsets) == 0 {
		return nil
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID = m.group.Name, &m.group.MemberName
	topicIndexes := map[string]int{}
	for p, offset := range offsets {
		if _, ok := topicIndexes[p.Topic]; !ok {
			topicIndexes[p.Topic] = len(request.Topics)
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: p.Topic})
		}
		topic := &request.Topics[topicIndexes[p.Topic]]
		topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitRequestTopicPartition{
			Partition: p.Number, Offset: offset, LeaderEpoch: -1, Metadata: new(getMetadata(p)),
		})
	}
	var lastErr error
	err := client.RetryWithBackoff(ctx, commitTimeout, func() error {
		request.MemberID, request.Generation = m.consumer.GroupMetadata()
		switch {
		case m.lost.Load():
			lastErr = errPartitionsLost
		case producer == nil:
			lastErr = m.sendOffsets(ctx, request)
		default:
			lastErr = m.sendOffsetsInTransaction(ctx, producer, request)
		}
		if kerr.IsRetriable(lastErr) || errors.Is(lastErr, kerr.IllegalGeneration) ||
			errors.Is(lastErr, kerr.RebalanceInProgress) || errors.Is(lastErr, kerr.ConcurrentTransactions) {
			return lastErr
		}
		return nil
	})
	return cmp.Or(err, lastErr)
}

func (m *Member) sendOffsets(ctx context.Context, request *kmsg.OffsetCommitRequest) error {
	response, err := request.RequestWith(ctx, m.consumer)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return err
}

func (m *Member) sendOffsetsInTransaction(ctx context.Context, producer *kgo.Client, plain *kmsg.OffsetCommitRequest) error {
	id, epoch, err := producer.ProducerID(ctx)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = m.group.MemberName, id, epoch, plain.Group
	added, err := add.RequestWith(ctx, producer)
	if err != nil {
		return err
	}
	if err := kerr.ErrorForCode(added.ErrorCode); err != nil {
		return err
	}

	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = m.group.MemberName, id, epoch
	request.Group, request.Generation, request.MemberID, request.InstanceID = plain.Group, plain.Generation, plain.MemberID, plain.InstanceID
	for _, topic := range plain.Topics {
		converted := kmsg.TxnOffsetCommitRequestTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			converted.Partitions = append(converted.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
				Partition: p.Partition, Offset: p.Offset, LeaderEpoch: p.LeaderEpoch, Metadata: p.Metadata,
			})
		}
		request.Topics = append(request.Topics, converted)
	}
	response, err := request.RequestWith(ctx, m.consumer)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return err
}
