package changelog

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// A Snapshot is a topic's id and offsets at one moment.
type Snapshot struct {
	// Time has no monotonic reading, which would stop while the machine sleeps.
	Time    time.Time
	TopicID client.TopicID
	// Ends are the high watermarks, since committed records may follow an open transaction.
	Starts, Ends map[int32]kadm.ListedOffset
}

// TakeSnapshot lists the offsets of a topic that has the given id.
func TakeSnapshot(ctx context.Context, cluster *client.Cluster, topic string, id client.TopicID) (*Snapshot, error) {
	now := time.Now().Round(0)
	starts, ends, err := cluster.ListBounds(ctx, topic)
	return &Snapshot{Time: now, TopicID: id, Starts: starts[topic], Ends: ends[topic]}, err
}

// The reasons why reading on cannot bring a local store up to date.
var (
	ErrNoTopicID      = errors.New("without topic ids, the local store may have been built from an earlier topic")
	ErrTopicRecreated = errors.New("the topic was deleted and created again")
	errOffsetMissing  = errors.New("the topic no longer has the offset that the local store had reached")
	errExpired        = errors.New("the local store is older than the topic's delete.retention.ms, and may have missed tombstones")
)

// ValidateCheckpoint says why a local store cannot resume, if it was built from the topic
// with that id up to offsets, and has every tombstone only from before syncTime.
func (s *Snapshot) ValidateCheckpoint(id client.TopicID, offsets map[int32]int64, syncTime time.Time, maxAge time.Duration) error {
	if id.DiffersFrom(s.TopicID) {
		return ErrTopicRecreated
	}
	for partition, offset := range offsets {
		if offset < s.Starts[partition].Offset || offset > s.Ends[partition].Offset {
			return errOffsetMissing
		}
	}
	if s.Time.Sub(syncTime) > maxAge {
		return errExpired
	}
	return nil
}
