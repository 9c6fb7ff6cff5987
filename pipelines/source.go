package pipelines

import (
	"context"

	"github.com/pipectl/pipectl/pipelines/record"
)

// A Source is a configured system to read from. One that resumes after a restart sets
// [SourceProperties.Checkpointed] and opens a [CheckpointReader].
type Source interface {
	Properties() SourceProperties
	// Open starts reading after from, which is nil if nothing was committed. It is called
	// again only after an error marked with [Abort]. It is not called if the task has
	// a backend from a [BackendProvider], which reads the source itself.
	Open(ctx context.Context, env *Env, from Checkpoint) (Reader, error)
}

// SourceProperties are what the topology and the runner must know of a source.
type SourceProperties struct {
	Boundedness Boundedness
	// Checkpointed is set when a run resumes where the last one committed. The reader is then
	// a [CheckpointReader]. Another source resumes only if it shares state with such a one.
	Checkpointed bool
	// Replayable is set when every Open gives the same records from the start.
	Replayable bool
	// IsQueue is set when the reader is a [Queue], and Shared when instances share that.
	IsQueue, Shared bool
	// LacksTimestamps is set when records have only the time at which they were read, which
	// says nothing about them.
	LacksTimestamps bool
	// PassesTombstones is set when tombstones skip every step.
	PassesTombstones bool
	// Formats are those of keys and values, if they are the same on every instance. A value
	// in one of them can cross a shuffle without being decoded.
	Formats []*record.Format
}

// Boundedness tells whether a source ends.
type Boundedness int

// The degrees of boundedness, from the lowest.
const (
	// Unbounded sources run until they are stopped.
	Unbounded Boundedness = iota
	// Bounded sources end, but their records may arrive over time.
	Bounded
	// BoundedBatch sources have all their records from the start, as a file has.
	BoundedBatch
)

// Ends reports whether the source comes to an end by itself.
func (b Boundedness) Ends() bool { return b != Unbounded }

// A CheckedSource can read on past input that makes no record, such as a ragged
// row. It passes such input on as a record, so that it can become a dead letter.
type CheckedSource interface {
	// Check returns the record error of such a record, and else nil. It runs on
	// every core, after the source's interceptors.
	Check(r *record.Record) error
}

// A Reader is an open source. One goroutine uses it.
type Reader interface {
	// Read adds the available records to batch, until the batch is full. If none is
	// available it waits; when ctx ends first, it returns nil and loses nothing.
	// At the end of the input it returns [io.EOF] itself, perhaps with last records.
	// Any other error discards the epoch, and stops the pipeline unless marked with [Abort].
	//
	// Each record needs a [record.Position] with a SourcePartition, the same on every replay.
	Read(ctx context.Context, batch *Batch) error
	Close() error
}

// A Checkpoint is a position in a source. Only the source reads it, and versions it.
type Checkpoint []byte

// A CheckpointReader can resume. The backend stores its checkpoint with the state, after
// the sinks are flushed. Its methods are never called during a Read.
type CheckpointReader interface {
	Reader
	// Snapshot returns the position after all that was read. If stop is not nil, it leaves
	// out that record and all that was read after it.
	Snapshot(stop *record.Position) (Checkpoint, error)
	// Acknowledge tells the source's system that durable is stored. A crash may skip it.
	Acknowledge(ctx context.Context, durable Checkpoint) error
	// CaughtUp reports whether all is acknowledged that [Env.Once] asks for.
	CaughtUp(ctx context.Context) (bool, error)
}

// A PartitionedReader has several partitions, each with a [record.Watermark] that its
// checkpoint includes. Any other reader counts as one partition.
type PartitionedReader interface {
	CheckpointReader
	Partitions() SourcePartitions
}

// MaxRecordSize is the most bytes that a source accepts as one record.
const MaxRecordSize = 64 << 20

// batchBytes is where a batch is full, however few its records.
const batchBytes = 512 << 10

// A Batch is what one Read brings.
type Batch struct {
	Records []record.Record
	// Source is the index in [Task.Sources] of the records' source. A [BackendSession] sets
	// it, and SourceEnded with that source's last records.
	Source      int
	SourceEnded bool
	// Limit is the most records that the engine accepts.
	Limit int
	// ShuffleBatches come from a distributed backend, up to ShuffleBatchLimit.
	ShuffleBatches    []ShuffleBatch
	ShuffleBatchLimit int
	// Skipped is set when the reader moved past something that is no record,
	// so that even an empty batch is worth a commit.
	Skipped bool
	// Backlog is set when more input is known to be waiting. Without it, the source
	// counts as read to its end, and its partition may become idle.
	Backlog bool
	// Continues is set by a [BackendSession] whose sources have already read more, which the
	// next Read returns at once. The epoch cannot end before that.
	Continues bool
	// CommitNow asks the engine to end the epoch before the commit interval elapses.
	CommitNow bool

	size int
}

// Empty reports whether the reader is where it was before the Read.
func (b *Batch) Empty() bool {
	return len(b.Records) == 0 && len(b.ShuffleBatches) == 0 && !b.Skipped
}

// Add appends a copy of r.
func (b *Batch) Add(r *record.Record) {
	b.Records = append(b.Records, *r)
	b.size += r.Size()
}

// AddShuffleBatch appends a shuffle batch.
func (b *Batch) AddShuffleBatch(shuffleBatch ShuffleBatch) {
	b.ShuffleBatches = append(b.ShuffleBatches, shuffleBatch)
	b.size += len(shuffleBatch.Data)
}

// Full reports whether the reader must stop adding.
func (b *Batch) Full() bool {
	return len(b.Records) >= b.Limit || b.size >= batchBytes ||
		len(b.ShuffleBatches) > 0 && len(b.ShuffleBatches) >= b.ShuffleBatchLimit
}
