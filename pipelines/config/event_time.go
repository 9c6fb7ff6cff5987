package config

import (
	"cmp"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// resultMaxFuture applies behind another step that goes by event time. A window that the
// end of the input has closed may end later than now, by up to the longest window.
const resultMaxFuture = 2 * 3650 * 24 * time.Hour

// getEventTime returns nil unless n is a step that goes by event time.
func getEventTime(n *pipelines.Node) *pipelines.EventTimeSpec {
	if !n.IsStateful() {
		return nil
	}
	return n.Stateful().Spec().EventTime
}

// resolveEventTime completes each step's EventTimeSpec, and gives sources their WatermarkStrategy.
func resolveEventTime(p *pipelines.Pipeline) error {
	var errs []error
	steps := slices.DeleteFunc(p.StatefulSteps(), func(n *pipelines.Node) bool { return getEventTime(n) == nil })
	for _, step := range steps {
		errs = append(errs, shareTime(step), requireEventTime(step), checkWatermarkOptions(step))
		spec := getEventTime(step)
		for _, feeder := range step.FindFeeders() {
			upstream := getEventTime(feeder)
			spec.HasWatermark = spec.HasWatermark || upstream != nil && upstream.HasWatermark || feeder.IsSource() && feeder.Type.Boundedness != pipelines.BoundedBatch
		}
	}
	for _, source := range p.Sources {
		errs = append(errs, resolveStrategy(source, steps))
	}
	for _, step := range steps {
		if slices.ContainsFunc(step.FindFeeders(), func(n *pipelines.Node) bool { return getEventTime(n) != nil }) {
			getEventTime(step).MaxFuture = resultMaxFuture
		}
	}
	return schema.Join(errs...)
}

// shareTime gives step and the dedupes before it one event time, since it goes by their watermarks.
func shareTime(step *pipelines.Node) error {
	spec := getEventTime(step)
	for _, feeder := range step.FindFeeders() {
		upstream := getEventTime(feeder)
		if upstream == nil || upstream.IsWindow {
			continue
		}
		if slices.Contains(step.Inputs, feeder) && spec.Time != nil && upstream.Time != nil && !isSameExpression(spec.Time, upstream.Time) {
			return spec.Node.Get("time").Errorf("this step goes by the watermark of the dedupe before it, whose time at %s is another; give both the same", upstream.Time.Position())
		}
		if spec.Time = cmp.Or(spec.Time, upstream.Time); upstream.Time == nil && spec.Time != nil {
			upstream.Time = spec.Time
			_ = shareTime(feeder) // it had no time, so neither have the dedupes before it
		}
	}
	return nil
}

func isSameExpression(a, b *expression.Expr) bool {
	return a == b || a != nil && b != nil && a.Written() == b.Written()
}

// requireEventTime refuses windows over the times at which a file's lines happen to be read.
func requireEventTime(step *pipelines.Node) error {
	spec := getEventTime(step)
	if !spec.IsWindow {
		return nil
	}
	for _, n := range pipelines.FindUpstream([]*pipelines.Node{step}, func(n *pipelines.Node) bool { return n.IsSource() || definesTime(n) }) {
		if n.IsSource() && n.Source.Properties().LacksTimestamps && n.EventTime == nil && !slices.ContainsFunc(n.Interceptors, definesTime) {
			return spec.Node.Errorf("the records of source %s have no timestamps but the wall clock; give the window the event time, as in `time: value.at`, "+
				"or `time: timestamp` for the time of reading; event_time beside the source also sets it", n.ID)
		}
	}
	return nil
}

func definesTime(n *pipelines.Node) bool {
	spec := getEventTime(n)
	return setsTimestamp(n) || spec != nil && spec.Time != nil
}

func setsTimestamp(n *pipelines.Node) bool {
	setter, ok := n.Step.(pipelines.TimestampSetter)
	return ok && setter.SetsTimestamp()
}

// watermarkOptions are written on a step, and belong to the watermarks of its sources.
var watermarkOptions = []struct {
	name string
	// copy reports whether the value was there already.
	copy func(to *pipelines.WatermarkStrategy, from *pipelines.EventTimeSpec) bool
}{
	{"idle", func(to *pipelines.WatermarkStrategy, from *pipelines.EventTimeSpec) bool {
		return assign(&to.Idle, from.Idle)
	}},
	{"max_future", func(to *pipelines.WatermarkStrategy, from *pipelines.EventTimeSpec) bool {
		return assign(&to.MaxFuture, from.MaxFuture)
	}},
	{"advance_when_idle", func(to *pipelines.WatermarkStrategy, from *pipelines.EventTimeSpec) bool {
		return assign(&to.AdvanceWhenIdle, from.AdvanceWhenIdle)
	}},
}

func assign[T comparable](target *T, value T) (unchanged bool) {
	unchanged, *target = *target == value, value
	return unchanged
}

func checkWatermarkOptions(step *pipelines.Node) error {
	spec := getEventTime(step)
	sources := pipelines.FindUpstream(step.Inputs, func(n *pipelines.Node) bool { return n.IsSource() || isWindow(n) })
	for _, option := range watermarkOptions {
		if spec.Node.Has(option.name) && len(sources) > 0 && !slices.ContainsFunc(sources, (*pipelines.Node).IsSource) {
			return spec.Node.Get(option.name).Errorf("%s belongs to the source's watermarks; set it on the first window, or the dedupe before it", option.name)
		}
	}
	return nil
}

func isWindow(n *pipelines.Node) bool {
	spec := getEventTime(n)
	return spec != nil && spec.IsWindow
}

// resolveStrategy sets source.Watermark, if it feeds any of steps.
func resolveStrategy(source *pipelines.Node, steps []*pipelines.Node) error {
	consumers := slices.DeleteFunc(slices.Clone(steps), func(step *pipelines.Node) bool { return !slices.Contains(step.FindFeeders(), source) })
	if len(consumers) == 0 {
		return nil
	}
	strategy := &pipelines.WatermarkStrategy{EventTimeConfig: getEventTime(consumers[0]).EventTimeConfig}
	if err := collectOptions(strategy, source, steps); err != nil {
		return err
	}
	for _, step := range consumers {
		if spec := getEventTime(step); !spec.Node.Has("max_future") {
			spec.MaxFuture = max(strategy.MaxFuture, spec.MaxFuture)
			if len(step.FindFeeders()) == 1 {
				spec.MaxFuture = strategy.MaxFuture
			}
		}
	}
	if source.Type.Boundedness == pipelines.BoundedBatch {
		return nil // nothing from it is late
	}
	source.Watermark = strategy
	// A partition's watermark has one writer, which must see its records once and in order.
	isOnlyPath := len(consumers) == 1 && countPaths(source, consumers[0], map[*pipelines.Node]int{}) == 1
	if source.EventTime == nil && isOnlyPath && !slices.ContainsFunc(consumers[0].FindFeeders(), (*pipelines.Node).IsStateful) {
		strategy.Step = consumers[0]
		return nil
	}
	if source.EventTime != nil {
		strategy.Time = nil // the timestamp is set by then
	}
	return checkSourceTime(source, consumers)
}

// collectOptions takes those that are written on the steps from source up to its first windows.
func collectOptions(strategy *pipelines.WatermarkStrategy, source *pipelines.Node, steps []*pipelines.Node) error {
	written := map[string]*schema.Node{}
	for _, step := range steps {
		spec := getEventTime(step)
		if !slices.Contains(pipelines.FindUpstream(step.Inputs, func(n *pipelines.Node) bool { return n.IsSource() || isWindow(n) }), source) {
			continue
		}
		for _, option := range watermarkOptions {
			if !spec.Node.Has(option.name) {
				continue
			}
			at := spec.Node.Get(option.name)
			if unchanged := option.copy(strategy, spec); !unchanged && written[option.name] != nil {
				return at.Errorf("%s belongs to the source's watermarks, and has another value at %s; set it once", option.name, written[option.name].Position())
			}
			written[option.name] = at
		}
	}
	return nil
}

// countPaths counts those from source to n that have no other stateful step, up to 2.
func countPaths(source, n *pipelines.Node, known map[*pipelines.Node]int) int {
	count, isKnown := known[n]
	for _, input := range n.Inputs {
		switch {
		case isKnown || input.IsStateful():
		case input == source:
			count++
		default:
			count += countPaths(source, input, known)
		}
	}
	known[n] = min(count, 2)
	return known[n]
}

// checkSourceTime requires that consumers go by the time that advances the watermarks at source.
func checkSourceTime(source *pipelines.Node, consumers []*pipelines.Node) error {
	for _, step := range consumers {
		spec := getEventTime(step)
		if source.EventTime != nil {
			if spec.Time != nil && !isSameExpression(spec.Time, source.EventTime) {
				return spec.Node.Get("time").Errorf("the watermarks of source %s go by its event_time at %s; remove this time", source.ID, source.EventTime.Position())
			}
			if setter := findTimestampSetter(source, step); setter != nil {
				return setter.Written.Errorf("the watermarks of source %s go by its event_time at %s, so step %s cannot go by another timestamp; compute it in event_time",
					source.ID, source.EventTime.Position(), step.ID)
			}
			continue
		}
		changesTime := func(n *pipelines.Node) bool {
			_, preserves := n.Step.(pipelines.RecordPreserver)
			return !n.IsSource() && !n.IsStateful() && (setsTimestamp(n) || spec.Time != nil && !preserves) && slices.Contains(n.FindFeeders(), source)
		}
		between := pipelines.FindUpstream(step.Inputs, func(n *pipelines.Node) bool { return n.IsStateful() || changesTime(n) })
		if !isSameExpression(spec.Time, source.Watermark.Time) || slices.ContainsFunc(between, changesTime) {
			return spec.Node.Get("time").Errorf("source %s has one watermark for each partition, which this step shares with another step or path; "+
				"write the event time once, as event_time beside the source", source.ID)
		}
	}
	return nil
}

// findTimestampSetter returns a step between source and consumer that assigns the timestamp,
// or nil. It omits asynchronous steps: a plugin only declares that it may assign one.
func findTimestampSetter(source, consumer *pipelines.Node) *pipelines.Node {
	isSetter := func(n *pipelines.Node) bool {
		_, isAsync := n.Step.(pipelines.AsyncProcessor)
		return setsTimestamp(n) && !isAsync && slices.Contains(n.FindFeeders(), source)
	}
	found := pipelines.FindUpstream(consumer.Inputs, func(n *pipelines.Node) bool { return n.IsStateful() || isSetter(n) })
	if i := slices.IndexFunc(found, isSetter); i >= 0 {
		return found[i]
	}
	return nil
}
