//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// The input is steady and light, which leaves the machine to the recoveries.
const (
	feedInterval   = 50 * time.Millisecond
	recordsPerTick = 50
	linesPerTick   = 20
	wordsPerLine   = 10
	eventsPerTick  = 2 * windowPartitions

	forwardKeys   = 100
	distinctWords = 5000
	eventKeys     = 50

	// firstEventTime is in epoch milliseconds, as all event times are.
	firstEventTime = 1_700_000_000_000
)

// A generator writes the input of the pipelines, and notes it in their models.
type generator struct {
	models
	client *kgo.Client
	random *rand.Rand
	words  *rand.Zipf
	// eventTime moves with each tick, whatever the wall clock does.
	eventTime int64

	finishing chan struct{}
	goroutine sync.WaitGroup
	// These are set by start.
	ctx    context.Context
	cancel context.CancelFunc
	fail   func(error)
}

func newGenerator(kafka *cluster, seed uint64, l models) (*generator, error) {
	client, err := kafka.newClient(
		kgo.StopProducerOnDataLossDetected(),
		kgo.UnknownTopicRetries(-1),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	)
	random := rand.New(rand.NewPCG(seed, 1))
	return &generator{
		models: l, client: client, eventTime: firstEventTime,
		random: random, words: rand.NewZipf(random, 1.1, 1, distinctWords-1),
		finishing: make(chan struct{}), cancel: func() {},
	}, err
}

// start feeds in the background, and calls fail for a record that Kafka rejected.
func (f *generator) start(ctx context.Context, fail func(error)) {
	f.ctx, f.cancel = context.WithCancel(ctx)
	f.fail = fail
	f.tick() // so that there is something to catch up with
	f.goroutine.Go(func() {
		ticker := time.NewTicker(feedInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				f.tick()
			case <-f.finishing:
				return
			case <-f.ctx.Done():
				return
			}
		}
	})
}

// finish ends the input with every word once more, which brings each stored count
// into the output, and with events that close every window but their own.
func (f *generator) finish() {
	close(f.finishing)
	f.goroutine.Wait()
	for word := range uint64(distinctWords) {
		f.sendLine(word)
	}
	for partition := range windowPartitions {
		f.sendEvent(partition, f.eventTime+time.Minute.Milliseconds())
	}
}

func (f *generator) close() {
	f.cancel()
	f.goroutine.Wait()
	f.client.Close()
}

func (f *generator) tick() {
	for range recordsPerTick {
		n := f.random.IntN(forwardKeys)
		key := "k" + strconv.Itoa(n)
		f.send("forward-in", n%partitions, key, strconv.AppendInt(nil, f.forward.Feed(key), 10))
	}
	for range linesPerTick {
		var line [wordsPerLine]uint64
		for i := range line {
			line[i] = f.words.Uint64()
		}
		f.sendLine(line[:]...)
	}
	f.eventTime += feedInterval.Milliseconds()
	for i := range eventsPerTick {
		// Each partition's watermark is behind the last's, and an event may be late for some of its windows or all.
		partition := i % windowPartitions
		f.sendEvent(partition, f.eventTime-int64(partition%partitions)*windowAdvance-f.random.Int64N(windowSize+2*windowGrace))
	}
}

func (f *generator) sendEvent(partition int, at int64) {
	key, amount := "k"+strconv.Itoa(f.random.IntN(eventKeys)), f.random.Int64N(1<<40)
	f.windows.Feed(partition, key, at, amount)
	f.send(windowInputs[partition/partitions], partition%partitions, key, fmt.Appendf(nil, `{"time":%d,"amount":%d}`, at, amount))
}

func (f *generator) sendLine(words ...uint64) {
	var line []byte
	for _, n := range words {
		word := "w" + strconv.FormatUint(n, 10)
		f.wordcount.Feed(word)
		line = append(append(line, word...), ' ')
	}
	f.send("wordcount-in", f.random.IntN(partitions), "", line)
}

// send blocks while the client's buffer is full.
func (f *generator) send(topic string, partition int, key string, value []byte) {
	f.client.Produce(f.ctx, &kgo.Record{Topic: topic, Partition: int32(partition), Key: []byte(key), Value: value}, func(r *kgo.Record, err error) {
		if err != nil && f.ctx.Err() == nil {
			f.fail(fmt.Errorf("%w: feeding %s: %w", errSetup, r.Topic, err))
		}
	})
}
