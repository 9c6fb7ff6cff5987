package aggregate

import (
	"fmt"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
)

// A recordTime is a record's event time, and the watermark by which it is late or not.
type recordTime struct {
	time, watermark int64
	// mayBeLate is set when its window may have closed although the watermark has not passed it.
	mayBeLate bool
}

type windowCombiner struct {
	*combiner
	step   *windowed
	times  *pipelines.EventTimeReader
	rowKey []byte
}

func (w *windowed) NewCombiner(worker *pipelines.Worker, partitions int, send func(int32, []byte)) pipelines.Combiner {
	c := &windowCombiner{combiner: w.newCombiner(worker, partitions, send), step: w, times: w.eventTime.NewReader(worker.Scope)}
	c.windows = []record.Window{scratchRow: {}}
	if w.gap == 0 {
		c.prefix = stateful.TimerKeyOverhead
	}
	return c
}

func (c *windowCombiner) Add(r *record.Record) error {
	eventTime, err := c.times.Read(r)
	if err != nil {
		return err
	}
	t := recordTime{time: eventTime}
	if t.watermark, t.mayBeLate = c.step.eventTime.ObserveWatermark(r, eventTime); c.step.gap > 0 {
		return c.addToSession(r, t)
	}
	return c.addToWindows(r, t)
}

// addToWindows puts r into those of its windows that it is not late for.
func (c *windowCombiner) addToWindows(r *record.Record, t recordTime) error {
	w := c.step
	start, closed := stateful.FloorTime(t.time, w.advance), t.watermark-w.grace
	if start+w.length <= closed {
		return c.newLateError(t, "its window")
	}
	key, uncombinable, err := c.evaluate(r, t.time)
	for open := 0; err == nil && start+w.length > t.time; start, open = start-w.advance, open+1 {
		window := record.Window{Start: start, End: start + w.length}
		switch {
		case window.End <= closed:
			return c.newLateError(t, fmt.Sprintf("all but %d of its windows, in which it counts", open))
		case uncombinable || t.mayBeLate:
			err = c.sendUncombined(key, r, window, t.mayBeLate || isJob(r))
		default:
			c.rowKey = stateful.AppendTimerKey(c.rowKey[:0], window.End, key.Data)
			n, added := c.findRow(record.Value{Data: c.rowKey, Format: key.Format})
			if added {
				c.windows = append(c.windows, window)
			}
			c.addToRow(n, r)
		}
	}
	return err
}

// addToSession keeps one partial session for each key, and sends it when a
// record comes that does not belong to it.
func (c *windowCombiner) addToSession(r *record.Record, t recordTime) error {
	if t.time < t.watermark-c.step.grace {
		return c.newLateError(t, "a session")
	}
	key, uncombinable, err := c.evaluate(r, t.time)
	own := record.Window{Start: t.time, End: t.time}
	switch {
	case err != nil:
		return err
	case uncombinable || t.mayBeLate:
		return c.sendUncombined(key, r, own, t.mayBeLate || isJob(r))
	}
	n, added := c.findRow(key)
	if added {
		c.windows = append(c.windows, own)
	}
	if !c.step.areAdjacent(c.windows[n], own) {
		c.sendRow(n)
	}
	if c.table.rows[n].records > 0 {
		own = coverWindows(c.windows[n], own)
	}
	c.windows[n] = own
	c.addToRow(n, r)
	return nil
}

func (c *windowCombiner) newLateError(t recordTime, what string) error {
	delay := time.Duration(min(t.watermark-t.time, maxWindowLength.Milliseconds())) * time.Millisecond
	return &pipelines.LateError{Records: 1, Cause: fmt.Sprintf("the record is late for %s: it is %s behind its partition's watermark, and grace is %s", what, delay, c.Window.Grace)}
}

// areAdjacent reports whether two sessions are one.
func (w *windowed) areAdjacent(a, b record.Window) bool {
	return a.Start-w.gap <= b.End && b.Start-w.gap <= a.End
}

func coverWindows(a, b record.Window) record.Window {
	return record.Window{Start: min(a.Start, b.Start), End: max(a.End, b.End)}
}
