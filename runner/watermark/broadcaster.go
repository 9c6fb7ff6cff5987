// Package watermark generates the watermarks of sources, and broadcasts them to the steps
// that go by event time. They advance only at the end of an epoch, when all of the epoch's
// records have reached the step:
//
//	source partitions -> WatermarkUpdate -> shuffle -> Operator -> Progress -> the next step's update
package watermark

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/stats"
)

// A Broadcaster builds the watermark updates of one task attempt. One goroutine uses it.
type Broadcaster struct {
	task    *pipelines.Task
	backend pipelines.BackendSession
	sources []sourceState
}

type sourceState struct {
	// generator is nil for a source with no strategy. Such a one holds the watermark back until it ends.
	generator *generator
	// justEnded is set in the epoch in which the source ends, and ended after it.
	justEnded, ended bool
	// polled is set once the generator's pending changes are final for this epoch.
	polled bool
}

// NewBroadcaster returns that of a task. once is [pipelines.Env.Once].
func NewBroadcaster(task *pipelines.Task, backend pipelines.BackendSession, pipeline *stats.Pipeline, once bool) *Broadcaster {
	b := &Broadcaster{task: task, backend: backend, sources: make([]sourceState, len(task.Sources))}
	for i, source := range task.Sources {
		if source.Watermark != nil {
			b.sources[i].generator = &generator{WatermarkStrategy: source.Watermark, source: backend.Partitions(i), stats: pipeline.Get(source), once: once}
		}
	}
	return b
}

// GetPollInterval returns how often to call Poll while nothing is read, or 0 for never.
func (b *Broadcaster) GetPollInterval() (interval time.Duration) {
	for _, s := range b.sources {
		if s.generator != nil && (interval == 0 || s.generator.getPollInterval() < interval) {
			interval = s.generator.getPollInterval()
		}
	}
	return interval
}

// Poll reports whether a watermark has changed without a record. The stages must be empty.
func (b *Broadcaster) Poll(ctx context.Context) (changed bool) {
	for _, s := range b.sources {
		if s.generator != nil && !s.ended {
			s.generator.poll(ctx)
			changed = changed || len(s.generator.pending) > 0
		}
	}
	return changed
}

// MarkEnded notes that the last records of a source are in this epoch. It then counts as idle.
func (b *Broadcaster) MarkEnded(source int) { b.sources[source].justEnded = true }

// BuildUpdate returns what a stateful step is to be sent, or nil. All stages before the
// step's operators must be drained. getProgress returns that of an upstream step.
func (b *Broadcaster) BuildUpdate(ctx context.Context, step int, inputEnded bool, getProgress func(step int) []pipelines.Progress) (*pipelines.WatermarkUpdate, error) {
	node := b.task.StatefulSteps[step]
	switch spec := node.Stateful().Spec().EventTime; {
	case spec != nil && inputEnded:
		return &pipelines.WatermarkUpdate{Ended: true}, nil
	case spec == nil || !spec.HasWatermark:
		return nil, nil
	}
	update := &pipelines.WatermarkUpdate{PartitionCounts: map[string]int{}}
	feeders := node.FindFeeders()
	for _, feeder := range feeders {
		if source := slices.Index(b.task.Sources, feeder); source >= 0 {
			update.Watermarks = append(update.Watermarks, b.collectSource(ctx, source)...)
			continue
		}
		upstream, stream := slices.Index(b.task.StatefulSteps, feeder), "step:"+feeder.ID
		if len(feeders) == 1 {
			stream = ""
		}
		update.PartitionCounts[stream] = b.backend.CountPartitions(upstream)
		for _, p := range getProgress(upstream) {
			update.Watermarks = append(update.Watermarks, pipelines.PartitionWatermark{Stream: stream, Partition: p.Partition, Time: p.Watermark})
		}
	}
	if len(update.Watermarks) == 0 {
		return nil, nil
	}
	return update, b.addSourceCounts(ctx, update.PartitionCounts, feeders)
}

// collectSource returns the same for every step in one epoch.
func (b *Broadcaster) collectSource(ctx context.Context, source int) []pipelines.PartitionWatermark {
	s := &b.sources[source]
	if s.generator != nil && !s.polled && !s.ended {
		s.generator.poll(ctx)
		s.polled = true
	}
	switch {
	case s.justEnded && s.generator == nil:
		return []pipelines.PartitionWatermark{{Stream: b.task.GetStreamName(source), Time: record.NoTime, Idle: true}}
	case s.justEnded:
		var final []pipelines.PartitionWatermark
		for p := range s.generator.partitions {
			final = append(final, pipelines.PartitionWatermark{Stream: p.Name, Partition: p.Partition, Time: p.Watermark.Time, Idle: true})
		}
		return final
	case s.generator == nil:
		return nil
	default:
		return s.generator.pending
	}
}

func (b *Broadcaster) addSourceCounts(ctx context.Context, counts map[string]int, feeders []*pipelines.Node) error {
	for i, source := range b.task.Sources {
		switch g := b.sources[i].generator; {
		case !slices.Contains(feeders, source):
		case g == nil:
			counts[b.task.GetStreamName(i)] = 1
		default:
			sourceCounts, err := g.source.CountPartitions(ctx)
			if err != nil {
				return err
			}
			maps.Copy(counts, sourceCounts)
		}
	}
	return nil
}

// EndEpoch follows the updates of all steps.
func (b *Broadcaster) EndEpoch() {
	for i := range b.sources {
		s := &b.sources[i]
		if s.polled, s.ended, s.justEnded = false, s.ended || s.justEnded, false; s.generator != nil {
			s.generator.pending = nil
		}
	}
}
