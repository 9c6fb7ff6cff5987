package backend

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// A transaction is a session's producer, which has a Kafka transaction open at all times if enabled.
type transaction struct {
	cluster  *client.Cluster
	producer *client.Producer
	// enabled is false under guarantee: at_least_once.
	enabled bool
}

func openTransaction(ctx context.Context, b *Backend) (_ *transaction, err error) {
	t := &transaction{cluster: b.cluster, enabled: b.group.Pipeline.Guarantee == pipelines.ExactlyOnce}
	var options []kgo.Opt
	if lingers := b.options.SinkLingers; len(lingers) > 0 {
		options = append(options, kgo.ProducerLinger(slices.Min(lingers)))
	}
	if t.enabled {
		options = append(options, kgo.TransactionalID(b.group.MemberName), kgo.TransactionTimeout(b.getTransactionTimeout()))
	}
	if t.producer, err = client.NewProducer(b.cluster, options...); err != nil {
		return nil, pipelines.Fatal(err)
	}
	for _, s := range b.steps {
		t.producer.LimitBatches(s.shuffleTopic, s.getMaxBatchSize())
		t.producer.LimitBatches(s.changelogTopic, s.getMaxBatchSize())
	}
	if !t.enabled {
		return t, nil
	}
	if _, _, err = t.producer.Client.ProducerID(ctx); err == nil {
		err = t.producer.Client.BeginTransaction()
	}
	if err != nil {
		t.producer.Close()
		return nil, fmt.Errorf("cannot start transactions as %s: %w", b.group.MemberName, err)
	}
	return t, nil
}

// commit flushes the writes, commits them with the offsets, and begins the next transaction.
// commitOffsets gets the transactional client, or nil.
func (t *transaction) commit(ctx context.Context, commitOffsets func(*kgo.Client) error) error {
	if err := t.producer.Flush(ctx); err != nil {
		return err
	}
	var transactional *kgo.Client
	if t.enabled {
		transactional = t.producer.Client
	}
	if err := commitOffsets(transactional); err != nil {
		return err
	}
	if t.enabled {
		if err := transactional.EndTransaction(ctx, kgo.TryCommit); err != nil {
			return err
		}
		if err := transactional.BeginTransaction(); err != nil {
			return err
		}
	}
	t.producer.PublishWrites()
	return nil
}

// close aborts the open transaction. If that fails, the broker times it out.
func (t *transaction) close() {
	if t.enabled && t.producer.HasWrites() {
		t.cluster.RunBestEffort("abort the transaction", func(ctx context.Context) error {
			if err := t.producer.Client.AbortBufferedRecords(ctx); err != nil {
				return err
			}
			return t.producer.Client.EndTransaction(ctx, kgo.TryAbort)
		})
	}
	t.producer.Close()
}
