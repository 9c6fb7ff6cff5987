package stateful

import (
	"bytes"
	"encoding/binary"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A batch is sent when it reaches either limit. The runner sizes an operator's input in
// batches, so these also bound its smallest unit of work.
const (
	maxBatchEntries = 250
	// MaxBatchBytes is exceeded by the entry that fills a batch.
	MaxBatchBytes = 256 << 10
)

// The byte that follows the header in a batch of a step that uses event time.
const (
	entryBatch     = 0
	watermarkBatch = 1
)

// An Entry is one key's share of a shuffle batch. Once decoded, it points into the batch.
type Entry struct {
	Key record.Value
	// Record has a position and a timestamp, and the rest only if the operator needs it.
	Record record.Record
	// Payload is up to the step, such as a partial aggregate.
	Payload []byte

	// Window and CombinedCount are sent only by a step that uses event time.
	Window record.Window
	// CombinedCount is the number of records that Payload stands for, or zero if Record is complete.
	CombinedCount uint64
}

// A BatchWriter encodes entries into one batch for each partition. One goroutine uses it.
type BatchWriter struct {
	header        FormatHeader
	usesEventTime bool
	batches       []pendingBatch
	send          func(partition int32, data []byte)
}

type pendingBatch struct {
	data       []byte
	entryCount int
	// sourcePartitions numbers those that the batch has encoded in full.
	sourcePartitions map[*record.SourcePartition]uint64
}

// NewBatchWriter takes the last two arguments of [pipelines.StatefulStep.NewCombiner].
func NewBatchWriter(header FormatHeader, usesEventTime bool, partitionCount int, send func(int32, []byte)) *BatchWriter {
	w := &BatchWriter{header: header, usesEventTime: usesEventTime, batches: make([]pendingBatch, partitionCount), send: send}
	for i := range w.batches {
		w.batches[i].sourcePartitions = map[*record.SourcePartition]uint64{}
	}
	return w
}

// Write copies e into the batch of its key's partition, and sends that if it is full.
func (w *BatchWriter) Write(e *Entry) {
	partition := pipelines.PartitionOf(e.Key.Data, len(w.batches))
	b := &w.batches[partition]
	if b.entryCount == 0 {
		if b.data = w.header.Append(b.data[:0]); w.usesEventTime {
			b.data = append(b.data, entryBatch)
		}
	}
	if b.appendEntry(e); w.usesEventTime {
		b.data = binary.AppendUvarint(AppendWindow(b.data, e.Window), e.CombinedCount)
	}
	if b.entryCount >= maxBatchEntries || len(b.data) >= MaxBatchBytes {
		w.sendBatch(partition)
	}
}

// Flush sends every batch that has an entry.
func (w *BatchWriter) Flush() {
	for partition := range w.batches {
		w.sendBatch(int32(partition))
	}
}

func (w *BatchWriter) sendBatch(partition int32) {
	if b := &w.batches[partition]; b.entryCount > 0 {
		b.entryCount = 0
		clear(b.sourcePartitions)
		w.send(partition, bytes.Clone(b.data))
	}
}

func (b *pendingBatch) appendEntry(e *Entry) {
	r := &e.Record
	dst := wire.AppendValue(b.data, e.Key)
	if n, known := b.sourcePartitions[r.SourcePartition]; known {
		dst = binary.AppendUvarint(dst, n)
	} else {
		n = uint64(len(b.sourcePartitions))
		b.sourcePartitions[r.SourcePartition] = n
		dst = appendSourcePartition(binary.AppendUvarint(dst, n), r.SourcePartition)
	}
	dst = AppendContent(appendOffset(dst, &r.Position), r)
	b.data = wire.AppendBytes(dst, e.Payload)
	b.entryCount++
}

// A batchReader decodes what a [BatchWriter] wrote after the header.
type batchReader struct {
	wire.Reader
	usesEventTime    bool
	sourcePartitions []*record.SourcePartition
}

func (b *batchReader) reset(data []byte) {
	b.Reader, b.sourcePartitions = wire.NewReader(data), b.sourcePartitions[:0]
}

func (b *batchReader) readEntry(e *Entry) error {
	e.Key = b.Value()
	n := b.Uint()
	if n == uint64(len(b.sourcePartitions)) {
		b.sourcePartitions = append(b.sourcePartitions, readSourcePartition(&b.Reader, nil))
	}
	if n >= uint64(len(b.sourcePartitions)) || e.Key.IsNil() {
		return wire.ErrCorrupt
	}
	e.Record = record.Record{Position: readOffset(&b.Reader, b.sourcePartitions[n])}
	ReadContent(&b.Reader, &e.Record)
	if e.Payload = b.Bytes(); b.usesEventTime {
		e.Window, e.CombinedCount = ReadWindow(&b.Reader), b.Uint()
	}
	return b.Err()
}
