package aggregate

import (
	"cmp"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
)

const (
	// maxCombinerBytes is the memory past which a combiner sends all that it has.
	maxCombinerBytes = 24 << 20
	// rowBytes and accumulatorBytes are about what a row and each of its accumulators take.
	rowBytes         = 128
	accumulatorBytes = 48
)

type combiner struct {
	*aggregate
	scope  *expression.Scope
	keys   stateful.KeyReader
	writer *stateful.BatchWriter
	table  *table
	size   int
	// rowLimit is the size past which a key's partial state is sent, so that no
	// entry outgrows the state's limit by combining.
	rowLimit int
	// windows has each row's, unless the step has none. The key of a row starts
	// with prefix bytes that are not the user's.
	windows []record.Window
	prefix  int
	partial []byte
}

func (a *aggregate) NewCombiner(w *pipelines.Worker, partitions int, send func(int32, []byte)) pipelines.Combiner {
	return a.newCombiner(w, partitions, send)
}

func (a *aggregate) newCombiner(w *pipelines.Worker, partitions int, send func(int32, []byte)) *combiner {
	return &combiner{
		aggregate: a, scope: w.Scope, keys: stateful.NewKeyReader(a.By, w.Scope), writer: stateful.NewBatchWriter(a.header, a.Window != nil, partitions, send),
		table: newTable(a.Value, w.Scope), rowLimit: min(stateful.MaxBatchBytes, int(a.MaxStateSize)/4),
	}
}

func (c *combiner) Add(r *record.Record) error {
	key, uncombinable, err := c.evaluate(r, r.Timestamp)
	switch {
	case err != nil:
		return err
	case uncombinable:
		return c.sendUncombined(key, r, record.Window{}, false)
	}
	n, _ := c.findRow(key)
	c.addToRow(n, r)
	return nil
}

// evaluate evaluates r in each accumulator, and reports whether r cannot be combined.
func (c *combiner) evaluate(r *record.Record, eventTime int64) (key record.Value, uncombinable bool, err error) {
	if key, err = c.keys.Read(r); err != nil {
		return key, false, err
	}
	t, size := c.table, len(key.Data)
	t.eventTime = eventTime
	for i, accumulator := range t.accumulators {
		n, err := accumulator.evaluate(r)
		if err != nil {
			return key, false, t.wrapFieldError(i, err)
		}
		size += n
	}
	return key, c.isOrdered() || isJob(r) || size > c.rowLimit, nil
}

func (c *combiner) findRow(key record.Value) (n int, added bool) {
	if n, added = c.table.find(key); added {
		c.size += rowBytes + accumulatorBytes*len(c.table.accumulators) + len(key.Data)
	}
	return n, added
}

// addToRow adds r, which was evaluated, to row n. It may flush, which invalidates every row.
func (c *combiner) addToRow(n int, r *record.Record) {
	row := &c.table.rows[n]
	row.timestamp = max(row.timestamp, r.Timestamp)
	row.updatePosition(toRowPosition(&r.Position))
	row.records++
	for _, accumulator := range c.table.accumulators {
		grown := accumulator.add(n, r)
		row.size += int32(grown)
		c.size += grown
	}
	if int(row.size) > c.rowLimit {
		c.sendRow(n)
	}
	if c.size > maxCombinerBytes {
		c.EndEpoch()
	}
}

// sendUncombined sends r, which was evaluated, as an entry of its own. If the operator
// may reject it, the entry includes the record for its dead letter, if that fits.
func (c *combiner) sendUncombined(key record.Value, r *record.Record, window record.Window, mayBeRejected bool) error {
	e := stateful.Entry{Key: key, Record: record.Record{Position: r.Position, Timestamp: r.Timestamp}, Window: window, CombinedCount: 1}
	if c.isOrdered() {
		e.Record.Headers = r.Headers
	}
	for _, accumulator := range c.table.accumulators {
		accumulator.add(scratchRow, r)
	}
	e.Payload = c.takeState(scratchRow)
	freeBytes := int(c.MaxStateSize) - len(key.Data) - len(e.Payload)
	if c.folds || mayBeRejected {
		if whole, err := stateful.DecodeRecord(r, c.scope); err == nil && whole.Size() <= freeBytes {
			e.Record, e.CombinedCount = whole, 0
		} else if c.folds {
			return cmp.Or(err, c.newStateSizeError())
		}
	}
	if e.Record.Size() > freeBytes {
		return c.newStateSizeError()
	}
	c.writer.Write(&e)
	return nil
}

// sendRow sends a row's partial state, if it has any record.
func (c *combiner) sendRow(n int) {
	r := &c.table.rows[n]
	if r.records == 0 {
		return
	}
	e := stateful.Entry{Key: c.table.keys[n], Record: record.Record{Position: r.position.toPosition(), Timestamp: r.timestamp}, Payload: c.takeState(n)}
	if c.windows != nil {
		e.Key.Data, e.Window, e.CombinedCount = e.Key.Data[c.prefix:], c.windows[n], uint64(r.records)
	}
	c.writer.Write(&e)
	c.size -= int(r.size)
	*r = row{head: r.head, timestamp: record.NoTime}
}

// takeState empties a row, and returns its state, which is valid until the next call.
func (c *combiner) takeState(n int) []byte {
	c.partial = c.table.encode(c.partial[:0], n)
	c.table.clear(n)
	return c.partial
}

func (c *combiner) EndBatch() {
	if c.isOrdered() {
		c.writer.Flush()
	}
}

func (c *combiner) EndEpoch() {
	for n := range c.table.rows {
		c.sendRow(n)
	}
	c.writer.Flush()
	c.table.reset()
	c.size = 0
	if c.windows != nil {
		c.windows = c.windows[:scratchRow+1]
	}
}

// isJob reports whether r needs an outcome of its own, and so cannot be combined.
func isJob(r *record.Record) bool { return r.SourcePartition.Kind == record.FromQueue }
