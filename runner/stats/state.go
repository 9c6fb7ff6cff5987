package stats

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/runner/state"
)

// A Watermark is a source partition's highest event time, in milliseconds.
type Watermark struct {
	Topic     string
	Partition int32
	Time      int64
}

// SetBackends must be called before Start.
func (p *Pipeline) SetBackends(backends map[*pipelines.Task]pipelines.Backend) { p.backends = backends }

// SetState replaces the state whose size is reported for task.
func (p *Pipeline) SetState(task *pipelines.Task, opened *state.State) { p.states[task].Store(opened) }

// ScanState is [pipelines.Backend.ScanState] for a stateful step of the running pipeline.
func (p *Pipeline) ScanState(ctx context.Context, step *pipelines.Node, key []byte, visit func(storedKey, state []byte) error) error {
	return p.WhileServing(ctx, func(ctx context.Context) error {
		task := p.Loaded.FindTask(step)
		return p.backends[task].ScanState(ctx, p.env, slices.Index(task.StatefulSteps, step), key, visit)
	})
}

func (p *Pipeline) reportState(report metrics.Report) {
	for _, task := range p.Loaded.Tasks {
		if opened := p.states[task].Load(); opened != nil {
			memory, disk := opened.Size()
			report(metrics.StateBytes, float64(memory), "memory")
			report(metrics.StateBytes, float64(disk), "disk")
		}
	}
	for _, step := range p.Loaded.StatefulSteps() {
		if step.Stateful().Spec().EventTime != nil {
			report(metrics.Late, float64(p.Get(step).Late.Load()), step.ID)
			p.reportWatermarks(report, step)
		}
	}
}

// reportWatermarks reports the lowest one of a partition that several sources read.
func (p *Pipeline) reportWatermarks(report metrics.Report, step *pipelines.Node) {
	var all []Watermark
	for _, feeder := range step.FindFeeders() {
		if watermarks := p.Get(feeder).Watermarks.Load(); watermarks != nil {
			all = append(all, *watermarks...)
		}
	}
	slices.SortStableFunc(all, func(a, b Watermark) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Time, b.Time))
	})
	for _, w := range slices.CompactFunc(all, func(a, b Watermark) bool { return a.Topic == b.Topic && a.Partition == b.Partition }) {
		report(metrics.Clock, float64(w.Time)/1000, step.ID, w.Topic, strconv.Itoa(int(w.Partition)))
	}
}
