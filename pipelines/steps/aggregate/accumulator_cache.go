package aggregate

import (
	"cmp"
	"hash/crc32"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

const (
	// maxEpochBytes is the encoded size of states past which an operator stores and emits them
	// before the epoch ends. Decoded, they take several times that.
	maxEpochBytes = 8 << 20
	// maxEpochRows does the same for small states with no window, whose rows are most of their memory.
	maxEpochRows = 100_000
	// decodedSizeFactor estimates a state's size in memory from its encoded size.
	decodedSizeFactor = 2
	// minRowsPerFlush caps what one state counts toward a limit. A state above the limit
	// would otherwise be stored and loaded again for each of its entries.
	minRowsPerFlush = 8
)

// An accumulatorCache holds the states that an operator is working on, decoded. It merges
// entries into them and builds their results; the operator decides where they are stored.
type accumulatorCache struct {
	*aggregate
	table *table
	// size is the sum of the table's encoded states, each up to maxCountedSize.
	size, maxCountedSize int
	// maxMemory replaces the limits of an epoch, unless it is zero. rowOverhead is what a
	// row counts toward it beside its state.
	maxMemory, rowOverhead int
	next                   pipelines.Emit
	fail                   func(*record.Record, error)

	reader           wire.Reader
	sourcePartitions stateful.SourcePartitionCache
	out              record.Record
	before, state    []byte
}

// newAccumulatorCache limits the cache to w.StateMemory if the step waits for the end of its input.
func (a *aggregate) newAccumulatorCache(w *pipelines.Worker, waitsForEnd bool, next pipelines.Emit, fail func(*record.Record, error)) accumulatorCache {
	accumulator := accumulatorCache{
		aggregate: a, table: newTable(a.Value, w.Scope), next: next, fail: fail,
		maxCountedSize: maxEpochBytes / minRowsPerFlush, rowOverhead: rowBytes + accumulatorBytes*len(a.Value),
	}
	if waitsForEnd && w.StateMemory > 0 {
		accumulator.maxMemory = int(w.StateMemory)
		accumulator.maxCountedSize = accumulator.maxMemory / decodedSizeFactor / minRowsPerFlush
	}
	return accumulator
}

// isFull reports whether the operator must flush.
func (c *accumulatorCache) isFull() bool {
	if c.maxMemory > 0 {
		return len(c.table.rows)*c.rowOverhead+decodedSizeFactor*c.size > c.maxMemory
	}
	return c.size > maxEpochBytes || c.Window == nil && len(c.table.rows) > maxEpochRows
}

func (c *accumulatorCache) reset() {
	c.table.reset()
	c.size = 0
}

func (c *accumulatorCache) setRowSize(n, size int) {
	r := &c.table.rows[n]
	c.size, r.size = c.size+min(size, c.maxCountedSize)-min(int(r.size), c.maxCountedSize), int32(size)
}

// mergeEntry merges e into row n. If it does not, it has failed e's record.
func (c *accumulatorCache) mergeEntry(n int, e *stateful.Entry) (merged bool, _ error) {
	t := c.table
	size := int(t.rows[n].size) + len(e.Payload)
	if c.folds {
		grown, err := c.prepareFolds(n, &e.Record)
		if err != nil {
			c.fail(&e.Record, err)
			return false, nil
		}
		size += grown
	}

	// Merging may not grow the state at all, so near the limit it is measured, and undone if too large.
	nearLimit := size > int(c.MaxStateSize)
	if nearLimit {
		c.before = t.encode(c.before[:0], n)
	}
	if err := t.merge(n, e.Payload, &c.reader); err != nil {
		return false, err
	}
	if c.folds {
		c.advanceFolds(n)
	}
	if nearLimit {
		c.state = t.encode(c.state[:0], n)
		if size = len(e.Key.Data) + len(c.state); size > int(c.MaxStateSize) {
			t.clear(n)
			return false, cmp.Or(t.merge(n, c.before, &c.reader), c.rejectEntry(e, c.newStateSizeError()))
		}
	}

	c.setRowSize(n, size)
	r := &t.rows[n]
	if r.records++; c.Emit == emitEvery {
		r.timestamp, r.position = e.Record.Timestamp, toRowPosition(&e.Record.Position)
		return true, nil
	}
	r.timestamp = max(r.timestamp, e.Record.Timestamp)
	r.updatePosition(toRowPosition(&e.Record.Position))
	return true, nil
}

// updatePosition keeps the last of all positions.
func (r *row) updatePosition(p rowPosition) {
	if r.position.sourcePartition == nil || p.isAfter(r.position) {
		r.position = p
	}
}

func (c *accumulatorCache) prepareFolds(n int, r *record.Record) (grown int, _ error) {
	for i, accumulator := range c.table.accumulators {
		if fold, ok := accumulator.(*foldAccumulator); ok {
			if err := fold.prepareNextState(n, r); err != nil {
				return 0, c.table.wrapFieldError(i, err)
			}
			grown += len(fold.next.Data) - len(fold.rows[n].value.Data)
		}
	}
	return grown, nil
}

func (c *accumulatorCache) advanceFolds(n int) {
	for _, accumulator := range c.table.accumulators {
		if fold, ok := accumulator.(*foldAccumulator); ok {
			fold.rows[n] = foldState{value: fold.next, started: true}
		}
	}
}

// rejectEntry fails an entry. Unless it holds its record, the dead letter is
// the result of that entry only.
func (c *accumulatorCache) rejectEntry(e *stateful.Entry, cause error) error {
	if whole := c.folds || c.Window != nil && e.CombinedCount == 0; !whole {
		defer c.table.clear(scratchRow)
		if err := c.table.merge(scratchRow, e.Payload, &c.reader); err != nil {
			return err
		}
		e.Record.Key = e.Key
		if value, err := c.table.getResult(scratchRow); err == nil {
			e.Record.Value = value
		}
	}
	c.fail(&e.Record, cause)
	return nil
}

// buildResult puts row n into c.out, or fails it.
func (c *accumulatorCache) buildResult(n int, key record.Value, headers []record.Header) bool {
	r := &c.table.rows[n]
	value, err := c.table.getResult(n)
	c.out = record.Record{Key: key, Value: value, Headers: headers, Timestamp: r.timestamp, Position: r.position.toPosition()}
	if err != nil {
		c.out.Value = null // not a tombstone, should the dead letter be replayed
		c.fail(&c.out, err)
		return false
	}
	if c.out.SourcePartition.HasDigests() {
		c.out.SetDigest()
	}
	if c.Emit == emitUpdates {
		// A replay may get further within one commit, and must then give another meta.id.
		c.out.SubSequence = c.out.SubSequence<<32 | uint64(crc32.ChecksumIEEE(value.WithoutTypes(c.table.arena).Data))
	}
	return true
}
