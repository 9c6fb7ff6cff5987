package stage

import (
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stats"
)

// A meter is one worker's counts for one operation, in the present work item.
type meter struct {
	stats             *stats.Node
	isSink            bool
	inCount, outCount int64
	// Only the record numbered sampled is timed, up to its first output.
	sampled int64
	start   time.Time
	// timing is set while that record is in the operation.
	timing bool
	// cost is what a record has lately taken, in nanoseconds.
	cost float64
}

// meters are those of one worker. They divide each item's time by the sampled costs,
// since reading a clock for each record would cost more than many a step. They are nil,
// and do nothing, unless the stats are detailed.
type meters struct {
	stats *stats.Pipeline
	all   []*meter
	// stateful has the time of an item without records: operating, or ending an epoch.
	stateful *meter
	// start is moved on by the time that the item has waited.
	start time.Time
}

func newMeters(pipeline *stats.Pipeline) *meters {
	if !pipeline.Detailed {
		return nil
	}
	return &meters{stats: pipeline}
}

// add returns nil for an operation of which only the errors are counted.
func (ms *meters) add(o *plan.Operation) *meter {
	if ms == nil || o.Kind != plan.Step && o.Kind != plan.Combine && o.Kind != plan.Encode {
		return nil
	}
	m := &meter{stats: ms.stats.Get(o.Node), isSink: o.Kind == plan.Encode, sampled: 1}
	if o.Kind == plan.Combine {
		ms.stateful = m
	}
	ms.all = append(ms.all, m)
	return m
}

func (m *meter) wrapInput(apply pipelines.Apply) pipelines.Apply {
	if m == nil {
		return apply
	}
	return func(r *record.Record) error {
		if m.isSink {
			m.stats.Tap.Offer(r)
		}
		if m.inCount++; m.inCount != m.sampled {
			return apply(r)
		}
		m.timing, m.start = true, time.Now()
		err := apply(r)
		m.stopTiming()
		return err
	}
}

// wrapOutput wraps what follows an operation. What a sink has written, its stage counts.
func (m *meter) wrapOutput(next pipelines.Emit) pipelines.Emit {
	if m == nil || m.isSink {
		return next
	}
	return func(r *record.Record) {
		if m.timing {
			m.stopTiming()
		}
		m.outCount++
		m.stats.Tap.Offer(r)
		next(r)
	}
}

func (m *meter) stopTiming() {
	if !m.timing {
		return
	}
	m.timing = false
	elapsed := float64(time.Since(m.start))
	if m.cost == 0 {
		m.cost = elapsed
	}
	// A sample in which the goroutine was descheduled must not count for much.
	m.cost += (min(elapsed, 4*m.cost) - m.cost) / 8
}

func (ms *meters) beginItem() {
	if ms != nil {
		ms.start = time.Now()
	}
}

// excludeTime leaves the duration of wait out of the item's.
func (ms *meters) excludeTime(wait func()) {
	start := time.Now()
	if wait(); ms != nil {
		ms.start = ms.start.Add(time.Since(start))
	}
}

// endItem adds the item's counts to the stats.
func (ms *meters) endItem(item *workItem) {
	if ms == nil {
		return
	}
	elapsed, estimate := float64(time.Since(ms.start)), 1.0
	for _, m := range ms.all {
		estimate += m.cost * float64(m.inCount)
	}
	if len(item.records) == 0 && ms.stateful != nil && elapsed > estimate {
		ms.stateful.stats.Busy.Add(int64(elapsed - estimate))
		elapsed = estimate
	}
	for _, m := range ms.all {
		m.stats.Busy.Add(int64(elapsed * m.cost * float64(m.inCount) / estimate))
		m.stats.In.Add(m.inCount)
		m.stats.Out.Add(m.outCount)
		// The first record of an item finds the caches cold.
		if m.inCount > 0 {
			m.sampled = (m.inCount + 1) / 2
		}
		m.inCount, m.outCount = 0, 0
	}
}
