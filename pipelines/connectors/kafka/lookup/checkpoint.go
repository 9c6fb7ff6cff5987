package lookup

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/changelog"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// checkpointVersion 2 has the layout of 1, whose stores may lack rows with unreadable keys.
const checkpointVersion = 2

// A checkpoint says which records a table's store holds.
type checkpoint struct {
	topicID client.TopicID
	// syncTime is when the store last had every tombstone.
	syncTime time.Time
	// offsets has, for each partition from 0, that of the first record that the store may lack.
	offsets map[int32]int64
}

func (c *checkpoint) encode() []byte {
	data := binary.AppendVarint(append([]byte{checkpointVersion}, c.topicID[:]...), c.syncTime.UnixMilli())
	data = binary.AppendUvarint(data, uint64(len(c.offsets)))
	for partition := range int32(len(c.offsets)) {
		data = binary.AppendVarint(data, c.offsets[partition])
	}
	return data
}

func decodeCheckpoint(data []byte) (c checkpoint, err error) {
	if len(data) == 0 || data[0] < 1 || data[0] > checkpointVersion {
		return c, errors.New("the checkpoint has an unknown version")
	}
	src := wire.NewReader(data[1:])
	copy(c.topicID[:], src.Take(uint64(len(c.topicID))))
	c.syncTime, c.offsets = time.UnixMilli(src.Int()), map[int32]int64{}
	for partition := range int32(src.Count()) {
		c.offsets[partition] = src.Int()
	}
	return c, src.Err()
}

// countLag returns the number of offsets in snapshot that the store lacks.
func (c *checkpoint) countLag(snapshot *changelog.Snapshot) (lag int64) {
	for partition, offset := range c.offsets {
		lag += max(snapshot.Ends[partition].Offset-offset, 0)
	}
	return lag
}
