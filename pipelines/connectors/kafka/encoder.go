package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format/registry"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// batchOverhead is the most that a batch of one record adds to its content,
	// and headerOverhead the most that each header adds to that.
	batchOverhead  = 96
	headerOverhead = 6
	// noTimestamp marks a Kafka record without a timestamp, to which no limit applies.
	noTimestamp = -1
)

// An encoder is one worker's part of a writer.
type encoder struct {
	scope       *expression.Scope
	lookUpTopic func(topic string) (*target, error)
	refresh     func(*target) (*target, error)
	partition   *expression.Evaluator
	key, value  registry.Encode
	// last is the previous record's target.
	last    *target
	targets map[string]*target
	// now is an earlier reading of the clock, in milliseconds.
	now        int64
	deadLetter bool
}

func (s *sink) BindTarget(_ context.Context, worker *pipelines.Worker) pipelines.Apply {
	topic, literal := s.Topic.Literal()
	render := s.Topic.Bind(worker.Scope)
	return func(r *record.Record) error {
		if !literal {
			name, err := render(r)
			if err != nil {
				return err
			}
			if string(name) != topic {
				topic = string(name)
			}
		}
		r.Target = topic
		return nil
	}
}

func (w *writer) Encoder(ctx context.Context, worker *pipelines.Worker) pipelines.Apply {
	e := &encoder{
		scope:       worker.Scope,
		lookUpTopic: func(topic string) (*target, error) { return w.newTarget(ctx, topic) },
		refresh:     func(t *target) (*target, error) { return w.refreshTarget(ctx, t) },
		key:         w.KeyFormat.Encoder(&worker.Scope.Arena),
		value:       w.Format.Encoder(&worker.Scope.Arena),
		targets:     map[string]*target{},
		deadLetter:  w.deadLetter,
	}
	if w.Partition != nil {
		e.partition = w.Partition.Bind(worker.Scope)
	}
	return e.encode
}

func (e *encoder) encode(r *record.Record) error {
	t, err := e.getTarget(r.Target)
	if err != nil {
		return err
	}
	partition, err := e.pickPartition(r)
	if err != nil {
		return err
	}
	key, err := e.key(r.Target, r.Key)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	value, err := e.value(r.Target, r.Value)
	if err != nil {
		return err
	}
	size := len(key) + len(value)
	for _, h := range r.Headers {
		size += len(h.Name) + len(h.Value) + headerOverhead
	}
	if e.checkLimits(t, r, size, key != nil, partition) != nil {
		// The limits are cached, and may have been raised since.
		if t, err = e.refresh(t); err != nil {
			return err
		}
		e.last, e.targets[t.name] = t, t
		if err := e.checkLimits(t, r, size, key != nil, partition); err != nil {
			return err
		}
	}
	if key != nil && e.scope.Wrote(r.Value) {
		// Next to the new value it has better locality, and retains no fetch buffer.
		key = e.scope.Arena.Copy(key)
	}
	r.Key.Data, r.Value.Data, r.TargetPartition = key, value, int32(partition)
	return nil
}

// checkLimits returns the record error for what the broker would reject. It replaces the
// timestamp of a dead letter instead, since that may be the reason for the dead letter.
func (e *encoder) checkLimits(t *target, r *record.Record, size int, hasKey bool, partition int64) error {
	switch {
	case partition >= int64(t.Partitions):
		return fmt.Errorf("topic %s has no partition %d; its last is %d", t.name, partition, t.Partitions-1)
	case size > t.maxRecordSize:
		return fmt.Errorf("%w for topic %s: it has %d bytes, and %s allows %d", pipelines.ErrTooLarge, t.name, size, t.limitName, t.maxRecordSize)
	case !hasKey && t.compacted:
		return fmt.Errorf("topic %s is compacted, and the record has no key", t.name)
	}
	err := e.checkTimestamp(t, r.Timestamp)
	if err != nil && e.deadLetter {
		r.Timestamp, err = e.now, nil
	}
	return err
}

// checkTimestamp reads the clock only if the result could depend on it.
func (e *encoder) checkTimestamp(t *target, timestamp int64) error {
	if timestamp > e.now+t.futureLimit.Millis || t.pastLimit.Millis != client.UnlimitedMillis {
		e.now = time.Now().UnixMilli()
	}
	switch {
	case timestamp > e.now+t.futureLimit.Millis:
		return fmt.Errorf("the timestamp is further in the future than topic %s allows with %s=%s", t.name, t.futureLimit.Config, t.Configs[t.futureLimit.Config])
	case timestamp < e.now-t.pastLimit.Millis && timestamp != noTimestamp:
		return fmt.Errorf("the timestamp is further in the past than topic %s allows with %s=%s", t.name, t.pastLimit.Config, t.Configs[t.pastLimit.Config])
	}
	return nil
}

func (e *encoder) getTarget(topic string) (t *target, err error) {
	if e.last != nil && e.last.name == topic {
		return e.last, nil
	}
	if t = e.targets[topic]; t == nil {
		if t, err = e.lookUpTopic(topic); err != nil {
			return nil, err
		}
		e.targets[topic] = t
	}
	e.last = t
	return t, nil
}

func (e *encoder) pickPartition(r *record.Record) (int64, error) {
	if e.partition == nil {
		return client.PartitionByKey, nil
	}
	switch d, err := e.partition.Datum(r); {
	case err != nil || d.Kind == expression.Nil:
		return client.PartitionByKey, err
	case d.Kind != expression.Int:
		return 0, errors.New("partition is not an integer")
	case d.Int < 0:
		return 0, fmt.Errorf("there is no partition %d; the first is 0", d.Int)
	default:
		return d.Int, nil
	}
}

func toKafkaHeaders(headers []record.Header) []kgo.RecordHeader {
	if len(headers) == 0 {
		return nil
	}
	converted := make([]kgo.RecordHeader, len(headers))
	for i, h := range headers {
		converted[i] = kgo.RecordHeader{Key: h.Name, Value: h.Value}
	}
	return converted
}
