package aggregate

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/bits"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A windowOperator runs tumbling and hopping windows. A window is stored as the timer that
// closes it, whose stored key is also the key of its row.
type windowOperator struct {
	accumulatorCache
	step *windowed
	// locations has one for each row.
	locations []rowLocation
	// lastLate has, by partition index, the last record that was rejected as late.
	lastLate map[int32]lateRecord
	// eventTime is that of the last result, which the next often shares.
	eventTime *record.EventTime
	scratch   []byte
}

// A lateRecord is valid within its epoch, for which partition stands.
type lateRecord struct {
	partition *stateful.Partition
	id        string
}

// A rowLocation is the partition and window of a row.
type rowLocation struct {
	partition *stateful.Partition
	window    record.Window
	// stored is set if the store has an earlier state of it.
	stored bool
}

func (w *windowed) newWindowOperator(worker *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) *windowOperator {
	return &windowOperator{
		accumulatorCache: w.newAccumulatorCache(worker, !w.eventTime.HasWatermark, next, fail),
		step:             w, lastLate: map[int32]lateRecord{}, locations: []rowLocation{scratchRow: {}},
	}
}

func (w *windowed) NewOperator(worker *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) pipelines.Operator {
	windows := w.newWindowOperator(worker, next, fail)
	options := stateful.OperatorOptions{
		Header: w.header, UsesEventTime: true, Grace: w.grace, Lag: w.gap, TimersEmit: w.Emit == emitFinal,
		DefersFlush: !w.eventTime.HasWatermark && w.Emit == emitFinal,
	}
	if w.gap > 0 {
		windows.rowOverhead += sessionKeyBytes
		return stateful.NewOperator(&sessionOperator{windowOperator: windows, byKey: map[string]*sessions{}}, options)
	}
	if w.Emit == emitFinal {
		options.TimerCache = windows
	}
	return stateful.NewOperator(windows, options)
}

func (o *windowOperator) ProcessEntry(ctx context.Context, p *stateful.Partition, e *stateful.Entry) error {
	if e.Window.End <= p.Watermark() {
		return o.rejectLateEntry(p, e)
	}
	stored := o.getTimerKey(e.Window, e.Key)
	n, added := o.table.find(record.Value{Data: stored, Format: e.Key.Format})
	if added {
		if err := o.loadRow(n, rowLocation{partition: p, window: e.Window}, stored); err != nil {
			return err
		}
	}
	merged, err := o.mergeEntry(n, e)
	if merged && o.Emit == emitEvery {
		o.emitRow(n, o.getUserKey(n), e.Window, e.Record.Headers)
	}
	if err == nil && o.isFull() {
		err = o.Flush(ctx)
	}
	return err
}

func (o *windowOperator) rejectLateEntry(p *stateful.Partition, e *stateful.Entry) error {
	cause := "the record is late: its window closed while its partition was idle, or before that was added"
	switch {
	case e.CombinedCount > 0:
		cause = fmt.Sprintf("this is the result of %d late records: their window closed while their partition was idle, or before that was added", e.CombinedCount)
	case o.step.advance < o.step.length:
		// A record's entries are consecutive, the latest window first. They share one dead letter.
		late := lateRecord{p, string(e.Record.AppendID(nil))}
		if o.lastLate[p.Index] == late {
			return nil
		}
		o.lastLate[p.Index] = late
		cause = fmt.Sprintf("the record is late for its windows that end by %s, and counts in any later ones: they closed while its partition was idle",
			time.UnixMilli(e.Window.End).UTC().Format(time.RFC3339Nano))
	}
	return o.rejectEntry(e, &pipelines.LateError{Records: int(max(e.CombinedCount, 1)), Cause: cause})
}

// getTimerKey returns a window's key in the store, in scratch.
func (o *windowOperator) getTimerKey(window record.Window, key record.Value) []byte {
	o.scratch = stateful.AppendTimerKey(o.scratch[:0], o.step.getFireTime(window), key.Data)
	return o.scratch
}

func (o *windowOperator) getUserKey(n int) record.Value {
	return record.Value{Data: o.table.keys[n].Data[stateful.TimerKeyOverhead:], Format: o.table.keys[n].Format}
}

// loadRow fills the new row n from the store.
func (o *windowOperator) loadRow(n int, location rowLocation, stored []byte) error {
	state, err := location.partition.Store.Get(stored)
	location.stored = state != nil
	o.locations = append(o.locations, location)
	if o.setRowSize(n, len(stored)+len(state)); state == nil || err != nil {
		return err
	}
	_, _, err = o.decodeRow(n, state)
	return err
}

func (o *windowOperator) decodeRow(n int, state []byte) (window record.Window, keyFormat *record.Format, err error) {
	if state, err = o.header.Strip(state); err != nil {
		return window, nil, err
	}
	src := wire.NewReader(state)
	window, keyFormat = stateful.ReadWindow(&src), src.Format()
	position := stateful.ReadPosition(&src, &o.sourcePartitions)
	o.table.rows[n].position = toRowPosition(&position)
	if err := src.Err(); err != nil {
		return window, nil, err
	}
	return window, keyFormat, o.table.merge(n, src.Rest(), &o.reader)
}

// storeRow puts row n into the store, and emits it if it is an update.
func (o *windowOperator) storeRow(ctx context.Context, n int, key record.Value) error {
	location := o.locations[n]
	o.state = wire.AppendFormat(stateful.AppendWindow(o.header.Append(o.state[:0]), location.window), key.Format)
	o.state = o.table.encode(stateful.AppendPosition(o.state, o.table.rows[n].position.toPosition()), n)
	err := location.partition.PutTimer(ctx, o.step.getFireTime(location.window), key.Data, o.state)
	if o.Emit == emitUpdates {
		o.emitRow(n, key, location.window, nil)
	}
	return err
}

func (o *windowOperator) Flush(ctx context.Context) error {
	for n := range o.table.rows {
		if o.table.rows[n].records > 0 {
			if err := o.storeRow(ctx, n, o.getUserKey(n)); err != nil {
				return err
			}
		}
	}
	o.dropRows()
	return nil
}

func (o *windowOperator) dropRows() {
	o.reset()
	clear(o.locations)
	o.locations = o.locations[:scratchRow+1]
}

func (o *windowOperator) FireTimer(_ context.Context, _ *stateful.Partition, timer stateful.Timer) error {
	if o.Emit != emitFinal {
		return nil
	}
	defer o.table.clear(scratchRow)
	window, format, err := o.decodeRow(scratchRow, timer.Value)
	if err == nil {
		o.emitRow(scratchRow, record.Value{Data: o.table.arena.Copy(timer.Key), Format: format}, window, nil)
	}
	return err
}

func (o *windowOperator) VisitCachedTimers(visit func(p *stateful.Partition, fireTime int64, n int)) {
	for n, location := range o.locations {
		if o.table.rows[n].records > 0 {
			visit(location.partition, location.window.End, n)
		}
	}
}

func (o *windowOperator) FireCachedTimer(ctx context.Context, n int) error {
	location := o.locations[n]
	o.emitRow(n, o.getUserKey(n), location.window, nil)
	if o.table.rows[n].records = 0; !location.stored {
		return nil
	}
	return location.partition.Store.Put(ctx, o.table.keys[n].Data, nil)
}

func (o *windowOperator) emitRow(n int, key record.Value, window record.Window, headers []record.Header) {
	o.table.rows[n].timestamp = o.step.getLastInstant(window)
	if o.buildResult(n, key, headers) {
		o.emitResult(window)
	}
}

// emitResult emits o.out as a result of window.
func (o *windowOperator) emitResult(window record.Window) {
	if o.eventTime == nil || *o.eventTime.Window != window {
		o.eventTime = &record.EventTime{Watermark: o.step.getLastInstant(window), Window: new(window)}
	}
	// One record can be the last of several windows, each of which needs a meta.id of its own.
	o.state = wire.AppendBool(stateful.AppendWindow(o.state[:0], window), o.out.Value.IsNil())
	o.out.EventTime, o.out.SubSequence = o.eventTime, bits.RotateLeft64(o.out.SubSequence, 32)^uint64(crc32.ChecksumIEEE(o.state))
	o.next(&o.out)
}
