package aggregate

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A groupOperator runs an aggregate with no window. It decodes a key's state when an epoch
// first uses it, and stores it when the epoch ends. Under emit: final, whose input is
// bounded, it stores rows only when they exceed the worker's StateMemory.
type groupOperator struct {
	accumulatorCache
	// stores has, for each row, the store of its partition.
	stores []pipelines.Store
	// spilled has the stores that hold rows under emit: final.
	spilled []pipelines.Store
}

func (a *aggregate) newGroupOperator(w *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) *groupOperator {
	return &groupOperator{accumulatorCache: a.newAccumulatorCache(w, a.Emit == emitFinal, next, fail), stores: []pipelines.Store{scratchRow: nil}}
}

func (a *aggregate) NewOperator(w *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) pipelines.Operator {
	group := a.newGroupOperator(w, next, fail)
	operator := stateful.NewOperator(group, stateful.OperatorOptions{Header: a.header, DefersFlush: a.Emit == emitFinal})
	if a.Emit == emitFinal {
		return finalOperator{operator, group}
	}
	return operator
}

func (o *groupOperator) ProcessEntry(ctx context.Context, p *stateful.Partition, e *stateful.Entry) error {
	n, err := o.loadRow(e.Key, p.Store)
	if err != nil {
		return err
	}
	merged, err := o.mergeEntry(n, e)
	if merged && o.Emit == emitEvery {
		o.emitRow(n, o.table.keys[n], e.Record.Headers)
	}
	if err == nil && o.isFull() {
		err = o.Flush(ctx)
	}
	return err
}

// FireTimer is never called: the step does not use event time.
func (*groupOperator) FireTimer(context.Context, *stateful.Partition, stateful.Timer) error {
	return nil
}

// loadRow returns the row of key, with the stored state in it.
func (o *groupOperator) loadRow(key record.Value, store pipelines.Store) (n int, _ error) {
	n, added := o.table.find(key)
	if !added {
		return n, nil
	}
	o.stores = append(o.stores, store)
	state, err := store.Get(key.Data)
	if o.setRowSize(n, len(key.Data)+len(state)); state == nil || err != nil {
		return n, err
	}
	return n, o.decodeRow(n, state)
}

// encodeRow adds, under emit: final, what the result needs beside the accumulators.
func (o *groupOperator) encodeRow(n int) []byte {
	t := o.table
	if o.state = o.header.Append(o.state[:0]); o.Emit == emitFinal {
		o.state = binary.AppendVarint(wire.AppendFormat(o.state, t.keys[n].Format), t.rows[n].timestamp)
		o.state = stateful.AppendPosition(o.state, t.rows[n].position.toPosition())
	}
	o.state = t.encode(o.state, n)
	return o.state
}

func (o *groupOperator) decodeRow(n int, state []byte) (err error) {
	if state, err = o.header.Strip(state); err != nil {
		return err
	}
	if t := o.table; o.Emit == emitFinal {
		src := wire.NewReader(state)
		t.keys[n].Format, t.rows[n].timestamp = src.Format(), src.Int()
		position := stateful.ReadPosition(&src, &o.sourcePartitions)
		if t.rows[n].position, state = toRowPosition(&position), src.Rest(); src.Err() != nil {
			return src.Err()
		}
	}
	return o.table.merge(n, state, &o.reader)
}

func (o *groupOperator) emitRow(n int, key record.Value, headers []record.Header) {
	if o.buildResult(n, key, headers) {
		o.next(&o.out)
	}
}

func (o *groupOperator) Flush(ctx context.Context) error {
	for n := range o.table.rows {
		if o.table.rows[n].records == 0 {
			continue
		}
		if err := o.stores[n].Put(ctx, o.table.keys[n].Data, o.encodeRow(n)); err != nil {
			return err
		}
		if o.Emit == emitUpdates {
			o.emitRow(n, o.table.keys[n], nil)
		} else if o.Emit == emitFinal && !slices.Contains(o.spilled, o.stores[n]) {
			o.spilled = append(o.spilled, o.stores[n])
		}
	}
	o.dropRows()
	return nil
}

func (o *groupOperator) dropRows() {
	o.reset()
	clear(o.stores)
	o.stores = o.stores[:scratchRow+1]
}

// A finalOperator emits every key's result when the input ends, in key order.
type finalOperator struct {
	pipelines.Operator
	group *groupOperator
}

func (f finalOperator) AdvanceWatermark(ctx context.Context, _ int, inputEnded bool) ([]pipelines.Progress, error) {
	switch {
	case !inputEnded:
		return nil, nil
	case len(f.group.spilled) == 0:
		f.emitCachedRows()
		return nil, ctx.Err()
	default:
		return nil, f.emitStoredRows(ctx)
	}
}

func (f finalOperator) emitCachedRows() {
	t := f.group.table
	var order []int
	for n := range t.rows {
		if t.rows[n].records > 0 {
			order = append(order, n)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return bytes.Compare(t.keys[a].Data, t.keys[b].Data) })
	for _, n := range order {
		f.group.emitRow(n, t.keys[n], nil)
	}
	f.group.dropRows()
}

func (f finalOperator) emitStoredRows(ctx context.Context) error {
	o, t := f.group, f.group.table
	if err := o.Flush(ctx); err != nil {
		return err
	}
	stores := o.spilled
	o.spilled = nil
	return scanMerged(ctx, stores, func(key, state []byte) error {
		defer t.clear(scratchRow)
		err := o.decodeRow(scratchRow, state)
		if err == nil {
			o.emitRow(scratchRow, record.Value{Data: key, Format: t.keys[scratchRow].Format}, nil)
		}
		return err
	})
}
