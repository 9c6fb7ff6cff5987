package kafka

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

const checkpointVersion = 1

// A checkpoint is the position of a source on the local backend.
type checkpoint map[consumer.PartitionID]partitionCheckpoint

type partitionCheckpoint struct {
	topicID client.TopicID
	// offset is the next to read.
	offset int64
	// Of the watermark, Time, LastRecordTime and Idle are stored. Time is [record.NoTime] if there is none.
	watermark record.Watermark
}

// encode sorts the partitions, so that equal checkpoints have equal bytes.
func (c checkpoint) encode() pipelines.Checkpoint {
	data := binary.AppendUvarint([]byte{checkpointVersion}, uint64(len(c)))
	compareIDs := func(a, b consumer.PartitionID) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Number, b.Number))
	}
	for _, id := range slices.SortedFunc(maps.Keys(c), compareIDs) {
		p := c[id]
		data = append(wire.AppendString(data, id.Topic), p.topicID[:]...)
		for _, number := range []int64{int64(id.Number), p.offset, p.watermark.Time, p.watermark.LastRecordTime} {
			data = binary.AppendVarint(data, number)
		}
		data = wire.AppendBool(data, p.watermark.Idle)
	}
	return data
}

// decodeCheckpoint returns an empty checkpoint for no data.
func decodeCheckpoint(data pipelines.Checkpoint) (checkpoint, error) {
	c := checkpoint{}
	if len(data) == 0 {
		return c, nil
	}
	if data[0] != checkpointVersion {
		return nil, fmt.Errorf("expected version %d, got %d", checkpointVersion, data[0])
	}
	src := wire.NewReader(data[1:])
	for range src.Count() {
		var p partitionCheckpoint
		id := consumer.PartitionID{Topic: string(src.Bytes())}
		copy(p.topicID[:], src.Take(uint64(len(p.topicID))))
		id.Number, p.offset = int32(src.Int()), src.Int()
		p.watermark = record.Watermark{Time: src.Int(), LastRecordTime: src.Int(), Idle: src.Bool()}
		c[id] = p
	}
	return c, src.Err()
}
