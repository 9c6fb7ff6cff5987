// Package changelog reads compacted topics into local stores. Restoring state, following
// a lookup's table and scanning stored state all use its [Reader].
package changelog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// NoEnd is the end offset of a partition that is followed indefinitely.
const NoEnd = math.MaxInt64

// A Reader reads the committed records of some partitions of one topic, outside any
// group. One goroutine uses it.
type Reader struct {
	cluster *client.Cluster
	topic   string
	cursors map[int32]*cursor
	// consumer is nil until the next Poll after Assign or Disconnect.
	consumer *kgo.Client
	sizer    client.FetchSizer
}

// A cursor has the offsets [next, end) that are left to read.
type cursor struct{ next, end int64 }

// NewReader returns a reader without partitions. Disconnect frees it.
func NewReader(cluster *client.Cluster, topic string) *Reader {
	return &Reader{cluster: cluster, topic: topic, cursors: map[int32]*cursor{}}
}

// Assign adds the offsets [from, end) of a partition. If the last of them were aborted or
// compacted, the first record beyond end is read too, since only that shows it.
func (r *Reader) Assign(partition int32, from, end int64) {
	r.Disconnect()
	r.cursors[partition] = &cursor{from, end}
}

// Stop ends a partition at its current offset.
func (r *Reader) Stop(partition int32) {
	c := r.cursors[partition]
	if c.end = min(c.end, c.next); r.consumer != nil {
		r.consumer.PauseFetchPartitions(map[string][]int32{r.topic: {partition}})
	}
}

// GetOffset returns the offset after the last that was read from partition.
func (r *Reader) GetOffset(partition int32) int64 { return r.cursors[partition].next }

// IsAtEnd reports whether partition has no offsets left.
func (r *Reader) IsAtEnd(partition int32) bool {
	return r.GetOffset(partition) >= r.cursors[partition].end
}

// CountRemaining returns the number of offsets that are left. No end may be [NoEnd].
func (r *Reader) CountRemaining() (count int64) {
	for _, c := range r.cursors {
		count += max(c.end-c.next, 0)
	}
	return count
}

// Poll visits the records of one fetch, for which it waits at most a second. A record for
// which visit fails is not counted as read. After an error, call Disconnect before Poll.
func (r *Reader) Poll(ctx context.Context, visit func(*kgo.Record) error) error {
	if err := r.connect(); err != nil {
		return err
	}
	pollCtx, cancel := context.WithTimeout(ctx, 2*client.FetchMaxWait)
	defer cancel()
	fetches := r.consumer.PollFetches(pollCtx)
	for change := range fetches.RecordsAll() {
		c := r.cursors[change.Partition]
		if c.next >= c.end {
			continue
		}
		if !change.Attrs.IsControl() {
			if err := visit(change); err != nil {
				return err
			}
		}
		if c.next = change.Offset + 1; c.next >= c.end {
			r.Stop(change.Partition)
		}
	}
	r.sizer.Resize(r.consumer)
	if err := fetches.Err(); ctx.Err() != nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("cannot read topic %s: %w", r.topic, cmp.Or(context.Cause(ctx), err))
	}
	return nil
}

func (r *Reader) connect() (err error) {
	if r.consumer != nil {
		return nil
	}
	offsets := map[int32]kgo.Offset{}
	for partition, c := range r.cursors {
		if c.next < c.end {
			offsets[partition] = kgo.NewOffset().At(c.next)
		}
	}
	r.consumer, err = r.cluster.NewClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.topic: offsets}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// A transaction marker may be a partition's last offset.
		kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(client.InitialFetchBytes),
		kgo.FetchMaxWait(client.FetchMaxWait),
		kgo.WithHooks(&r.sizer),
	)
	return err
}

// Disconnect closes the connections. A later Poll resumes at the same offsets.
func (r *Reader) Disconnect() {
	if r.consumer != nil {
		r.consumer.Close()
		r.consumer = nil
	}
}

// ScanCommitted visits all that is committed now to partitions of a topic, or to all if
// none is given. It does not wait for open transactions.
func ScanCommitted(ctx context.Context, cluster *client.Cluster, topic string, visit func(key, value []byte) error, partitions ...int32) error {
	starts, err := client.ListOffsets(ctx, cluster.Admin.ListStartOffsets, []string{topic})
	if err != nil {
		return err
	}
	ends, err := client.ListOffsets(ctx, cluster.Admin.ListCommittedOffsets, []string{topic})
	if err != nil {
		return err
	}
	reader := NewReader(cluster, topic)
	defer reader.Disconnect()
	for partition, end := range ends[topic] {
		if len(partitions) == 0 || slices.Contains(partitions, partition) {
			reader.Assign(partition, starts[topic][partition].Offset, end.Offset)
		}
	}
	for err == nil && reader.CountRemaining() > 0 {
		err = reader.Poll(ctx, func(change *kgo.Record) error { return visit(change.Key, change.Value) })
	}
	return err
}
