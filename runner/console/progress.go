package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/runner/stats"
)

const (
	redrawInterval = 500 * time.Millisecond
	barWidth       = 20
	// leastBacklog and backlogTime keep the bar away from a pipeline that is keeping up.
	leastBacklog = 1000
	backlogTime  = 2 * time.Second
)

// ShowProgress keeps a bar on the screen while any pipeline has files, a backlog
// or a restore to get through. It returns when ctx ends.
func (s *Screen) ShowProgress(ctx context.Context, all []*stats.Pipeline) {
	defer s.show("")
	bars := make([]bar, len(all))
	for redraw := time.Tick(redrawInterval); ; {
		select {
		case <-redraw:
		case <-ctx.Done():
			return
		}
		status := ""
		for i, p := range all {
			line := bars[i].advance(p.Name, p.Measure(ctx), count(p, pipelines.SourceRole), time.Now())
			status = cmp.Or(status, line)
		}
		s.show(status)
	}
}

// A progressTask is work with an end. Its amounts are in any one unit.
type progressTask struct {
	name       string
	done, left float64
}

// A bar tracks one pipeline through its successive tasks.
type bar struct {
	// first is the current task as it was at began, when its remaining work was largest.
	first progressTask
	began time.Time
	// read is the pipeline's count of records as of measured.
	read     int64
	measured time.Time
}

// advance returns the line to show, or "".
func (b *bar) advance(pipeline string, samples stats.Samples, read int64, now time.Time) string {
	rate := 0.0
	if !b.measured.IsZero() {
		rate = float64(read-b.read) / now.Sub(b.measured).Seconds()
	}
	b.read, b.measured = read, now
	c := b.findTask(samples, rate)
	if c.name != b.first.name || c.left > b.first.left {
		b.first, b.began = c, now
	}
	if c.name == "" {
		return ""
	}
	if c.name == catchUpTask {
		c.done = b.first.left - c.left
	}
	share := c.done / (c.done + c.left)
	full := int(share * barWidth)
	line := fmt.Sprintf("%s: %s %s%s %2d%%", pipeline, c.name, strings.Repeat("█", full), strings.Repeat("░", barWidth-full), int(share*100))
	if rate > 0 {
		line += fmt.Sprintf("  %s records/s", humanize.Comma(int64(rate)))
	}
	if gained := b.first.left - c.left; gained > 0 {
		line += fmt.Sprintf("  %s left", (time.Duration(float64(now.Sub(b.began))*c.left/gained) + time.Second).Truncate(time.Second))
	}
	return line
}

const catchUpTask = "catching up"

func (b *bar) findTask(samples stats.Samples, rate float64) progressTask {
	sum := samples.Sum
	if left := sum(metrics.RestoreLeft); left > 0 {
		return progressTask{"restoring state", sum(metrics.RestoreOffsets) - left, left}
	}
	if size, read := sum(metrics.FileBytes), sum(metrics.FileBytesRead); read < size {
		return progressTask{"reading", read, size - read}
	}
	lag := sum(metrics.Lag) + sum(metrics.QueueJobs)
	// Lag moves only at commits, so what was read in the last second is part of it.
	if lag > max(leastBacklog, rate*backlogTime.Seconds()) || b.first.name == catchUpTask && lag > max(leastBacklog, rate/2) {
		return progressTask{name: catchUpTask, left: lag}
	}
	return progressTask{}
}

// count adds up what has left the nodes of one role.
func count(p *stats.Pipeline, role pipelines.Role) (records int64) {
	for _, n := range p.Nodes {
		if n.Role == role {
			records += n.Out.Load()
		}
	}
	return records
}

// Summary returns a line for each pipeline that has started.
func Summary(all []*stats.Pipeline, took time.Duration) string {
	var text strings.Builder
	for _, p := range slices.DeleteFunc(slices.Clone(all), func(p *stats.Pipeline) bool { return p.Phase() == stats.Starting }) {
		fmt.Fprintf(&text, "%s: read %s, wrote %s", p.Name, humanize.Comma(count(p, pipelines.SourceRole)), humanize.Comma(count(p, pipelines.SinkRole)))
		if letters := count(p, pipelines.DeadLetterRole); letters > 0 {
			fmt.Fprintf(&text, ", sent %s to dead_letter", humanize.Comma(letters))
		}
		fmt.Fprintf(&text, " in %s\n", took.Round(time.Millisecond))
	}
	return text.String()
}
