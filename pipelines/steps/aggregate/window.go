package aggregate

import (
	"fmt"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/schema"
)

const (
	maxWindowLength = 3650 * 24 * time.Hour
	// maxOverlap is the maximum number of hopping windows that one record may be in.
	maxOverlap = 10_000
)

type windowConfig struct {
	Tumbling        time.Duration `yaml:"tumbling" min:"1ms" max:"3650d" doc:"The length of windows that follow each other."`
	Hopping         time.Duration `yaml:"hopping" min:"1ms" max:"3650d" doc:"The length of windows that overlap."`
	Advance         time.Duration `yaml:"advance" min:"1ms" doc:"How often a hopping window starts."`
	Session         time.Duration `yaml:"session" min:"1ms" max:"3650d" doc:"The longest gap between two records of one session."`
	Grace           time.Duration `yaml:"grace" required:"true" max:"3650d" doc:"How long a window waits for records that are out of order, in event time. 0s waits for none."`
	AdvanceWhenIdle bool          `yaml:"advance_when_idle" doc:"Lets the watermark advance by the wall clock while all source partitions are idle, so that the last windows close."`
	pipelines.EventTimeConfig
}

// Advise implements [schema.Adviser].
func (*windowConfig) Advise(string) string {
	return "a window is written as {tumbling: 1m, grace: 10s}"
}

// windowed is an aggregate with windows. Its times are in milliseconds.
type windowed struct {
	*aggregate
	eventTime *pipelines.EventTimeSpec
	// gap is zero but for sessions, and the other two are zero for them.
	length, advance, gap int64
	grace                int64
}

func newWindowed(b *pipelines.Builder, a *aggregate) (pipelines.Step, error) {
	c, node := a.Window, b.Node.Get("window")
	if err := c.validate(node); err != nil {
		return nil, err
	}
	w := &windowed{
		aggregate: a,
		eventTime: &pipelines.EventTimeSpec{EventTimeConfig: c.EventTimeConfig, AdvanceWhenIdle: c.AdvanceWhenIdle, IsWindow: true, Node: node},
		length:    (c.Tumbling + c.Hopping).Milliseconds(), advance: (c.Tumbling + c.Advance).Milliseconds(),
		gap: c.Session.Milliseconds(), grace: c.Grace.Milliseconds(),
	}
	if w.gap > 0 && a.folds {
		a.folds = false
		for i, f := range a.Value {
			if f.Name == "fold" {
				a.Value[i].function = &function{newAccumulator: newReplay}
			}
		}
	}
	a.header = stateful.NewFormatHeader(w.Spec().Signature)
	w.eventTime.EncodeUpdate = a.header.EncodeUpdate
	return w, nil
}

func (c *windowConfig) validate(node *schema.Node) error {
	kinds := slices.DeleteFunc([]string{"tumbling", "hopping", "session"}, func(kind string) bool { return !node.Has(kind) })
	switch {
	case len(kinds) == 0:
		return node.Errorf("a window needs tumbling, hopping or session, as in {tumbling: 1m, grace: 10s}")
	case len(kinds) > 1:
		return node.Get(kinds[1]).Errorf("a window is %s or %s, not both", kinds[0], kinds[1])
	case c.Hopping > 0 && c.Advance == 0:
		return node.Get("hopping").Errorf("a hopping window needs advance, which says how often one starts, as in {hopping: 5m, advance: 1m, grace: 10s}")
	case c.Hopping == 0 && c.Advance > 0:
		return node.Get("advance").Errorf("advance is only for hopping windows")
	case c.Advance > c.Hopping:
		return node.Get("advance").Errorf("advance is longer than the window, so the records between two windows would be lost")
	case c.Hopping > 0 && c.Hopping/c.Advance > maxOverlap:
		return node.Get("advance").Errorf("each record would be in %d windows, and the limit is %d; increase advance", c.Hopping/c.Advance, maxOverlap)
	case slices.ContainsFunc([]time.Duration{c.Tumbling, c.Hopping, c.Advance, c.Session}, func(d time.Duration) bool { return d%time.Millisecond != 0 }):
		return node.Errorf("a window's lengths must be whole milliseconds")
	}
	return nil
}

func (w *windowed) Spec() pipelines.StateSpec {
	spec := w.aggregate.Spec()
	spec.Signature += fmt.Sprintf("window=%d,%d,%d;", w.length, w.advance, w.gap)
	spec.EventTime = w.eventTime
	return spec
}

// getFireTime returns the watermark at which a window closes.
func (w *windowed) getFireTime(window record.Window) int64 {
	if w.gap > 0 {
		return window.End + w.gap + 1
	}
	return window.End
}

func (w *windowed) getLastInstant(window record.Window) int64 {
	return w.getFireTime(window) - 1 - w.gap
}
