// Package stats is a running pipeline as others may see it: its counts, its
// phase, its records and its state. The engine writes; the admin server and
// the progress bar read, and never hold it up.
package stats

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/graph"
	"github.com/pipectl/pipectl/runner/state"
)

// A Pipeline is the last service of the pipeline that it shows, so all others
// run for as long as it does.
type Pipeline struct {
	Name   string
	Loaded *pipelines.Pipeline
	Graph  *graph.Graph
	// Nodes has one item for each of the graph's.
	Nodes []*Node
	// Detailed has the engine count, time and tap the steps that are fused.
	Detailed bool

	// These are fixed before Start returns. A task's state is nil until it is opened.
	env      *pipelines.Env
	backends map[*pipelines.Task]pipelines.Backend
	states   map[*pipelines.Task]*atomic.Pointer[state.State]

	// reading is nil before Start, and ends when the run begins to stop.
	reading atomic.Pointer[context.Context]
	// serving ends at Stop.
	serving context.Context
	stop    context.CancelFunc
	// querying is held for reading by each query to a service, so that Stop waits for them.
	querying sync.RWMutex
}

// A Node holds the counts of one source, step, interceptor or sink. The engine
// adds to them once for each batch, and takes nothing back after an abort.
type Node struct {
	graph.Node
	In, Out, Errors, Retries atomic.Int64
	// Busy is in nanoseconds.
	Busy atomic.Int64
	// Tap is offered what leaves a step, and what a source or sink has after its interceptors.
	Tap Tap

	// Late is for a step that goes by event time.
	Late atomic.Int64

	// The rest are for a source. Committing is in nanoseconds.
	Commits, Aborts, Committing atomic.Int64
	Open                        atomic.Bool
	Watermarks                  atomic.Pointer[[]Watermark]
}

// New returns the stats of pipelines that are yet to run.
func New(all []*pipelines.Pipeline, detailed bool) (allStats []*Pipeline) {
	for _, loaded := range all {
		p := &Pipeline{Name: loaded.Name, Loaded: loaded, Graph: graph.Of(loaded), Detailed: detailed, states: map[*pipelines.Task]*atomic.Pointer[state.State]{}}
		p.serving, p.stop = context.WithCancel(context.Background())
		for _, n := range p.Graph.Nodes {
			p.Nodes = append(p.Nodes, &Node{Node: n})
		}
		for _, task := range loaded.Tasks {
			p.states[task] = new(atomic.Pointer[state.State])
		}
		allStats = append(allStats, p)
	}
	return allStats
}

// Get returns the counts of one of the pipeline's nodes.
func (p *Pipeline) Get(node *pipelines.Node) *Node {
	return p.Nodes[slices.IndexFunc(p.Nodes, func(n *Node) bool { return n.Origin == node })]
}

// Start implements [pipelines.Service].
func (p *Pipeline) Start(reading context.Context, env *pipelines.Env) error {
	p.env = env
	p.reading.Store(&reading)
	var sources []string
	for _, source := range p.Loaded.Sources {
		sources = append(sources, source.ID)
	}
	attrs := []slog.Attr{slog.String("sources", strings.Join(sources, ","))}
	for _, d := range p.Loaded.Deliveries() {
		key := "sink." + d.Sink.ID
		if d.Sink.Role == pipelines.DeadLetterRole {
			key = "dead_letter"
		}
		attrs = append(attrs, slog.String(key, string(d.Guarantee)))
	}
	for _, step := range p.Loaded.StatefulSteps() {
		properties := p.backends[p.Loaded.FindTask(step)].Properties()
		if !properties.Distributed {
			properties.Name += ", on one instance"
		}
		attrs = append(attrs, slog.String("state."+step.ID, properties.Name))
	}
	env.Log.LogAttrs(reading, slog.LevelInfo, "started", attrs...)
	return nil
}

// Stop implements [pipelines.Service]. It cancels the queries in progress.
func (p *Pipeline) Stop(context.Context, pipelines.StopReason) error {
	p.stop()
	p.querying.Lock()
	defer p.querying.Unlock()
	return nil
}

// WhileServing calls query if the pipeline's services are running, and keeps them so.
func (p *Pipeline) WhileServing(ctx context.Context, query func(context.Context) error) error {
	p.querying.RLock()
	defer p.querying.RUnlock()
	if p.reading.Load() == nil || p.serving.Err() != nil {
		return fmt.Errorf("pipeline %s is not running", p.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.serving, cancel)()
	return query(ctx)
}
