package backend

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Session is one group membership with its transactions. It implements [pipelines.BackendSession].
type Session struct {
	backend *Backend
	member  *consumer.Member
	// metadata is what every committed offset says of the state.
	metadata string
	// transaction is nil if the task writes nothing to the cluster.
	transaction *transaction
	// These are nil without stateful steps.
	stores    *storeSet
	positions *positionWriter
	purger    *purger

	// epochStart is when the epoch's first record or shuffle batch was read, and epochSize counts both.
	epochStart time.Time
	epochSize  int
}

// Open implements [pipelines.Backend].
func (b *Backend) Open(ctx context.Context, env *pipelines.Env) (pipelines.BackendSession, error) {
	s := &Session{backend: b, metadata: b.steps.formatMetadata()}
	s.member = b.group.NewMember(listener{s})
	if err := s.open(ctx, env); err != nil {
		return nil, errors.Join(client.Classify(err), s.Close())
	}
	return s, nil
}

func (s *Session) open(ctx context.Context, env *pipelines.Env) (err error) {
	b := s.backend
	if err := b.group.RefreshTopics(ctx); err != nil {
		return err
	}
	// This comes first, because it ends the transaction of a predecessor that crashed,
	// which would block the offsets.
	if len(b.options.SinkLingers)+len(b.steps) > 0 {
		if s.transaction, err = openTransaction(ctx, b); err != nil {
			return err
		}
	}
	committed, err := b.group.FetchOffsets(ctx)
	if err != nil {
		return err
	}
	if len(b.steps) > 0 {
		if err := b.checkOffsets(ctx, committed, s.transaction.enabled); err != nil {
			return err
		}
		local, err := env.OpenState(b.task, !b.cluster.Embedded)
		if err != nil {
			return pipelines.Fatal(err)
		}
		s.stores, s.purger = newStoreSet(local), &purger{backend: b, lastPurge: time.Now()}
		s.positions = &positionWriter{b, s.transaction.producer, s.stores, map[string]client.FirstRecords{}}
	}
	return s.member.Join(ctx, func(topic string) bool { return len(committed[topic]) > 0 })
}

// GetProducer returns the transaction's producer if that writes to cluster, and else nil.
func (s *Session) GetProducer(cluster *client.Cluster) *client.Producer {
	if cluster != s.backend.cluster || s.transaction == nil {
		return nil
	}
	return s.transaction.producer
}

// Read implements [pipelines.Reader].
func (s *Session) Read(ctx context.Context, batch *pipelines.Batch) (err error) {
	if batch.Source, err = s.member.Read(ctx, batch); s.epochSize == 0 {
		s.epochStart = time.Now()
	}
	s.epochSize += len(batch.Records) + len(batch.ShuffleBatches)
	batch.CommitNow = batch.CommitNow || len(batch.ShuffleBatches) > 0 && s.stores.local.Full()
	return err
}

// CountPartitions implements [pipelines.BackendSession].
func (s *Session) CountPartitions(step int) int {
	return int(s.backend.steps[step].changelogInfo.Partitions)
}

// Partitions implements [pipelines.BackendSession].
func (s *Session) Partitions(source int) pipelines.SourcePartitions {
	return s.member.GetSourcePartitions(source)
}

// Send writes every batch to its shuffle topic, also one for a partition that this instance owns.
func (s *Session) Send(ctx context.Context, batches []pipelines.ShuffleBatch) ([]pipelines.ShuffleBatch, error) {
	records := make([]kgo.Record, len(batches))
	for i, batch := range batches {
		records[i] = kgo.Record{Topic: s.backend.steps[batch.Step].shuffleTopic, Partition: batch.Partition, Value: batch.Data}
	}
	return nil, s.transaction.producer.Produce(ctx, records)
}

// Commit implements [pipelines.BackendSession].
func (s *Session) Commit(ctx context.Context, stop *record.Position) error {
	offsets := s.member.GetReadOffsets(stop)
	if err := s.commitEpoch(ctx, offsets); err != nil {
		return client.Classify(fmt.Errorf("cannot commit: %w", err))
	}
	s.member.MarkCommitted(offsets)
	if s.epochSize = 0; s.stores == nil {
		return nil
	}
	s.purger.startIfDue(s.member)
	return s.stores.saveIfDue()
}

// commitEpoch makes an epoch durable. All that it wrote follows from partitions that
// are part of the commit, so a transaction always holds offsets, by which the group
// fences a member that has lost its partitions.
func (s *Session) commitEpoch(ctx context.Context, offsets map[*consumer.Partition]int64) error {
	if s.positions != nil {
		if err := s.positions.write(ctx, offsets, s.metadata); err != nil {
			return err
		}
	}
	commitOffsets := func(producer *kgo.Client) error {
		getMetadata := func(p *consumer.Partition) string { return appendWatermark(s.metadata, p.SourcePartition.Watermark) }
		return s.member.CommitOffsets(ctx, offsets, getMetadata, producer)
	}
	if s.transaction == nil || !s.transaction.producer.HasWrites() {
		return commitOffsets(nil)
	}
	return s.transaction.commit(ctx, commitOffsets)
}

// CaughtUp implements [pipelines.BackendSession].
func (s *Session) CaughtUp(ctx context.Context) (bool, error) { return s.member.IsGroupCaughtUp(ctx) }

// Close discards what is not committed.
func (s *Session) Close() error {
	s.member.Cancel()
	s.reportTimeout()
	var errs []error
	if s.stores != nil && s.member.IsCommitted() {
		if err := s.stores.save(); pipelines.ClassOf(err) != pipelines.AbortError {
			errs = append(errs, err)
		}
		s.purger.purgeOnClose(s.member)
	}
	if s.transaction != nil {
		s.transaction.close()
	}
	if errs = append(errs, s.member.Close()); s.stores != nil {
		errs = append(errs, s.stores.local.Close())
	}
	return errors.Join(errs...)
}

// reportTimeout logs why an epoch was aborted, if it timed out. The engine makes the
// next one smaller; if it cannot be, it gets a longer timeout instead.
func (s *Session) reportTimeout() {
	b, elapsed := s.backend, time.Since(s.epochStart)
	if s.transaction == nil || !s.transaction.enabled || s.epochSize == 0 || elapsed < b.getTransactionTimeout() {
		return
	}
	b.cluster.Log.Warn("the steps and sinks took longer than transaction_timeout allows", "took", elapsed.Round(time.Second), "allowed", b.getTransactionTimeout())
	if s.epochSize == 1 {
		b.minTimeout = 2 * elapsed
	}
}
