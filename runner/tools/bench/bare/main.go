// Bare runs one of the benchmark's workloads as a minimal franz-go loop, in transactions. It is the upper bound,
// so it does nothing that the job can do without: it is a single process, and any error ends it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A job turns input records into output records.
type job interface {
	// process owns the record, and must emit or recycle it.
	process(r *kgo.Record, emit func(*kgo.Record)) error
	// flush emits what the job has held back, ahead of a commit.
	flush(emit func(*kgo.Record))
}

var jobs = map[string]job{
	"forward":   forward{},
	"transform": &transform{},
	"wordcount": &wordcount{counters: make(map[string]*counter)},
}

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bare:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 || jobs[args[0]] == nil {
		return errors.New("usage: bare WORKLOAD")
	}
	interval, err := time.ParseDuration(os.Getenv("COMMIT_INTERVAL"))
	if err != nil {
		return fmt.Errorf("COMMIT_INTERVAL: %w", err)
	}
	debug.SetGCPercent(400) // little is live, so the default would collect every few fetches

	partitioner := kgo.ManualPartitioner() // a record keeps its key, and so its partition
	if args[0] == "wordcount" {
		partitioner = kgo.StickyKeyPartitioner(nil)
	}
	session, err := kgo.NewGroupTransactSession(
		kgo.SeedBrokers(strings.Split(os.Getenv("KAFKA_BROKERS"), ",")...),
		kgo.ConsumerGroup(os.Getenv("NAME")),
		kgo.TransactionalID(os.Getenv("NAME")),
		kgo.ConsumeTopics(os.Getenv("IN")),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.WithPools(&recordPool{}),
		kgo.DefaultProduceTopic(os.Getenv("OUT")),
		kgo.DefaultProduceTopicAlways(),
		kgo.RecordPartitioner(partitioner),
		kgo.ProducerBatchCompression(codecs[os.Getenv("COMPRESSION")]),
		kgo.ProducerLinger(50*time.Millisecond),
		kgo.MaxBufferedRecords(100_000),
	)
	if err != nil {
		return err
	}
	defer session.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for ctx.Err() == nil {
		if err := transact(ctx, session, jobs[args[0]], interval); err != nil {
			return err
		}
	}
	return nil
}

// transact processes records for one interval, or until ctx ends, and commits.
func transact(ctx context.Context, session *kgo.GroupTransactSession, job job, interval time.Duration) error {
	polling, cancel := context.WithTimeout(ctx, interval)
	defer cancel()
	committing := context.Background() // a stop signal must not cut a commit short

	var produceErr error
	produced := func(r *kgo.Record, err error) { // promises run one at a time
		if produceErr == nil {
			produceErr = err
		}
		r.Recycle()
	}
	emit := func(r *kgo.Record) { session.Produce(committing, r, produced) }

	if err := session.Begin(); err != nil {
		return err
	}
	for polling.Err() == nil {
		fetches := session.PollFetches(polling)
		if err := fetches.Err(); err != nil && !errors.Is(err, polling.Err()) {
			return err
		}
		for r := range fetches.RecordsAll() {
			if err := job.process(r, emit); err != nil {
				return err
			}
		}
	}
	job.flush(emit)

	// End would commit despite a failed produce.
	if err := session.Client().Flush(committing); err != nil {
		return err
	}
	if produceErr != nil {
		return produceErr
	}
	committed, err := session.End(committing, kgo.TryCommit)
	if err == nil && !committed {
		return errors.New("a transaction was aborted")
	}
	return err
}
