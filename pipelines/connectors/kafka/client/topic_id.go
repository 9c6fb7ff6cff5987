package client

import (
	"context"
	"encoding/hex"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// A TopicID distinguishes a topic from an earlier one of the same name. It is
// zero on brokers without topic ids, such as Kafka before 2.8, so ids must not be
// compared with ==: two zero ids prove nothing, and an upgrade replaces a zero id.
type TopicID [16]byte

// String returns the prefix of the id that is stored with offsets.
func (id TopicID) String() string { return hex.EncodeToString(id[:8]) }

// IsZero reports whether the broker has no topic ids.
func (id TopicID) IsZero() bool { return id == TopicID{} }

// DiffersFrom reports whether both ids are known and belong to different topics.
func (id TopicID) DiffersFrom(other TopicID) bool { return id.DiffersFromStored(other.String()) }

// DiffersFromStored is DiffersFrom for the result of [TopicID.String].
func (id TopicID) DiffersFromStored(stored string) bool {
	return !id.IsZero() && !IsZeroStoredID(stored) && id.String() != stored
}

// IsZeroStoredID is IsZero for the result of [TopicID.String].
func IsZeroStoredID(stored string) bool { return strings.Trim(stored, "0") == "" }

// A FirstRecord is the oldest record of a partition. It identifies a topic that has no id.
type FirstRecord struct{ Offset, Timestamp int64 }

// FirstRecords has no entry for an empty partition.
type FirstRecords map[int32]FirstRecord

// ListFirstRecords also returns the response, for [FirstRecord.IsContradictedBy].
func (c *Cluster) ListFirstRecords(ctx context.Context, topic string) (FirstRecords, map[int32]kadm.ListedOffset, error) {
	listed, err := ListOffsets(ctx, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
		return c.Admin.ListOffsetsAfterMilli(ctx, 0, topics...)
	}, []string{topic})
	records := FirstRecords{}
	for number, first := range listed[topic] {
		if first.Timestamp >= 0 {
			records[number] = FirstRecord{first.Offset, first.Timestamp}
		}
	}
	return records, listed[topic], err
}

// IsContradictedBy reports whether a later listing of the partition shows that
// its topic was recreated. Retention and compaction only remove records, although
// a new leader may have removed fewer than the last.
func (r FirstRecord) IsContradictedBy(current kadm.ListedOffset) bool {
	switch {
	case current.Offset > r.Offset:
		return false
	case current.Timestamp < 0: // the partition is empty, and Offset is its end
		return true
	case current.Offset == r.Offset:
		return current.Timestamp != r.Timestamp
	default:
		return current.Timestamp > r.Timestamp
	}
}
