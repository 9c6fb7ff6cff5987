package stats

import (
	"context"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/metrics"
)

// reportTimeout keeps a scrape within its usual time-out while a server is down.
const reportTimeout = 2 * time.Second

// A Sample is one number of a metric.
type Sample struct {
	*metrics.Metric
	// Values has one item for each of the metric's labels.
	Values []string
	Number float64
}

// Samples are all of a pipeline's numbers at one time.
type Samples []Sample

// Sum adds up a metric over all its labels.
func (all Samples) Sum(m *metrics.Metric) (sum float64) {
	for _, s := range all {
		if s.Metric == m {
			sum += s.Number
		}
	}
	return sum
}

// Measure may ask other servers, such as Kafka for the lag. The engine's own
// counts come last, so they are as of its return.
func (p *Pipeline) Measure(ctx context.Context) (all Samples) {
	known := map[string]int{}
	report := func(m *metrics.Metric, number float64, labels ...string) {
		key := m.Name + "\x00" + strings.Join(labels, "\x00")
		if _, ok := known[key]; !ok {
			known[key], all = len(all), append(all, Sample{Metric: m, Values: labels})
		}
		all[known[key]].Number += number
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	_ = p.WhileServing(ctx, func(ctx context.Context) error {
		for _, service := range p.Loaded.Services {
			if reporter, ok := service.(metrics.Reporter); ok {
				reporter.ReportMetrics(ctx, report)
			}
		}
		p.reportState(report)
		return nil
	})
	if p.Phase() == Running {
		report(metrics.Ready, 1)
	} else {
		report(metrics.Ready, 0)
	}
	for _, n := range p.Nodes {
		n.report(report)
	}
	return all
}

func (n *Node) report(report metrics.Report) {
	role := string(n.Role)
	report(metrics.RecordsOut, float64(n.Out.Load()), role, n.ID)
	report(metrics.Errors, float64(n.Errors.Load()), role, n.ID)
	if n.Role == pipelines.SourceRole {
		report(metrics.Commits, float64(n.Commits.Load()), n.ID)
		report(metrics.CommitSeconds, time.Duration(n.Committing.Load()).Seconds(), n.ID)
		report(metrics.Aborts, float64(n.Aborts.Load()), n.ID)
		return
	}
	report(metrics.RecordsIn, float64(n.In.Load()), role, n.ID)
	report(metrics.Retries, float64(n.Retries.Load()), role, n.ID)
	report(metrics.BusySeconds, time.Duration(n.Busy.Load()).Seconds(), role, n.ID)
}
