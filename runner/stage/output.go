package stage

import (
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxOutputBytes is where a worker flushes its output before the end of its work item,
// so that a step that multiplies records cannot fill the memory.
const maxOutputBytes = 1 << 20

// An outputBatch is what a worker made of a work item, or of a part of one.
type outputBatch struct {
	// records has those for each of the stage's outputs.
	records        [][]record.Record
	deadLetters    []record.Record
	shuffleBatches []pipelines.ShuffleBatch
	progress       []pipelines.Progress
	size           int
	// failure comes after everything else in the batch.
	failure *RecordError
}

// dropInput removes what was made of the source record at position, which is the last
// that the batch holds anything of.
func (b *outputBatch) dropInput(position record.Position) {
	for i, records := range b.records {
		count := len(records)
		for count > 0 && isSameInput(records[count-1].Position, position) {
			count--
		}
		b.records[i] = records[:count]
	}
}

// isSameInput reports whether two records come from the same record of a source.
func isSameInput(a, b record.Position) bool {
	return a.SourcePartition == b.SourcePartition && a.Offset == b.Offset
}

// recordPool holds slices only. The bytes that records point to are left to the garbage
// collector, so nothing can be overwritten while it is in use.
var recordPool sync.Pool

// NewRecords returns an empty slice for [Graph.Submit].
func NewRecords() []record.Record {
	if pooled, ok := recordPool.Get().(*[]record.Record); ok {
		return *pooled
	}
	return nil
}

func recycleRecords(records []record.Record) {
	if cap(records) > 0 {
		clear(records)
		records = records[:0]
		recordPool.Put(&records)
	}
}

func (w *worker) addOutput(index int, r *record.Record) {
	if w.output.failure != nil {
		return
	}
	records := &w.output.records[index]
	if *records == nil {
		*records = NewRecords()
	}
	*records = append(*records, *r)
	w.addOutputSize(r.Size(), r.Position)
}

// addOutputSize flushes the output when it is full. That blocks until the collector has
// reached this work item.
func (w *worker) addOutputSize(size int, position record.Position) {
	w.output.size += size
	if w.output.size < maxOutputBytes || w.output.failure != nil {
		return
	}
	// If the attempt has ended, serve finds out at the end of the item.
	w.meters.excludeTime(func() { _ = w.flushOutput() })
	w.flushedAt = position
	w.resetOutput()
}

func (w *worker) flushOutput() error {
	for _, records := range w.output.records {
		w.stage.Tracker.AddRecords(records)
	}
	w.stage.Tracker.AddRecords(w.output.deadLetters)
	return send(w.stage.Ctx, w.item.results, w.output)
}

func (w *worker) resetOutput() {
	w.output = &outputBatch{records: make([][]record.Record, len(w.stage.plan.Outputs))}
}
