// Jobs times pipectl as a job service, checks that every job was done, and prints
// a Markdown table. It needs Linux, and runs from the repository's root.
//
//	go run ./runner/tools/bench/jobs
//	go run ./runner/tools/bench/jobs -runs 1 -duration 1s -dir /mnt/disk
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

// A bench is what all trials share.
type bench struct {
	binary, dir string
	duration    time.Duration
}

// A result has the metrics of one run. Rates are per second, and CPU is in cores.
type result struct{ fsyncs, accepted, serviceCPU, clientCPU, slow float64 }

func main() {
	runs := flag.Int("runs", 3, "how many runs to take the median of")
	duration := flag.Duration("duration", 5*time.Second, "how long each trial lasts")
	dir := flag.String("dir", ".", "a directory on the disk to measure; a temporary directory may be in memory")
	binary := flag.String("pipectl", "", "a binary to time instead of a new build")
	flag.Parse()
	if err := run(bench{*binary, *dir, *duration}, *runs); err != nil {
		fmt.Fprintln(os.Stderr, "jobs:", err)
		os.Exit(1)
	}
}

func run(b bench, runs int) (err error) {
	if runs < 1 || b.duration < serviceDelay {
		return errors.New("it takes at least one run of 100ms")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp(b.dir, ".pipectl-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.binary == "" {
		if b.binary, err = harness.Build(ctx, ".", "./cmd/pipectl", b.dir); err != nil {
			return fmt.Errorf("building pipectl: %w", err)
		}
	}
	results := make([]result, runs)
	for i := range results {
		for _, trial := range []func(context.Context, *result) error{b.timeFsync, b.timeAccepting, b.timeSlowService} {
			if err := trial(ctx, &results[i]); err != nil {
				return err
			}
		}
	}
	report(results)
	return nil
}

func report(results []result) {
	row := func(measure, format, target string, figure func(result) float64) {
		var figures []float64
		for _, r := range results {
			figures = append(figures, figure(r))
		}
		fmt.Printf("| %s | "+format+" | "+format+" to "+format+" | %s |\n", measure, harness.Median(figures), slices.Min(figures), slices.Max(figures), target)
	}
	const percent = "%.0f%%"
	cores := float64(runtime.NumCPU())
	fmt.Printf("| Measure | Median of %d | Range | Target |\n|---|---|---|---|\n", len(results))
	row("One fsync for each job, a second", "%.0f", "", func(r result) float64 { return r.fsyncs })
	row(fmt.Sprintf("Jobs accepted over %d connections, a second", connections), "%.0f", "", func(r result) float64 { return r.accepted })
	row("… over one fsync for each", "%.1fx", "20x, or CPU-bound", func(r result) float64 { return r.accepted / r.fsyncs })
	row(fmt.Sprintf("… pipectl's share of %.0f cores", cores), percent, "", func(r result) float64 { return 100 * r.serviceCPU / cores })
	row("… with its clients", percent, "", func(r result) float64 { return 100 * (r.serviceCPU + r.clientCPU) / cores })
	row(fmt.Sprintf("Jobs against a service of %s at concurrency %d, a second", serviceDelay, concurrency), "%.0f", "", func(r result) float64 { return r.slow })
	row(fmt.Sprintf("… share of the ideal %.0f", idealRate), percent, "90%", func(r result) float64 { return 100 * r.slow / idealRate })
}
