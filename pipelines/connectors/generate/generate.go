// Package generate is the source that makes records out of a counter.
package generate

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Source makes records from expressions.
var Source = pipelines.DefineSource(pipelines.Doc{
	Name: "generate",
	Text: "Makes records from expressions, which see `index`, counting from 0. " +
		"Every run starts again at 0, unless it shares state with a source that resumes. An expression that fails stops the pipeline, since there is no record for `dead_letter` to take.",
	Example: `generate:
  key: '"sensor-" + string(index % 3)'
  value: {reading: index * 2}
  count: 100
  interval: 10ms`,
}, func(b *pipelines.Builder, c *sourceConfig) (pipelines.Source, error) {
	isDeterministic := c.Key.IsDeterministic() && c.Value.IsDeterministic()
	return &source{sourceConfig: c, origin: record.SourcePartition{Kind: record.FromCounter, Name: b.ID}, isDeterministic: isDeterministic}, nil
})

type sourceConfig struct {
	Value    expression.Indexed `yaml:"value" required:"true" doc:"Each record's value."`
	Key      expression.Indexed `yaml:"key" doc:"Each record's key. If unset, records have none."`
	Count    *int               `yaml:"count" min:"0" doc:"How many records to generate. If unset, the source never ends."`
	Interval time.Duration      `yaml:"interval" min:"0s" doc:"The time between records; the first comes at once. If unset, they come as fast as the pipeline takes them."`
}

type source struct {
	*sourceConfig
	origin          record.SourcePartition
	isDeterministic bool
}

func (s *source) Properties() pipelines.SourceProperties {
	if s.Count == nil {
		return pipelines.SourceProperties{Boundedness: pipelines.Unbounded}
	}
	return pipelines.SourceProperties{Boundedness: pipelines.Bounded}
}

func (s *source) Open(_ context.Context, _ *pipelines.Env, from pipelines.Checkpoint) (pipelines.Reader, error) {
	r := &reader{source: s, scope: expression.NewScope(), due: time.Now()}
	r.key, r.value = r.bind("key", &s.Key), r.bind("value", &s.Value)
	if from != nil {
		if _, err := fmt.Sscanf(string(from), checkpointFormat, &r.scope.Index); err != nil {
			return nil, fmt.Errorf("cannot read the checkpoint of source %s: %w", s.origin.Name, err)
		}
	}
	return r, nil
}

// checkpointFormat has a version and the next index.
const checkpointFormat = "1 %d"

// maxCatchUp is how far a late reader makes up for lost time. It covers a coarse
// timer and a commit, without letting a long stall end in a flood.
const maxCatchUp = 100 * time.Millisecond

type reader struct {
	*source
	// scope contains the next record's index.
	scope      *expression.Scope
	key, value func() (record.Value, error)
	// due is when the next record is to be made.
	due       time.Time
	timestamp int64
	failure   error
}

func (r *reader) bind(field string, e *expression.Indexed) func() (record.Value, error) {
	if !e.IsSet() {
		return func() (record.Value, error) { return record.Value{}, nil }
	}
	evaluator := e.Bind(r.scope)
	return func() (record.Value, error) {
		value, err := evaluator.TypedValue(nil)
		if err != nil {
			err = fmt.Errorf("%s: source %s failed on the %s at index %d: %w", e.Position(), r.origin.Name, field, r.scope.Index, err)
		}
		return value, err
	}
}

func (r *reader) Read(ctx context.Context, batch *pipelines.Batch) error {
	if r.failure != nil {
		return r.failure
	}
	if wait := time.Until(r.due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
	}
	now := time.Now()
	r.timestamp = max(r.timestamp, now.UnixMilli())
	if now.Sub(r.due) > maxCatchUp {
		r.due = now
	}
	for !r.ended() && !r.due.After(now) && !batch.Full() {
		if r.failure = r.add(batch); r.failure != nil {
			// The records before it are good: have them written, and fail next time.
			batch.CommitNow = true
			return nil //nolint:nilerr // See above.
		}
		r.scope.Index++
		r.due = r.due.Add(r.Interval)
	}
	if r.ended() {
		return io.EOF
	}
	batch.Backlog = !r.due.After(now)
	return nil
}

func (r *reader) ended() bool { return r.Count != nil && r.scope.Index >= *r.Count }

func (r *reader) add(batch *pipelines.Batch) (err error) {
	next := record.Record{Timestamp: r.timestamp, Position: record.Position{SourcePartition: &r.origin, Offset: int64(r.scope.Index)}}
	if next.Key, err = r.key(); err != nil {
		return err
	}
	if next.Value, err = r.value(); err != nil {
		return err
	}
	next.Key = r.scope.DetachTags(next.Key)
	if !r.isDeterministic {
		next.SetDigest() // the next run has other records at the same indexes
	}
	batch.Add(&next)
	return nil
}

// Snapshot never gets a stop: it is stored only beside state.
func (r *reader) Snapshot(*record.Position) (pipelines.Checkpoint, error) {
	return fmt.Appendf(nil, checkpointFormat, r.scope.Index), nil
}

func (*reader) Acknowledge(context.Context, pipelines.Checkpoint) error { return nil }
func (*reader) CaughtUp(context.Context) (bool, error)                  { return false, nil }

func (*reader) Close() error { return nil }
