package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

type writer struct {
	*sink
	producer *client.Producer
	// ownsProducer is false when the producer is that of the task's transaction.
	ownsProducer bool
}

// recordSlicePool holds *[]kgo.Record that the client has finished with.
var recordSlicePool = sync.Pool{New: func() any { return new([]kgo.Record) }}

func (w *writer) Write(ctx context.Context, records []record.Record) error {
	if err := w.renewOwnClient(ctx); err != nil {
		return err
	}
	out := recordSlicePool.Get().(*[]kgo.Record)
	*out = toKafkaRecords(*out, records)
	return w.producer.ProduceWithCallback(ctx, *out, func() {
		clear(*out)
		*out = (*out)[:0]
		recordSlicePool.Put(out)
	})
}

func (w *writer) WriteWithMetadata(ctx context.Context, records []record.Record) (func(int) pipelines.WriteMetadata, error) {
	if err := w.renewOwnClient(ctx); err != nil {
		return nil, err
	}
	out := toKafkaRecords(nil, records)
	getMetadata := func(i int) pipelines.WriteMetadata {
		return pipelines.WriteMetadata{Partition: out[i].Partition, Offset: out[i].Offset}
	}
	return getMetadata, w.producer.Produce(ctx, out)
}

func (w *writer) renewOwnClient(ctx context.Context) error {
	if !w.ownsProducer {
		return nil
	}
	return w.producer.RenewOutdatedClient(ctx)
}

// toKafkaRecords uses the memory of out, which must be cleared.
func toKafkaRecords(out []kgo.Record, records []record.Record) []kgo.Record {
	out = slices.Grow(out, len(records))[:len(records)]
	for i := range records {
		r, k := &records[i], &out[i]
		k.Topic, k.Partition, k.Key, k.Value = r.Target, r.TargetPartition, r.Key.Data, r.Value.Data
		k.Timestamp, k.Headers = time.UnixMilli(r.Timestamp), toKafkaHeaders(r.Headers)
	}
	return out
}

func (w *writer) Flush(ctx context.Context) error {
	if !w.ownsProducer {
		return nil // the backend's commit flushes
	}
	err := w.producer.Flush(ctx)
	w.producer.PublishWrites()
	return err
}

func (w *writer) Close() error {
	if w.ownsProducer {
		w.producer.Close()
	}
	return nil
}
