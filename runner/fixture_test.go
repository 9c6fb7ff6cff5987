package runner

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"math"
	"testing"

	"go.uber.org/goleak"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// TestMain makes the properties run the same cases each time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// A fakeLog has one record for each key, whose value is its offset. It is its own backend.
type fakeLog struct {
	pipelines.BackendSession
	keys            []string
	partition       record.SourcePartition
	next, committed int64
	// readErr is returned by the first Read.
	readErr error
}

func (l *fakeLog) Read(_ context.Context, batch *pipelines.Batch) error {
	if err := l.readErr; err != nil {
		l.readErr = nil
		return err
	}
	for ; int(l.next) < len(l.keys); l.next++ {
		if batch.Full() {
			return nil
		}
		r := record.Record{Value: record.TextValue(fmt.Sprint(l.next)), Position: record.Position{SourcePartition: &l.partition, Offset: l.next}}
		if key := l.keys[l.next]; key != "" {
			r.Key = record.TextValue(key)
		}
		batch.Add(&r)
	}
	return io.EOF
}

func (l *fakeLog) Commit(_ context.Context, stop *record.Position) error {
	if l.committed = l.next; stop != nil {
		l.committed = stop.Offset
	}
	return nil
}

func (*fakeLog) Close() error { return nil }

type fakeSource struct{ pipelines.Source }

func (fakeSource) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Boundedness: pipelines.Bounded, Checkpointed: true}
}

type fakeBackend struct {
	pipelines.Backend
	log *fakeLog
}

func (fakeBackend) Properties() pipelines.BackendProperties { return pipelines.BackendProperties{} }

func (b fakeBackend) Open(context.Context, *pipelines.Env) (pipelines.BackendSession, error) {
	return b.log, nil
}

type fakeProcessor struct {
	limits pipelines.CallLimits
	call   pipelines.CallFunc
}

func (p fakeProcessor) Limits() pipelines.CallLimits                   { return p.limits }
func (p fakeProcessor) Bind(*pipelines.Worker, int) pipelines.CallFunc { return p.call }

func newStep(id string, step pipelines.Step) *pipelines.Node {
	return &pipelines.Node{ComponentInfo: pipelines.ComponentInfo{Role: pipelines.StepRole, ID: id}, Step: step, Branches: pipelines.Branches{Last: math.MaxInt32}}
}

func newSink(id string, processor pipelines.AsyncProcessor) *pipelines.Node {
	return &pipelines.Node{ComponentInfo: pipelines.ComponentInfo{Role: pipelines.SinkRole, ID: id}, Processor: processor}
}

// newCollector returns a sink that appends each record's offset to offsets.
func newCollector(offsets *[]int64) *pipelines.Node {
	return newSink("collect", fakeProcessor{pipelines.CallLimits{Concurrency: 1, Records: 100}, func(_ context.Context, call *pipelines.Call) error {
		for i, r := range call.Records {
			*offsets = append(*offsets, r.Offset)
			call.Pass(i)
		}
		return nil
	}})
}

// newChain connects log to nodes, which are steps and then sinks.
func newChain(log *fakeLog, nodes ...*pipelines.Node) *pipelines.Pipeline {
	p := &pipelines.Pipeline{}
	p.Sources = []*pipelines.Node{{ComponentInfo: pipelines.ComponentInfo{Role: pipelines.SourceRole}, Source: fakeSource{}, Type: pipelines.StreamType{Boundedness: pipelines.Bounded}}}
	inputs := p.Sources
	for _, n := range nodes {
		if n.Connect(inputs); n.Step != nil {
			p.Steps, inputs = append(p.Steps, n), []*pipelines.Node{n}
		} else {
			p.Sinks = append(p.Sinks, n)
		}
	}
	p.SplitIntoTasks()
	p.Tasks[0].Backend = fakeBackend{log: log}
	return p
}

func runPipeline(p *pipelines.Pipeline) error {
	return Run(context.Background(), []*pipelines.Pipeline{p}, Options{Log: slog.New(slog.DiscardHandler)})
}
