// Package metrics declares the metrics of a running pipeline.
//
// Nothing is pushed. A component keeps its own counters, and reports them on each
// scrape, so a metric that is not read costs nothing.
package metrics

import (
	"context"
	"strings"
)

// A Metric is a family of numbers. Its name lacks the prefix "pipectl_", and its
// labels the pipeline's name.
type Metric struct {
	Name   string
	Labels []string
	Help   string
}

// IsCounter reports whether the metric only ever grows.
func (m *Metric) IsCounter() bool { return strings.HasSuffix(m.Name, "_total") }

// Report takes one number, with a value for each of the metric's labels.
// Numbers with the same labels are added up.
type Report func(m *Metric, value float64, labels ...string)

// A Reporter is a service with numbers of its own.
type Reporter interface {
	// ReportMetrics is called on any goroutine, while the service runs. It leaves
	// out what it cannot find out before ctx ends.
	ReportMetrics(ctx context.Context, report Report)
}

// All lists the metrics, in the order of the manual.
var All []*Metric

func declare(name, labels, help string) *Metric {
	m := &Metric{Name: name, Labels: strings.Fields(labels), Help: help}
	All = append(All, m)
	return m
}

// The metrics.
var (
	Ready = declare("ready", "", "1 while the pipeline is reading, and has no state left to restore.")

	RecordsIn   = declare("records_in_total", "role id", "Records that reached a step or sink.")
	RecordsOut  = declare("records_out_total", "role id", "Records that a source read, a step passed on, or a sink wrote.")
	Errors      = declare("record_errors_total", "role id", "Records that failed in the component.")
	Retries     = declare("retries_total", "role id", "Retries after a transient error.")
	BusySeconds = declare("busy_seconds_total", "role id", "Time spent in the component, summed over cores and concurrent calls.")

	Commits       = declare("commits_total", "source", "Commits that succeeded.")
	CommitSeconds = declare("commit_seconds_total", "source", "Time spent flushing the sinks and committing.")
	Aborts        = declare("aborts_total", "source", "Aborted epochs, whose input is read again.")
	Lag           = declare("lag_offsets", "source topic partition", "Readable offsets past the committed one, for this instance's partitions.")
	QueueJobs     = declare("queue_jobs", "source", "Jobs that are queued or running.")
	FileBytes     = declare("file_bytes", "source", "The size of a source's files.")
	FileBytesRead = declare("file_read_bytes_total", "source", "Bytes read from a source's files.")

	Late           = declare("late_records_total", "step", "Records that arrived behind the watermark, too late for a window.")
	Clock          = declare("clock_seconds", "step topic partition", "A source partition's watermark: its highest event time, in Unix seconds.")
	StateBytes     = declare("state_bytes", "in", "The size of the local state, in memory and on disk.")
	RestoreOffsets = declare("restore_offsets", "step", "Total changelog offsets that the running restores must read.")
	RestoreLeft    = declare("restore_left_offsets", "step", "Changelog offsets that the running restores have yet to read.")

	PluginRestarts = declare("plugin_restarts_total", "plugin", "Restarts of a plugin's process after it exited.")
)
