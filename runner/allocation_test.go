package runner

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/discard"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/pipelines/steps/dedupe"
)

// A loop is a source that brings the same few values again and again.
type loop struct {
	values      [][]byte
	partition   record.SourcePartition
	next, total int
}

func (l *loop) Open(context.Context, *pipelines.Env, pipelines.Checkpoint) (pipelines.Reader, error) {
	return l, nil
}
func (*loop) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Boundedness: pipelines.Bounded}
}
func (*loop) Close() error { return nil }

func (l *loop) Read(_ context.Context, batch *pipelines.Batch) error {
	for ; l.next < l.total; l.next++ {
		if batch.Full() {
			return nil
		}
		batch.Add(&record.Record{
			Value:     record.Value{Data: l.values[l.next%len(l.values)], Format: record.JSON},
			Timestamp: int64(l.next), Position: record.Position{SourcePartition: &l.partition, Offset: int64(l.next)},
		})
	}
	return io.EOF
}

func TestTheEngineDoesNotAllocateForEachRecord(t *testing.T) {
	const records = 50_000
	source := &loop{partition: record.SourcePartition{Kind: record.FromCounter}, total: records}
	for i := range 100 {
		source.values = append(source.values, fmt.Appendf(nil, `{"user":"u%d","n":%[1]d,"text":"a b c"}`, i))
	}
	pass := fakeProcessor{pipelines.CallLimits{Concurrency: 1, Records: 500}, func(_ context.Context, call *pipelines.Call) error {
		for i := range call.Records {
			call.Pass(i)
		}
		return nil
	}}
	loader := config.Loader{Catalog: pipelines.NewCatalog(
		pipelines.DefineSource(pipelines.Doc{Name: "loop"}, func(*pipelines.Builder, *struct{}) (pipelines.Source, error) { return source, nil }),
		pipelines.DefineStep(pipelines.Doc{Name: "call"}, func(*pipelines.Builder, *struct{}) (pipelines.Step, error) { return pass, nil }),
		steps.Filter, steps.Map, steps.FlatMap, aggregate.Step, dedupe.Step, discard.Sink,
	)}
	for _, written := range []string{
		`{filter: value.n > 50}, {map: {user: upper(value.user), n: value.n * 2}}`,
		`{call: {}}`,
		`{flat_map: words(value.text)}, {aggregate: {by: value, value: count()}}`,
		`{aggregate: {by: value.user, value: sum(value.n), emit: every}}`,
		`{aggregate: {by: value.user, value: {n: sum(value.n)}, window: {tumbling: 1s, grace: 0s}}}`,
	} {
		path := filepath.Join(t.TempDir(), "pipeline.yaml")
		if err := os.WriteFile(path, []byte("sources: [loop: {}]\nsinks: [discard: {}]\nsteps: ["+written+"]"), 0o666); err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(1, func() {
			loaded, err := loader.Load(path)
			if source.next = 0; err == nil {
				err = Run(t.Context(), loaded, Options{Log: slog.New(slog.DiscardHandler)})
			}
			if err != nil || source.next != records {
				t.Fatalf("%s: %v after %d records", written, err, source.next)
			}
		})
		if allocations > records/2 {
			t.Errorf("%s: %v allocations for %d records", written, allocations, records)
		}
	}
}
