package backend

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// State and the group's offsets can diverge: an empty group's offsets expire, someone
// moves them, a topic is deleted. So each refers to the other. The positions topic records
// the offsets that the state has reached, and each offset's metadata has the fingerprint
// of its state. Both are checked before anything is read.

// The labels under which a position stores the first record of its own partition, and of
// that partition's changelog. They identify topics that have no id.
const (
	partitionLabel = " first="
	changelogLabel = " changelog-first="
)

// A position is an offset in the topic that had this id.
type position struct {
	kadm.Offset
	topicID string
}

func decodePosition(key, value []byte) (position, error) {
	p := position{Offset: kadm.Offset{LeaderEpoch: -1}}
	offsetAndID, fields, known := strings.Cut(string(value), " "+formatName)
	_, err := fmt.Sscanf(string(key)+" "+offsetAndID, "%s %d %d %s", &p.Topic, &p.Partition, &p.At, &p.topicID)
	if p.Metadata = formatName + fields; !known || err != nil {
		return p, wire.ErrCorrupt
	}
	return p, nil
}

// A positionWriter adds the offsets of each epoch to its transaction.
type positionWriter struct {
	backend  *Backend
	producer *client.Producer
	stores   *storeSet
	// firstRecords caches those of topics without an id.
	firstRecords map[string]client.FirstRecords
}

func (w *positionWriter) write(ctx context.Context, offsets map[*consumer.Partition]int64, metadata string) error {
	var records []kgo.Record
	hasProgress := w.producer.HasWrites()
	for p, offset := range offsets {
		info, err := w.backend.cluster.Topics.Get(ctx, p.Topic, nil)
		if err != nil {
			return err
		}
		identity, err := w.formatFirstRecords(ctx, p, info.ID)
		if err != nil {
			return err
		}
		hasProgress = hasProgress || !p.IsShuffle()
		records = append(records, kgo.Record{
			Topic: w.backend.positionsTopics[0], Key: fmt.Appendf(nil, "%s %d", p.Topic, p.Number),
			Value: fmt.Appendf(nil, "%d %s %s", offset, info.ID, appendWatermark(metadata+identity, p.SourcePartition.Watermark)),
		})
	}
	if !hasProgress {
		return nil // only a shuffle's transaction markers were read
	}
	return w.producer.Produce(ctx, records)
}

// formatFirstRecords returns what the position of p stores about topics without an id.
func (w *positionWriter) formatFirstRecords(ctx context.Context, p *consumer.Partition, id client.TopicID) (_ string, err error) {
	var ofPartition, ofChangelog string
	if id.IsZero() {
		ofPartition, err = w.formatFirstRecord(ctx, partitionLabel, p.Topic, p.Number)
	}
	if store := w.stores.byPartition[p]; err == nil && store != nil && store.changelogID.IsZero() && store.hasChanges() {
		ofChangelog, err = w.formatFirstRecord(ctx, changelogLabel, store.topic, p.Number)
	}
	return ofPartition + ofChangelog, err
}

// formatFirstRecord returns "" for an empty partition. Once a partition has a record, it sends no more requests.
func (w *positionWriter) formatFirstRecord(ctx context.Context, label, topic string, partition int32) (_ string, err error) {
	if _, found := w.firstRecords[topic][partition]; !found {
		// The first record of a changelog may still be in the producer's buffer.
		if err := w.producer.Flush(ctx); err != nil {
			return "", err
		}
		if w.firstRecords[topic], _, err = w.backend.cluster.ListFirstRecords(ctx, topic); err != nil {
			return "", err
		}
	}
	first, found := w.firstRecords[topic][partition]
	if !found {
		return "", nil
	}
	return fmt.Sprintf("%s%d,%d", label, first.Offset, first.Timestamp), nil
}
