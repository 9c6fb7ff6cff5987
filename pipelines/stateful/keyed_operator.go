package stateful

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A KeyedProcessor is the logic of a [KeyedStep]. One goroutine calls it. An error stops the
// pipeline, except one from OnRecord that wraps [pipelines.ErrTooLarge], which fails the record.
type KeyedProcessor interface {
	// OnRecord is called for each record, late or not. It may change r and emit it.
	OnRecord(c *KeyContext, r *record.Record) error
	// OnTimer is called once the watermark reaches a timer, which is deleted by then. Timers
	// fire in order of time. All fire when a bounded input ends, including those that OnTimer
	// sets, so a repeating timer must stop once the watermark is [EndOfTime].
	OnTimer(c *KeyContext, value []byte) error
}

// A KeyContext is the current key during one call of a [KeyedProcessor]. The bytes that it
// provides are valid until the next write, and it copies those that it stores.
type KeyContext struct {
	Key record.Value
	// Time is the record's event time, or the timer's fire time. Without event time it is
	// the record's timestamp.
	Time int64

	// ctx is that of the operator's current call.
	ctx       context.Context
	step      *KeyedStep
	partition *Partition
	// origin is the record, or has the position of the one that set the timer.
	origin *record.Record
	// emitCount is the number of results that the call has made.
	emitCount uint64
	isTimer   bool

	arena                  *record.Arena
	next                   pipelines.Emit
	fail                   func(*record.Record, error)
	result                 record.Record
	keyBuffer, valueBuffer []byte
}

// Watermark returns the watermark of the key's shuffle partition: every timer up to it has
// expired. The watermark by which a record is late is in its EventTime.
func (c *KeyContext) Watermark() int64 { return c.partition.Watermark() }

func (c *KeyContext) getStateKey() []byte {
	c.keyBuffer = append(append(c.keyBuffer[:0], statePrefix), c.Key.Data...)
	return c.keyBuffer
}

// GetState returns the key's state, or nil.
func (c *KeyContext) GetState() ([]byte, error) {
	state, err := c.partition.Store.Get(c.getStateKey())
	if state == nil || err != nil {
		return nil, err
	}
	return c.step.header.Strip(state)
}

// PutState replaces the key's state, which stays until DeleteState.
func (c *KeyContext) PutState(state []byte) error {
	c.valueBuffer = append(c.step.header.Append(c.valueBuffer[:0]), state...)
	if err := c.checkSize(); err != nil {
		return err
	}
	return c.partition.Store.Put(c.ctx, c.getStateKey(), c.valueBuffer)
}

// DeleteState leaves the key's timers set.
func (c *KeyContext) DeleteState() error { return c.partition.Store.Put(c.ctx, c.getStateKey(), nil) }

func (c *KeyContext) checkSize() error {
	if size := len(c.Key.Data) + len(c.valueBuffer); size > c.step.spec.MaxStateSize {
		return fmt.Errorf("%w: the key's state would have %d bytes, and the limit is %d", pipelines.ErrTooLarge, size, c.step.spec.MaxStateSize)
	}
	return nil
}

// SetTimer sets or replaces the key's timer for fireTime. OnTimer gets value, which may be nil.
func (c *KeyContext) SetTimer(fireTime int64, value []byte) error {
	if c.step.spec.EventTime == nil {
		return errors.New("SetTimer requires KeyedOptions.EventTime")
	}
	if c.valueBuffer = c.step.header.Append(c.valueBuffer[:0]); c.step.options.TimersEmit {
		c.valueBuffer = AppendPosition(wire.AppendFormat(c.valueBuffer, c.Key.Format), c.origin.Position)
	}
	c.valueBuffer = append(c.valueBuffer, value...)
	if err := c.checkSize(); err != nil {
		return err
	}
	return c.partition.PutTimer(c.ctx, fireTime, c.Key.Data, c.valueBuffer)
}

// GetTimer returns the value of the key's timer for fireTime, or nil if that is not set.
func (c *KeyContext) GetTimer(fireTime int64) ([]byte, error) {
	stored, err := c.partition.GetTimer(fireTime, c.Key.Data)
	if stored == nil || err != nil {
		return nil, err
	}
	var origin record.Record
	return c.step.decodeTimer(stored, &origin)
}

// DeleteTimer does nothing if the key has no timer for fireTime.
func (c *KeyContext) DeleteTimer(fireTime int64) error {
	return c.partition.PutTimer(c.ctx, fireTime, c.Key.Data, nil)
}

// Forward emits the record that OnRecord got.
func (c *KeyContext) Forward(r *record.Record) { c.next(r) }

// Emit emits a copy of value, with the current key, Time for its timestamp and a meta.id of
// its own. OnTimer may call it only with [KeyedOptions.TimersEmit].
func (c *KeyContext) Emit(value record.Value) {
	if c.isTimer && !c.step.options.TimersEmit {
		panic("Emit in OnTimer requires KeyedOptions.TimersEmit")
	}
	if !value.IsNil() {
		value.Data = c.arena.Copy(value.Data)
	}
	key := record.Value{Data: c.arena.Copy(c.Key.Data), Format: c.Key.Format}
	c.result = record.Record{Key: key, Value: value, Timestamp: c.Time, Position: c.origin.Position, EventTime: c.origin.EventTime}
	c.emitCount++
	c.keyBuffer = binary.AppendUvarint(binary.AppendVarint(wire.AppendBool(c.keyBuffer[:0], c.isTimer), c.Time), c.emitCount)
	c.result.SubSequence = bits.RotateLeft64(c.result.SubSequence, 32) ^ uint64(crc32.ChecksumIEEE(c.keyBuffer))
	c.next(&c.result)
}

// Fail reports a record error for the record that OnRecord got. The error's message must
// hold none of the record's content.
func (c *KeyContext) Fail(r *record.Record, err error) { c.fail(r, err) }

// NewKeyedOperator returns an operator that calls processor for the records that the
// combiners of step send. The other arguments are those of [pipelines.StatefulStep.NewOperator].
func NewKeyedOperator(step *KeyedStep, processor KeyedProcessor, w *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) pipelines.Operator {
	adapter := &keyedAdapter{processor: processor, context: KeyContext{step: step, arena: &w.Scope.Arena, next: next, fail: fail}, eventTime: &record.EventTime{}}
	return NewOperator(adapter, OperatorOptions{Header: step.header, UsesEventTime: step.spec.EventTime != nil, TimersEmit: step.options.TimersEmit})
}

// A keyedAdapter makes a [KeyedProcessor] an [EntryProcessor].
type keyedAdapter struct {
	processor KeyedProcessor
	context   KeyContext
	// eventTime is that of the last call. Consecutive records often share it.
	eventTime   *record.EventTime
	timerOrigin record.Record
}

func (a *keyedAdapter) shareEventTime(eventTime record.EventTime) *record.EventTime {
	if *a.eventTime != eventTime {
		a.eventTime = new(eventTime)
	}
	return a.eventTime
}

func (a *keyedAdapter) ProcessEntry(ctx context.Context, p *Partition, e *Entry) error {
	c, r := &a.context, &e.Record
	eventTime, err := c.step.decodePayload(e)
	if err != nil {
		return err
	}
	c.ctx, c.partition, c.origin, c.Key, c.isTimer, c.emitCount = ctx, p, r, e.Key, false, 0
	if c.step.spec.EventTime != nil {
		c.Time, r.EventTime = e.Window.Start, a.shareEventTime(eventTime)
	} else if c.Time = r.Timestamp; eventTime.Window != nil {
		r.EventTime = &record.EventTime{Watermark: record.NoTime, Window: eventTime.Window}
	}
	return a.handleError(a.processor.OnRecord(c, r))
}

func (a *keyedAdapter) FireTimer(ctx context.Context, p *Partition, timer Timer) error {
	c, origin := &a.context, &a.timerOrigin
	*origin = record.Record{Key: record.Value{Data: timer.Key, Format: record.Text}, Timestamp: timer.Time}
	value, err := c.step.decodeTimer(timer.Value, origin)
	if err != nil {
		return err
	}
	if c.step.options.TimersEmit {
		origin.Key.Data, origin.EventTime = c.arena.Copy(timer.Key), a.shareEventTime(record.EventTime{Watermark: timer.Time})
	}
	c.ctx, c.partition, c.origin, c.Key, c.Time, c.isTimer, c.emitCount = ctx, p, origin, origin.Key, timer.Time, true, 0
	return a.handleError(a.processor.OnTimer(c, value))
}

func (a *keyedAdapter) handleError(err error) error {
	if c := &a.context; err != nil && errors.Is(err, pipelines.ErrTooLarge) && !c.isTimer {
		c.fail(c.origin, err)
		return nil
	}
	return err
}

func (a *keyedAdapter) Flush(context.Context) error {
	a.context.ctx, a.context.partition = nil, nil
	return nil
}
