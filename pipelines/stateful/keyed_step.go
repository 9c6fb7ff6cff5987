package stateful

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// KeyedOptions describe a [KeyedStep]. Signature, NewProcessor and DecodeState are required.
type KeyedOptions struct {
	// Signature names the step and every setting that its stored values depend on, as in
	// "dedupe=3600000;". State with another signature is rejected at start.
	Signature string
	// By is the key. If it is nil, the record's key is used.
	By      *expression.Shape
	Shuffle ShuffleConfig
	// EventTime is nil for a step that needs neither timers nor event time.
	EventTime *pipelines.EventTimeConfig
	// TimersEmit allows OnTimer to emit. Each timer then also stores the position of the
	// record that set it, so changing this needs a new Signature.
	TimersEmit bool
	// ForwardsInput and Changes are those of [pipelines.StateSpec].
	ForwardsInput bool
	Changes       pipelines.ChangeMode

	// NewProcessor is called once for each worker. Expressions are bound to w.Scope.
	NewProcessor func(w *pipelines.Worker) KeyedProcessor
	// DecodeState renders a key's state for `pipectl state`. The window may be nil. Any
	// goroutine may call it.
	DecodeState func(state []byte) (record.Value, *record.Window, error)
	// StateInTimers gives DecodeState the values of the timers instead.
	StateInTimers bool
}

// A KeyedStep sends each record whole to a [KeyedProcessor], in order within its key.
type KeyedStep struct {
	options KeyedOptions
	spec    pipelines.StateSpec
	header  FormatHeader
	// formats are those in which a value crosses the shuffle undecoded. An entry has their indexes.
	formats []*record.Format
}

// NewKeyedStep returns the step that b builds, which is a *[KeyedStep].
func NewKeyedStep(b *pipelines.Builder, options KeyedOptions) (pipelines.Step, error) {
	s := &KeyedStep{options: options, header: NewFormatHeader(options.Signature), formats: []*record.Format{nil, record.Text, record.JSON}}
	s.spec = pipelines.StateSpec{
		Signature: options.Signature, Partitions: options.Shuffle.Partitions, MaxStateSize: GetDefaultMaxStateSize(b),
		Changes: options.Changes, ForwardsInput: options.ForwardsInput,
	}
	if options.EventTime != nil {
		s.spec.EventTime = &pipelines.EventTimeSpec{
			EventTimeConfig: *options.EventTime, IsWindow: options.TimersEmit, Node: b.Node, EncodeUpdate: s.header.EncodeUpdate,
		}
	}
	for _, source := range b.Sources() {
		properties := source.Source.Properties()
		if s.formats = append(s.formats, properties.Formats...); properties.PassesTombstones && options.ForwardsInput {
			return nil, b.Node.Errorf("with tombstones: pass, a tombstone would overtake its key's records while they cross this step's shuffle, " +
				"and the deleted row would come back; use tombstones: skip")
		}
	}
	return s, nil
}

// Spec implements [pipelines.StatefulStep].
func (s *KeyedStep) Spec() pipelines.StateSpec { return s.spec }

// NewOperator implements [pipelines.StatefulStep].
func (s *KeyedStep) NewOperator(w *pipelines.Worker, next pipelines.Emit, fail func(*record.Record, error)) pipelines.Operator {
	return NewKeyedOperator(s, s.options.NewProcessor(w), w, next, fail)
}

// NewCombiner implements [pipelines.StatefulStep].
func (s *KeyedStep) NewCombiner(w *pipelines.Worker, partitionCount int, send func(int32, []byte)) pipelines.Combiner {
	sender := &recordSender{
		step: s, scope: w.Scope, keys: NewKeyReader(s.options.By, w.Scope), writer: NewBatchWriter(s.header, s.spec.EventTime != nil, partitionCount, send),
	}
	if s.spec.EventTime != nil {
		sender.times = s.spec.EventTime.NewReader(w.Scope)
	}
	return sender
}

// NewStateDecoder implements [pipelines.StatefulStep].
func (s *KeyedStep) NewStateDecoder() pipelines.StateDecoder { return keyedStateDecoder{s} }

// A recordSender is a combiner that combines nothing. An entry's window holds the record's
// event time and watermark, and its payload what a batch does not otherwise have of a record.
type recordSender struct {
	step  *KeyedStep
	scope *expression.Scope
	keys  KeyReader
	// times is nil without event time.
	times   *pipelines.EventTimeReader
	writer  *BatchWriter
	payload []byte
}

func (s *recordSender) Add(r *record.Record) (err error) {
	e, mayBeLate := Entry{Record: *r}, false
	if s.times != nil {
		if e.Window.Start, err = s.times.Read(r); err != nil {
			return err
		}
		e.Window.End, mayBeLate = s.step.spec.EventTime.ObserveWatermark(r, e.Window.Start)
	}
	if e.Key, err = s.keys.Read(r); err != nil {
		return err
	}
	if !slices.Contains(s.step.formats, r.Key.Format.WithoutTopic()) {
		e.Record.Key, err = decodeKey(r.Key, s.scope)
	}
	if err == nil && !slices.Contains(s.step.formats, r.Value.Format.WithoutTopic()) {
		e.Record.Value, err = r.Value.Decoded(&s.scope.Arena)
	}
	if err != nil {
		return err
	}
	if size := len(e.Key.Data) + e.Record.Size(); size > s.step.spec.MaxStateSize {
		return fmt.Errorf("%w: with its key it has %d bytes, and at most %d cross the shuffle", pipelines.ErrTooLarge, size, s.step.spec.MaxStateSize)
	}
	s.payload = append(s.payload[:0], s.step.getFormatIndex(e.Record.Key), s.step.getFormatIndex(e.Record.Value))
	if s.payload = wire.AppendBool(s.payload, mayBeLate); r.EventTime != nil && r.EventTime.Window != nil {
		s.payload = AppendWindow(s.payload, *r.EventTime.Window)
	}
	e.Payload = s.payload
	s.writer.Write(&e)
	return nil
}

func (s *recordSender) EndBatch() { s.writer.Flush() }
func (s *recordSender) EndEpoch() { s.writer.Flush() }

// getFormatIndex returns 0 for a typed value, whose format the batch itself has.
func (s *KeyedStep) getFormatIndex(v record.Value) byte {
	return byte(max(slices.Index(s.formats, v.Format.WithoutTopic()), 0))
}

// decodePayload restores the formats of e.Record, and returns its event time.
func (s *KeyedStep) decodePayload(e *Entry) (record.EventTime, error) {
	r, src := &e.Record, wire.NewReader(e.Payload)
	keyFormat, valueFormat := src.Uint(), src.Uint()
	eventTime := record.EventTime{Watermark: e.Window.End, MayBeLate: src.Bool()}
	if src.More() {
		eventTime.Window = new(ReadWindow(&src))
	}
	if max(keyFormat, valueFormat) >= uint64(len(s.formats)) || src.Err() != nil {
		return eventTime, wire.ErrCorrupt
	}
	r.Key.Format = cmp.Or(s.formats[keyFormat].ForTopic(r.SourcePartition.Name), r.Key.Format)
	r.Value.Format = cmp.Or(s.formats[valueFormat].ForTopic(r.SourcePartition.Name), r.Value.Format)
	return eventTime, nil
}

// decodeTimer returns the processor's part of a timer's value. With TimersEmit it also
// sets the key format and the position of origin.
func (s *KeyedStep) decodeTimer(stored []byte, origin *record.Record) ([]byte, error) {
	value, err := s.header.Strip(stored)
	if err != nil || !s.options.TimersEmit {
		return value, err
	}
	src := wire.NewReader(value)
	origin.Key.Format, origin.Position = src.Format(), ReadPosition(&src, nil)
	return src.Rest(), src.Err()
}

type keyedStateDecoder struct{ step *KeyedStep }

func (d keyedStateDecoder) DecodeKey(storedKey []byte) (key []byte, ok bool) {
	if d.step.options.StateInTimers {
		_, key, ok = CutTimerKey(storedKey)
		return key, ok
	}
	return bytes.CutPrefix(storedKey, []byte{statePrefix})
}

func (d keyedStateDecoder) DecodeState(state []byte) (_ record.Value, _ *record.Window, err error) {
	if d.step.options.StateInTimers {
		state, err = d.step.decodeTimer(state, new(record.Record))
	} else {
		state, err = d.step.header.Strip(state)
	}
	if err != nil {
		return record.Value{}, nil, err
	}
	return d.step.options.DecodeState(state)
}
