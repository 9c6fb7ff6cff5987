package main

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// An inputProducer loads input that is invisible to subjects until releaseInput.
//
// A read-committed consumer stops at the first record of an open transaction. The producer opens one on
// every partition, writes ordinary records behind it, and aborts it to release them all.
type inputProducer struct {
	next                   generator
	loader, trickler, gate *kgo.Client

	hiddenFrom offsets // where the latest open transaction begins
	ends       offsets // just after the last input record
}

func newInputProducer(kafka *cluster, j job, next generator) (*inputProducer, error) {
	producer := func(linger time.Duration) (*kgo.Client, error) {
		return kafka.newClient(
			kgo.DefaultProduceTopic(j.input()),
			kgo.ProducerBatchCompression(codecs[j.compression]),
			kgo.ProducerLinger(linger),
			kgo.MaxBufferedRecords(200_000),
			kgo.MaxBufferedBytes(64<<20),
			kgo.RecordRetries(10),
			// Keys go where the Java client puts them; keyless records are spread evenly.
			kgo.RecordPartitioner(kgo.UniformBytesPartitioner(16<<10, false, true, nil)),
		)
	}
	loader, loaderErr := producer(50 * time.Millisecond)
	trickler, tricklerErr := producer(5 * time.Millisecond)
	gate, gateErr := kafka.newClient(
		kgo.DefaultProduceTopic(j.input()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.RecordRetries(10),
		kgo.TransactionalID(j.name+"-gate"),
		kgo.TransactionTimeout(15*time.Minute), // the most that a broker allows by default
	)
	return &inputProducer{next: next, loader: loader, trickler: trickler, gate: gate}, cmp.Or(loaderErr, tricklerErr, gateErr)
}

func (f *inputProducer) close() {
	f.loader.Close()
	f.trickler.Close()
	f.gate.Close()
}

// loadBlocked appends the next n records, which become visible after releaseInput.
func (f *inputProducer) loadBlocked(ctx context.Context, n int) error {
	if err := f.gate.BeginTransaction(); err != nil {
		return err
	}
	blockers := make([]*kgo.Record, partitions)
	for p := range blockers {
		blockers[p] = &kgo.Record{Partition: int32(p), Timestamp: eventTime(0)}
	}
	if err := f.gate.ProduceSync(ctx, blockers...).FirstErr(); err != nil {
		return err
	}
	for p, blocker := range blockers {
		f.hiddenFrom[p] = blocker.Offset
	}
	return f.load(ctx, n)
}

// load appends the next n records.
func (f *inputProducer) load(ctx context.Context, n int) error {
	return f.produce(ctx, f.loader, n, func(int) {})
}

// produceAtRate is load with a producer's usual linger. It calls await before each record.
func (f *inputProducer) produceAtRate(ctx context.Context, n int, await func(i int)) error {
	return f.produce(ctx, f.trickler, n, await)
}

func (f *inputProducer) produce(ctx context.Context, client *kgo.Client, n int, await func(i int)) error {
	var failed error
	written := func(r *kgo.Record, err error) { // promises run one at a time
		if err != nil {
			failed = cmp.Or(failed, err)
			return
		}
		f.ends[r.Partition] = r.Offset + 1
	}
	for i := 0; i < n && ctx.Err() == nil; i++ {
		await(i)
		client.Produce(ctx, f.next(), written)
	}
	if err := cmp.Or(client.Flush(ctx), ctx.Err()); err != nil {
		return err
	}
	return failed
}

func (f *inputProducer) releaseInput(ctx context.Context) error {
	return f.gate.EndTransaction(ctx, kgo.TryAbort)
}
