package main

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

// A report contains one row for each workload and subject, in the order that they first ran.
type report []*row

type row struct {
	workload, subject string
	runs              []measurement
}

func (r *report) add(workload, subject string, m measurement) {
	if existing := r.find(workload, subject); existing != nil {
		existing.runs = append(existing.runs, m)
		return
	}
	*r = append(*r, &row{workload, subject, []measurement{m}})
}

func (r *report) find(workload, subject string) *row {
	for _, row := range *r {
		if row.workload == workload && row.subject == subject {
			return row
		}
	}
	return nil
}

func (r *report) markdown(opts options) string {
	if len(*r) == 0 {
		return ""
	}
	return opts.table(r, opts) + fmt.Sprintf("Exactly once (Bento: at least once), commits every %v, %d partitions, compression %s, seed %d, %d cores.\n",
		opts.commitInterval, partitions, opts.compression, opts.shape.seed, runtime.NumCPU())
}

func (r *report) rates(opts options) string {
	return r.table([]string{"Records/s", "Records/CPU-s", "Peak MB", "pipectl's records/s", "pipectl's records/CPU-s", "pipectl's memory"},
		ratio, measurement.perSecond, measurement.perCPUSecond, measurement.peakMB) +
		"\nMedians, ± half the range. The last three columns divide pipectl's figure by the row's.\n" + r.notes(opts.workloads)
}

func (r *report) latencies(options) string {
	return r.table([]string{"Median, ms", "p99, ms", "Idle, CPU-ms/s", "pipectl's median", "pipectl's p99", "pipectl's idle CPU"},
		ratio, measurement.medianMillis, measurement.p99Millis, measurement.cpuMillisPerSecond) +
		fmt.Sprintf("\nMedians, ± half the range, from a producer to a reader of committed output, at %s records a second.\n", grouped(pacedRate))
}

func (r *report) restarts(opts options) string {
	sooner := func(ours, theirs float64) string { return ratio(theirs, ours) }
	return r.table([]string{"Output resumes, ms", "Caught up, ms", "pipectl resumes sooner", "pipectl catches up sooner"},
		sooner, measurement.resumedMillis, measurement.wallMillis) +
		fmt.Sprintf("\nMedians, ± half the range, from the start of the process that follows a kill -9, with %s keys in the state directory.\n"+
			"Output has resumed when each of its partitions has a new committed record.\n", grouped(float64(opts.shape.or(restart.shape).keys)))
}

// table has a column for each metric, and then one that compares each with pipectl's.
func (r *report) table(headings []string, compare func(ours, theirs float64) string, metrics ...func(measurement) float64) string {
	var table strings.Builder
	fmt.Fprintf(&table, "| Workload | Subject | Runs × records | %s |\n|---|---|--:|%s\n",
		strings.Join(headings, " | "), strings.Repeat("--:|", len(headings)))
	for _, row := range *r {
		cells := []string{row.workload, row.subject, fmt.Sprintf("%d × %s", len(row.runs), grouped(float64(row.runs[0].records)))}
		for _, metric := range metrics {
			cells = append(cells, row.summary(metric))
		}
		ours := r.find(row.workload, pipectl.name)
		for _, metric := range metrics {
			comparison := ""
			if ours != nil && ours != row {
				comparison = compare(ours.median(metric), row.median(metric))
			}
			cells = append(cells, comparison)
		}
		fmt.Fprintf(&table, "| %s |\n", strings.Join(cells, " | "))
	}
	return table.String()
}

func ratio(a, b float64) string { return fmt.Sprintf("%.2fx", a/b) }

func (r *report) notes(ran []workload) string {
	var notes strings.Builder
	for _, row := range *r {
		if share := row.median(measurement.jitShare); share > 0 {
			fmt.Fprintf(&notes, "On %s, the CPU time of %s omits its JIT compiler's threads (%.0f%% of all), in its favour; its wall time does not.\n",
				row.workload, row.subject, 100*share)
		}
	}
	for _, w := range ran {
		if w.baseline == nil {
			continue
		}
		if row, base := r.find(w.name, pipectl.name), r.find(w.baseline.name, pipectl.name); row != nil && base != nil {
			share := func(metric func(measurement) float64) float64 { return 100 * row.median(metric) / base.median(metric) }
			fmt.Fprintf(&notes, "On %s, with all its processes counted, pipectl has %.0f%% of its records/s and %.0f%% of its records/CPU-s on %s.\n",
				w, share(measurement.perSecond), share(measurement.perCPUSecond), w.baseline)
		}
	}
	return notes.String()
}

func (r *row) sorted(metric func(measurement) float64) []float64 {
	values := make([]float64, len(r.runs))
	for i, m := range r.runs {
		values[i] = metric(m)
	}
	slices.Sort(values)
	return values
}

func (r *row) median(metric func(measurement) float64) float64 {
	return harness.Median(r.sorted(metric))
}

func (r *row) summary(metric func(measurement) float64) string {
	values, median := r.sorted(metric), r.median(metric)
	if len(values) == 1 {
		return grouped(median)
	}
	halfRange := (values[len(values)-1] - values[0]) / 2
	return fmt.Sprintf("%s ±%.0f%%", grouped(median), 100*halfRange/median)
}

// grouped writes a number whole, with commas between thousands.
func grouped(x float64) string {
	digits := strconv.FormatFloat(x, 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
