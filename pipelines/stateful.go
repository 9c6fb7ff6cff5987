package pipelines

import (
	"context"
	"hash/crc32"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A StatefulStep holds state for each key. It runs in two halves, and the shuffle between
// them brings all that concerns one key to one partition:
//
//	records -> Combiner -> shuffle -> Operator -> records
//
// Most steps implement neither half: stateful.NewKeyedStep builds both from a processor
// with keyed state and timers.
type StatefulStep interface {
	Spec() StateSpec
	// NewCombiner is called once for each worker that feeds the step.
	NewCombiner(w *Worker, partitionCount int, send func(partition int32, data []byte)) Combiner
	// NewOperator is called once for each worker. Its record errors go to fail.
	NewOperator(w *Worker, next Emit, fail func(*record.Record, error)) Operator
	NewStateDecoder() StateDecoder
}

// A StateSpec is what the topology and a backend must know of a stateful step.
type StateSpec struct {
	// Signature differs between configurations that cannot share stored state.
	Signature string
	// Partitions is the number that the user asked for, or zero.
	Partitions int
	// MaxStateSize bounds the bytes of one key's state.
	MaxStateSize int
	// Changes is the mode of the output.
	Changes ChangeMode
	// ForwardsInput is set when the output records are the input's own.
	ForwardsInput bool
	// EventTime is nil unless the step goes by event time. It is the same pointer in every call.
	EventTime *EventTimeSpec
}

// A Combiner is the half of a stateful step before the shuffle.
type Combiner interface {
	// Add takes a record, like an [Apply].
	Add(*record.Record) error
	// EndBatch follows each batch of records, and sends what must cross the shuffle in order.
	EndBatch()
	// EndEpoch sends all that is left.
	EndEpoch()
}

// An Operator is the half of a stateful step behind the shuffle. The batches of one
// partition all reach the same Operator, in order. Its errors stop the pipeline.
type Operator interface {
	ProcessBatch(ctx context.Context, batch ShuffleBatch) error
	// Flush stores and emits what has changed in the epoch.
	Flush(ctx context.Context) error
	// AdvanceWatermark follows each Flush. It fires what is due in the partitions that got
	// a batch in the epoch, but emits at most budget results for each. The Operator then
	// holds no Store, so a partition can move between epochs. inputEnded is set in the last
	// epoch of a bounded task, for a step that gets no [WatermarkUpdate].
	AdvanceWatermark(ctx context.Context, budget int, inputEnded bool) ([]Progress, error)
}

// Progress is how far one partition of a step that goes by event time has come.
type Progress struct {
	Partition int32
	// Watermark is a time that no later result of the partition will be late for.
	Watermark    int64
	EmittedCount int
	// Unfinished is set when the budget ran out.
	Unfinished bool
}

// A StateDecoder shows a step's stored state. One goroutine uses it.
type StateDecoder interface {
	// DecodeKey returns the user's key for a stored key, unless that is one of the step's
	// own. A user's key has a stored key for each of its windows.
	DecodeKey(storedKey []byte) (key []byte, ok bool)
	// DecodeState returns a state as a result, with its window if it has one.
	DecodeState(state []byte) (record.Value, *record.Window, error)
}

// A ShuffleBatch carries the entries of many keys, or a [WatermarkUpdate], to one partition.
type ShuffleBatch struct {
	// Step is an index of [Task.StatefulSteps].
	Step      int
	Partition int32
	Data      []byte
	// Store is the partition's state. The backend sets it on arrival.
	Store Store
}

// PartitionOf returns the partition that holds key's state. Stored state
// depends on it, so it can never change.
func PartitionOf(key []byte, partitionCount int) int32 {
	return int32(crc32.ChecksumIEEE(key) % uint32(partitionCount))
}
