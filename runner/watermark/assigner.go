package watermark

import (
	"fmt"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// eventTimeChunk is how many [record.EventTime]s are allocated at once.
const eventTimeChunk = 256

// BindAssigner returns one worker's function that applies a source's event_time and, where
// its strategy says so, advances the watermark of each record's partition and attaches it.
func BindAssigner(source *pipelines.Node, scope *expression.Scope) pipelines.Apply {
	a := &assigner{latest: &record.EventTime{}}
	if source.EventTime != nil {
		a.eventTime = source.EventTime.Bind(scope)
	}
	if source.Watermark != nil {
		a.reader = source.Watermark.NewReader(scope)
	}
	return a.assign
}

type assigner struct {
	// Either may be nil.
	eventTime *expression.Evaluator
	reader    *pipelines.EventTimeReader
	// latest is shared by consecutive records with the same watermark.
	latest *record.EventTime
	free   []record.EventTime
}

func (a *assigner) assign(r *record.Record) error {
	original := r.Timestamp
	if a.eventTime != nil {
		millis, err := pipelines.EvaluateEventTime(a.eventTime, r)
		if err != nil {
			return fmt.Errorf("event_time: %w", err)
		}
		r.Timestamp = millis
	}
	if a.reader == nil {
		return nil
	}
	watermark := r.SourcePartition.Watermark
	switch millis, err := a.reader.Read(r); {
	case err == nil:
		watermark.Advance(millis)
	case a.eventTime != nil:
		r.Timestamp = original
		return err
	}
	// Without event_time, a filter may yet drop a record that has no valid time; else its step fails it.
	if current := (record.EventTime{Watermark: watermark.Time, MayBeLate: watermark.MayBeLate}); *a.latest != current {
		if len(a.free) == 0 {
			a.free = make([]record.EventTime, eventTimeChunk)
		}
		a.latest, a.free = &a.free[0], a.free[1:]
		*a.latest = current
	}
	r.EventTime = a.latest
	return nil
}
