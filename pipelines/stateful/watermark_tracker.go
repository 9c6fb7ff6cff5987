package stateful

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// EndOfTime is the watermark once the input has ended. It is after every event time, and
// can be added to without overflow.
const EndOfTime = 1 << 62

// minEndedTime is the watermark from which one partition counts as ended. An upstream step
// reports EndOfTime less its lag.
const minEndedTime = EndOfTime / 2

// A watermarkTracker derives one partition's watermark from the updates that it has
// received, and never from the wall clock, so a replay gives the same one.
type watermarkTracker struct {
	// watermark never decreases. The step's grace is already subtracted.
	watermark int64
	// inputs is the union of all updates, sorted by stream and partition.
	inputs pipelines.WatermarkUpdate
}

func (t *watermarkTracker) load(store pipelines.Store, header FormatHeader) error {
	data, err := store.Get(watermarkKey)
	if data == nil || err != nil {
		return err
	}
	if data, err = header.Strip(data); err != nil {
		return err
	}
	src := wire.NewReader(data)
	t.watermark, t.inputs = src.Int(), readUpdate(&src)
	return src.Err()
}

func (t *watermarkTracker) save(ctx context.Context, store pipelines.Store, header FormatHeader) error {
	return store.Put(ctx, watermarkKey, appendUpdate(binary.AppendVarint(header.Append(nil), t.watermark), t.inputs))
}

// applyUpdate replaces the partition counts, so an update that has any must have those of
// every stream. A stream that is no longer listed stops holding the watermark back.
func (t *watermarkTracker) applyUpdate(update pipelines.WatermarkUpdate, grace int64) {
	if len(update.PartitionCounts) > 0 {
		t.inputs.PartitionCounts = update.PartitionCounts
	}
	for _, w := range update.Watermarks {
		if i, found := slices.BinarySearchFunc(t.inputs.Watermarks, w, comparePartitions); found {
			w.Time = max(w.Time, t.inputs.Watermarks[i].Time)
			t.inputs.Watermarks[i] = w
		} else {
			t.inputs.Watermarks = slices.Insert(t.inputs.Watermarks, i, w)
		}
	}
	if t.watermark = max(t.watermark, t.combineInputs()-grace); update.Ended {
		t.watermark = EndOfTime
	}
}

// combineInputs returns the lowest watermark of the active partitions, or the highest if all
// are idle. A partition that has ended counts only once all have: beside idle ones, it
// would otherwise expire every timer there will ever be.
func (t *watermarkTracker) combineInputs() int64 {
	missingCount := 0
	for _, count := range t.inputs.PartitionCounts {
		missingCount += count
	}
	var lowestActive, lowestEnded, idleAdvance, highest int64 = EndOfTime, EndOfTime, EndOfTime, record.NoTime
	endedCount, openCount := 0, 0
	for _, w := range t.inputs.Watermarks {
		count, listed := t.inputs.PartitionCounts[w.Stream]
		if !listed {
			continue
		}
		if int(w.Partition) < count { // or else it was added since the partitions were counted
			missingCount--
		}
		if w.Time >= minEndedTime {
			endedCount, lowestEnded = endedCount+1, min(lowestEnded, w.Time)
			continue
		}
		if openCount, highest, idleAdvance = openCount+1, max(highest, w.Time), min(idleAdvance, w.IdleAdvance); !w.Idle {
			lowestActive = min(lowestActive, w.Time)
		}
	}
	switch {
	case missingCount > 0:
		return record.NoTime
	case openCount == 0 && endedCount > 0:
		return lowestEnded
	case highest == record.NoTime:
		return record.NoTime
	case lowestActive == EndOfTime:
		return highest + idleAdvance
	default:
		return lowestActive
	}
}

func comparePartitions(a, b pipelines.PartitionWatermark) int {
	return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Partition, b.Partition))
}

// EncodeUpdate is the EncodeUpdate of the step's [pipelines.EventTimeSpec].
func (h FormatHeader) EncodeUpdate(update pipelines.WatermarkUpdate) []byte {
	return appendUpdate(append(h.Append(nil), watermarkBatch), update)
}

func appendUpdate(dst []byte, update pipelines.WatermarkUpdate) []byte {
	dst = binary.AppendUvarint(wire.AppendBool(dst, update.Ended), uint64(len(update.PartitionCounts)))
	for _, stream := range slices.Sorted(maps.Keys(update.PartitionCounts)) {
		dst = binary.AppendUvarint(wire.AppendString(dst, stream), uint64(update.PartitionCounts[stream]))
	}
	dst = binary.AppendUvarint(dst, uint64(len(update.Watermarks)))
	for i, w := range update.Watermarks {
		if i > 0 && w.Stream == update.Watermarks[i-1].Stream {
			dst = wire.AppendBytes(dst, nil)
		} else {
			dst = wire.AppendString(dst, w.Stream)
		}
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(w.Partition)), w.Time)
		dst = binary.AppendVarint(wire.AppendBool(dst, w.Idle), w.IdleAdvance)
	}
	return dst
}

func readUpdate(src *wire.Reader) pipelines.WatermarkUpdate {
	update := pipelines.WatermarkUpdate{Ended: src.Bool(), PartitionCounts: map[string]int{}}
	for range src.Count() {
		stream := string(src.Bytes())
		update.PartitionCounts[stream] = int(src.Uint())
	}
	stream := ""
	for range src.Count() {
		if name := src.Bytes(); name != nil {
			stream = string(name)
		}
		update.Watermarks = append(update.Watermarks, pipelines.PartitionWatermark{Stream: stream, Partition: int32(src.Int()), Time: src.Int(), Idle: src.Bool(), IdleAdvance: src.Int()})
	}
	return update
}
