package record

import (
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// SourceKind tells how an origin's name and offsets are to be read.
// The numbers are part of the shuffle format.
type SourceKind uint8

// The kinds of origin.
const (
	// FromTopic has a topic for its name, and Kafka offsets.
	FromTopic SourceKind = 1
	// FromFile has a path (or "stdin") for its name, and line numbers from 1.
	FromFile SourceKind = 2
	// FromCounter has a source's name, and indexes from 0.
	FromCounter SourceKind = 3
	// FromQueue is one job, with its id for a name.
	FromQueue SourceKind = 4
	// FromDocument is FromFile for a JSON document, whose items are counted from 1.
	FromDocument SourceKind = 5
)

// An SourcePartition is one ordered stream of records, such as a partition or a file.
// All its records share one SourcePartition, which does not change.
type SourcePartition struct {
	Kind SourceKind
	Name string
	// Partition is a topic's partition, or a file's rank in its source.
	Partition int32
	// Method is what a job was asked to do.
	Method string
	// Watermark is that of a topic's partition, if a step goes by event time.
	Watermark *Watermark
}

// HasDigests reports whether another run may find other records at the same offsets.
func (o *SourcePartition) HasDigests() bool { return o.Kind != FromTopic && o.Kind != FromQueue }

// A Position tells where a record came from. It is the same on every replay.
type Position struct {
	SourcePartition *SourcePartition
	Offset          int64
	// SubSequence tells apart, and orders, the records that were made from one input.
	// It is zero for a record that was never split.
	SubSequence uint64
	// Digest is a hash of the record's content, where the same offset may hold another
	// record in the next run, as in a file. Elsewhere it is zero.
	Digest uint64
}

// DigestOf returns the [Position.Digest] of a record's content. It is never zero.
func DigestOf(content []byte) uint64 { return max(xxhash.Sum64(content), 1) }

// Location names the position for people, without any of the record's content.
func (p Position) Location() string {
	switch p.SourcePartition.Kind {
	case FromTopic:
		return fmt.Sprintf("topic %s, partition %d, offset %d", p.SourcePartition.Name, p.SourcePartition.Partition, p.Offset)
	case FromFile:
		return fmt.Sprintf("%s, line %d", p.SourcePartition.Name, p.Offset)
	case FromDocument:
		return fmt.Sprintf("%s, item %d", p.SourcePartition.Name, p.Offset)
	case FromQueue:
		return "job " + p.SourcePartition.Name
	default:
		return fmt.Sprintf("%s, index %d", p.SourcePartition.Name, p.Offset)
	}
}

// AppendID appends meta.id, which users store as an idempotency key: its
// spelling must not change.
func (p Position) AppendID(dst []byte) []byte {
	dst = append(dst, p.SourcePartition.Name...)
	if p.SourcePartition.Kind == FromTopic {
		dst = strconv.AppendInt(append(dst, ':'), int64(p.SourcePartition.Partition), 10)
	}
	if p.SourcePartition.Kind != FromQueue {
		dst = strconv.AppendInt(append(dst, ':'), p.Offset, 10)
	}
	if p.Digest != 0 {
		dst = strconv.AppendUint(append(dst, ':'), p.Digest, 16)
	}
	if p.SubSequence != 0 {
		dst = strconv.AppendUint(append(dst, '.'), p.SubSequence, 10)
	}
	return dst
}
