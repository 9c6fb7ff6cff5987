package conformance

import (
	"context"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A simulatedLog is the simplest checkpointed source: one partition, and an offset.
type simulatedLog struct {
	name   string
	values []string
	random *rand.Rand
}

func (*simulatedLog) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Checkpointed: true}
}

func (l *simulatedLog) Open(_ context.Context, _ *pipelines.Env, from pipelines.Checkpoint) (pipelines.Reader, error) {
	offset, _ := binary.Varint(from)
	return l.newReader(offset), nil
}

func (l *simulatedLog) newReader(offset int64) *logReader {
	return &logReader{simulatedLog: l, partition: &record.SourcePartition{Kind: record.FromTopic, Name: l.name}, nextOffset: offset}
}

type logReader struct {
	*simulatedLog
	partition  *record.SourcePartition
	nextOffset int64
}

func newRecord(value string, partition *record.SourcePartition, offset int64) *record.Record {
	return &record.Record{Value: record.Value{Data: []byte(value), Format: record.JSON}, Position: record.Position{SourcePartition: partition, Offset: offset}}
}

func (r *logReader) isAtEnd() bool { return int(r.nextOffset) == len(r.values) }

func (r *logReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	if r.isAtEnd() {
		<-ctx.Done()
	}
	for count := 1 + r.random.IntN(20); count > 0 && !r.isAtEnd() && !batch.Full(); count-- {
		batch.Add(newRecord(r.values[r.nextOffset], r.partition, r.nextOffset))
		r.nextOffset++
	}
	return nil
}

func (r *logReader) Snapshot(stop *record.Position) (pipelines.Checkpoint, error) {
	if stop != nil {
		return binary.AppendVarint(nil, stop.Offset), nil
	}
	return binary.AppendVarint(nil, r.nextOffset), nil
}

func (r *logReader) Acknowledge(context.Context, pipelines.Checkpoint) error {
	if r.random.IntN(20) == 0 {
		return errCrashAfterCommit
	}
	return nil
}

func (r *logReader) CaughtUp(context.Context) (bool, error) { return r.isAtEnd(), nil }
func (*logReader) Close() error                             { return nil }

// A volatileSource stands in the topology for a log that an interleavedReader reads.
type volatileSource struct{ pipelines.Source }

func (volatileSource) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Checkpointed: true}
}

// An interleavedReader gives the memory backend the records of several logs.
type interleavedReader struct {
	logs   []*logReader
	random *rand.Rand
}

func (r *interleavedReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	if !slices.ContainsFunc(r.logs, func(log *logReader) bool { return !log.isAtEnd() }) {
		return io.EOF
	}
	if batch.Source = r.random.IntN(len(r.logs)); r.logs[batch.Source].isAtEnd() {
		return r.Read(ctx, batch)
	}
	return r.logs[batch.Source].Read(ctx, batch)
}

func (*interleavedReader) Close() error { return nil }
