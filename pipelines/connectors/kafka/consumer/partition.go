package consumer

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A PartitionID names a partition of a topic.
type PartitionID struct {
	Topic  string
	Number int32
}

// A Partition is one that the group has assigned to a [Member].
type Partition struct {
	PartitionID
	// TopicID is for a [Listener] to set and use.
	TopicID         client.TopicID
	SourcePartition *record.SourcePartition
	// Source is an index of [Group.Subscriptions] and Step one of [Group.Shuffles]. One of the two is -1.
	Source, Step int
	// Store is the state of a shuffle's partition, which is not read until this is set.
	Store pipelines.Store
	// Next is the offset after what was read, and Committed the group's. Either is -1 if there is none.
	Next, Committed int64

	revoked atomic.Bool
	fetched []*kgo.Record
	paused  bool
	// stableEnd is the last stable offset at the last fetch.
	stableEnd int64
	// probedEnd is the high watermark at probeTime, when the partition was last checked for idleness.
	probedEnd int64
	probeTime time.Time
}

// IsShuffle reports whether the partition holds shuffle batches.
func (p *Partition) IsShuffle() bool { return p.Step >= 0 }

// IsRevoked may be called on any goroutine.
func (p *Partition) IsRevoked() bool { return p.revoked.Load() }

// An offsetRange is the offsets [from, to) of a partition, read into one batch.
type offsetRange struct {
	partition *Partition
	from, to  int64
}

// readRanges is what was read since the last commit, in order.
type readRanges []offsetRange

// include makes p part of the next commit, even if nothing is read from it.
func (r *readRanges) include(p *Partition) { *r = append(*r, offsetRange{p, p.Next, p.Next}) }

func (r *readRanges) getOffsets(stop *record.Position) map[*Partition]int64 {
	offsets := map[*Partition]int64{}
	for _, read := range *r {
		if stop != nil && read.partition.SourcePartition == stop.SourcePartition && read.from <= stop.Offset && stop.Offset < read.to {
			offsets[read.partition] = stop.Offset
			break
		}
		offsets[read.partition] = read.to
	}
	return offsets
}
