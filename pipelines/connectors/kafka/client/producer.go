package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
)

const (
	// MaxBufferedBytes bounds what a producer holds unsent, and so also one record.
	MaxBufferedBytes   = 32 << 20
	maxBufferedRecords = 16384
	// PartitionByKey in a record's Partition leaves the choice to the partitioner.
	PartitionByKey = -1
)

// A Producer writes records and remembers whether any failed. It is safe for
// concurrent use, but for Flush and PublishWrites, which must not run during a Produce.
type Producer struct {
	Client  *kgo.Client
	cluster *Cluster
	options []kgo.Opt
	// outdated is set when Client has cached a batch size or a partition count that no longer holds.
	outdated atomic.Bool
	// failure is the first error. The client would commit a transaction in spite of it.
	failure atomic.Pointer[error]
	promise func(*kgo.Record, error)

	mu sync.Mutex
	// topics holds those written since the last PublishWrites.
	topics map[string]struct{}
	// limits has an entry for each topic that was configured or written.
	limits map[string]topicLimits
}

// topicLimits is a topic's batch size, and the snapshot that it was derived from.
// info is nil for an internal topic.
type topicLimits struct {
	batchSize int
	info      *TopicInfo
}

// NewProducer does not connect yet.
func NewProducer(c *Cluster, opts ...kgo.Opt) (_ *Producer, err error) {
	p := &Producer{cluster: c, topics: map[string]struct{}{}, limits: map[string]topicLimits{}}
	p.promise = func(r *kgo.Record, err error) {
		if err != nil && p.failure.Load() == nil {
			failure := p.classifyFailure(r.Topic, err)
			p.failure.CompareAndSwap(nil, &failure)
		}
	}
	p.options = append(slices.Clip(opts),
		kgo.RecordPartitioner(partitioner{}),
		kgo.ProducerBatchCompression(c.getCodec()),
		kgo.MaxBufferedBytes(MaxBufferedBytes),
		kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.StopProducerOnDataLossDetected(),
		kgo.UnknownTopicRetries(20),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 { return int32(p.LimitBatches(topic, defaultMaxBatchSize)) }),
	)
	p.Client, err = c.NewClient(p.options...)
	return p, err
}

// LimitBatches sets a topic's batch size unless it has one, and returns the effective one.
func (p *Producer) LimitBatches(topic string, size int) int {
	size, _ = p.ConfigureTopic(topic, nil, size)
	return size
}

// ConfigureTopic is LimitBatches for a size that was derived from info. If the topic
// has changed since the last call, it replaces the size and reports the client as outdated.
func (p *Producer) ConfigureTopic(topic string, info *TopicInfo, size int) (_ int, outdated bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	limits, found := p.limits[topic]
	if info != nil && limits.info != nil && info.revision > limits.info.revision {
		outdated = info.GetMaxBatchSize() != limits.info.GetMaxBatchSize() || info.Partitions != limits.info.Partitions
		limits.info = info
	}
	if !found || outdated {
		limits = topicLimits{max(min(size, MaxBufferedBytes), 512), info}
	}
	p.limits[topic] = limits
	if outdated {
		p.outdated.Store(true)
	}
	return limits.batchSize, outdated || p.outdated.Load()
}

// RenewOutdatedClient replaces a client that has no transaction, since a client fixes a
// partition's batch size on first use. It must not run concurrently with Produce or Flush.
func (p *Producer) RenewOutdatedClient(ctx context.Context) error {
	if !p.outdated.Swap(false) {
		return nil
	}
	if err := p.Flush(ctx); err != nil {
		return err
	}
	client, err := p.cluster.NewClient(p.options...)
	if err != nil {
		return err
	}
	p.Client.Close()
	p.Client = client
	return nil
}

// classifyFailure aborts the epoch, instead of stopping the pipeline, for a batch
// that the encoder may have passed only because its snapshot of topic was stale.
func (p *Producer) classifyFailure(topic string, cause error) error {
	err := fmt.Errorf("cannot write to topic %s: %w", topic, cause)
	if !isAnyOf(cause, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp) {
		return Classify(err)
	}
	p.mu.Lock()
	info := p.limits[topic].info
	p.mu.Unlock()
	switch badTimestamp := errors.Is(cause, kerr.InvalidTimestamp); {
	case info == nil && badTimestamp: // an internal topic, whose records get new timestamps
		return pipelines.Abort(fmt.Errorf("%w; if this recurs, check the system clock, or set the topic's %s to %s", err, TimestampTypeConfig, LogAppendTime))
	case info == nil:
		return Classify(err)
	case info.Configs == nil:
		return pipelines.Fatal(fmt.Errorf("%w; grant DescribeConfigs on the topic, so that such a record is a record error", err))
	}
	p.cluster.Topics.rejections.Store(topic, batchRejection{err, info})
	return pipelines.Abort(err)
}

// Produce takes ownership of records. It blocks while the buffer is full.
func (p *Producer) Produce(ctx context.Context, records []kgo.Record) error {
	return p.produceWithPromise(ctx, records, p.promise)
}

// ProduceWithCallback calls done when the client has finished with all records.
func (p *Producer) ProduceWithCallback(ctx context.Context, records []kgo.Record, done func()) error {
	pendingCount := len(records) // promises run one at a time
	return p.produceWithPromise(ctx, records, func(r *kgo.Record, err error) {
		p.promise(r, err)
		if pendingCount--; pendingCount == 0 {
			done()
		}
	})
}

func (p *Producer) produceWithPromise(ctx context.Context, records []kgo.Record, promise func(*kgo.Record, error)) error {
	topic := ""
	for i := range records {
		if records[i].Topic != topic {
			topic = records[i].Topic
			p.mu.Lock()
			p.topics[topic] = struct{}{}
			p.mu.Unlock()
		}
		p.Client.Produce(ctx, &records[i], promise)
	}
	return p.getFailure()
}

func (p *Producer) getFailure() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Flush waits until every record is acknowledged, and so blocks during an outage.
func (p *Producer) Flush(ctx context.Context) error {
	if err := p.Client.Flush(ctx); err != nil {
		return err
	}
	return p.getFailure()
}

// HasWrites reports whether anything was produced since the last PublishWrites.
func (p *Producer) HasWrites() bool { return len(p.topics) > 0 }

// PublishWrites notifies the process's consumers that the writes are committed.
func (p *Producer) PublishWrites() {
	p.cluster.Writes.add(slices.Collect(maps.Keys(p.topics)))
	clear(p.topics)
}

// Close fails the records that are still buffered.
func (p *Producer) Close() { p.Client.Close() }

// A partitioner honours a record's Partition, and otherwise acts as Java's does.
type partitioner struct{}

func (partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	const stickyBytes = 64 << 10
	return topicPartitioner{kgo.UniformBytesPartitioner(stickyBytes, true, true, nil).ForTopic(topic).(kgo.TopicBackupPartitioner)}
}

type topicPartitioner struct{ kgo.TopicBackupPartitioner }

func (p topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != PartitionByKey || r.Key != nil
}

func (p topicPartitioner) PartitionByBackup(r *kgo.Record, n int, backups kgo.TopicBackupIter) int {
	if r.Partition != PartitionByKey {
		return int(r.Partition)
	}
	return p.TopicBackupPartitioner.PartitionByBackup(r, n, backups)
}
