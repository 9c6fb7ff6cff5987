package pipelines

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/timestamp"
	"github.com/pipectl/pipectl/schema"
)

// EventTimeConfig has the options of every step that goes by event time.
type EventTimeConfig struct {
	Time      *expression.Expr `yaml:"time" doc:"The event time: a time, text that spells one, or epoch milliseconds. Defaults to the record's timestamp, which a source's event_time sets; over a file or stdin, a window needs one of the two, or a step that sets timestamp. A dedupe and the window after it share it, so it is needed on only one."`
	Idle      time.Duration    `yaml:"idle" default:"1m" min:"100ms" doc:"How long a source partition that is read to its end may bring nothing, before the watermark advances without it."`
	MaxFuture time.Duration    `yaml:"max_future" default:"1h" max:"3650d" doc:"How far an event time may be ahead of the wall clock. A record further ahead fails, and advances no watermark."`
}

// An EventTimeSpec is how a stateful step uses event time. The step fills in the first
// fields, and loading completes it from the nodes around the step.
type EventTimeSpec struct {
	EventTimeConfig
	// AdvanceWhenIdle lets the watermark follow the wall clock while all partitions are idle.
	AdvanceWhenIdle bool
	// IsWindow is set when results get timestamps of their own, and are emitted as time
	// advances. That includes any step whose timers emit.
	IsWindow bool
	// Node is the mapping that has the options.
	Node *schema.Node
	// EncodeUpdate returns the data of a [ShuffleBatch]. At the end of an epoch the runner
	// sends one to every partition, behind all of the epoch's other batches.
	EncodeUpdate func(WatermarkUpdate) []byte

	// HasWatermark is false when the end of the input is the only time there is, as for a file.
	HasWatermark bool
}

// A WatermarkStrategy is how the watermarks of a source's partitions advance.
type WatermarkStrategy struct {
	EventTimeConfig
	AdvanceWhenIdle bool
	// Step is the one step whose combiners advance the watermarks, by the records that reach
	// it. If it is nil they advance at the source, by Time, and each record carries its own.
	Step *Node
}

// A WatermarkUpdate carries watermarks to a step's partitions. An empty one only makes
// a partition continue firing its expired timers.
type WatermarkUpdate struct {
	// PartitionCounts has, by stream, the number of partitions that must report.
	PartitionCounts map[string]int
	Watermarks      []PartitionWatermark
	// Ended is set when no record will follow.
	Ended bool
}

// A PartitionWatermark is the watermark of one partition of a topic, a source or an upstream step.
type PartitionWatermark struct {
	Stream    string
	Partition int32
	Time      int64
	Idle      bool
	// IdleAdvance is how many milliseconds an idle partition adds to the time.
	IdleAdvance int64
}

// SourcePartitions are those of one source in a [BackendSession], which commits the
// [record.Watermark] of each with its position. The methods are called between epochs.
type SourcePartitions interface {
	// CountPartitions returns the number of partitions of each stream, whoever reads them.
	CountPartitions(ctx context.Context) (map[string]int, error)
	// ListOwned returns the partitions that this instance reads now.
	ListOwned() []*record.SourcePartition
	// FindReadToEnd tells which of partitions have nothing left to read.
	FindReadToEnd(ctx context.Context, partitions []*record.SourcePartition) (map[*record.SourcePartition]bool, error)
	// IncludeInCommit makes a partition part of the next commit, which then fails if
	// another instance owns it by now.
	IncludeInCommit(*record.SourcePartition)
}

// A LateError is the record error for what comes after its window has closed.
// It never stops a pipeline.
type LateError struct {
	// Records is more than one for records that were combined already.
	Records int
	Cause   string
}

func (e *LateError) Error() string { return e.Cause }

// minEventTime is in 1700. Any window around it is still a time to expressions.
const minEventTime = -8_520_336_000_000

// An EventTimeReader finds the event times of one worker's records.
type EventTimeReader struct {
	// time is nil when the record's timestamp is used.
	time      *expression.Evaluator
	maxFuture time.Duration
	// limit is maxFuture after the last reading of the wall clock.
	limit int64
}

// NewReader returns a reader for the goroutine that owns scope.
func (c *EventTimeConfig) NewReader(scope *expression.Scope) *EventTimeReader {
	reader := &EventTimeReader{maxFuture: c.MaxFuture, limit: record.NoTime}
	if c.Time != nil {
		reader.time = c.Time.Bind(scope)
	}
	return reader
}

// Read returns the event time of r in epoch milliseconds, or a record error.
func (t *EventTimeReader) Read(r *record.Record) (millis int64, err error) {
	if millis = r.Timestamp; t.time != nil {
		if millis, err = EvaluateEventTime(t.time, r); err != nil {
			return 0, fmt.Errorf("time: %w", err)
		}
	} else if r.EventTime == nil {
		if err = timestamp.CheckEpoch(millis, time.Millisecond); err != nil {
			return 0, fmt.Errorf("the record's timestamp: %w, as in `event_time: from_epoch_s(to_epoch_ms(timestamp))`", err)
		}
	}
	if millis < minEventTime {
		return 0, errors.New("the event time is before the year 1700")
	}
	if millis <= t.limit {
		return millis, nil
	}
	if t.limit = time.Now().Add(t.maxFuture).UnixMilli(); millis > t.limit {
		return 0, fmt.Errorf("the event time is more than max_future (%s) ahead of the wall clock", t.maxFuture)
	}
	return millis, nil
}

// EvaluateEventTime returns the result of e in epoch milliseconds.
func EvaluateEventTime(e *expression.Evaluator, r *record.Record) (int64, error) {
	d, err := e.Datum(r)
	switch {
	case err != nil:
		return 0, err
	case d.Kind == expression.Nil:
		return 0, errors.New("it is nil; give it a default, as with ?? timestamp, or filter such records out")
	default:
		return d.ToEpochMillis()
	}
}

// ObserveWatermark returns the watermark by which r, of that event time, is late or not.
// Unless r carries one, that is its source partition's, which it advances.
func (s *EventTimeSpec) ObserveWatermark(r *record.Record, eventTime int64) (watermark int64, mayBeLate bool) {
	switch w := r.SourcePartition.Watermark; {
	case !s.HasWatermark:
	case r.EventTime != nil:
		return r.EventTime.Watermark, r.EventTime.MayBeLate
	case w != nil:
		w.Advance(eventTime)
		return w.Time, w.MayBeLate
	}
	return record.NoTime, false
}
