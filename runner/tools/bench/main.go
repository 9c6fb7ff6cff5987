// Bench times pipectl and its peers against one Apache Kafka, checks their
// output, and prints a Markdown table. It needs Linux, Java and Maven.
//
//	go run ./runner/tools/bench
//	go run ./runner/tools/bench -workloads wordcount -subjects pipectl -runs 1 -profile /tmp/profiles
//	go run ./runner/tools/bench -workloads sum10m,avro,plugin,plugin-python
//	go run ./runner/tools/bench -restart
//	go run ./runner/tools/bench -latency
//
// See [trial.run], [trialRun.crash] and [trialRun.pace] for what is measured.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// partitions is how many every topic of every subject has.
const partitions = 8

func main() {
	opts, err := parseOptions(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(opts); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(opts options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	ws, err := newWorkspace(ctx)
	if err != nil {
		return err
	}
	defer ws.remove()

	launchers := make(map[string]launcher)
	for _, c := range opts.subjects {
		slog.Info("building", "subject", c.name)
		if launchers[c.name], err = c.build(ctx, ws, opts); err != nil {
			return fmt.Errorf("building %s: %w", c.name, err)
		}
	}

	prepared := make(map[string][]string)
	for _, w := range opts.workloads {
		if w.prepare == nil {
			continue
		}
		slog.Info("preparing", "workload", w.name)
		if prepared[w.name], err = w.prepare(ctx, ws); err != nil {
			return fmt.Errorf("preparing %s: %w", w.name, err)
		}
	}

	if opts.brokers == "" {
		slog.Info("starting Kafka")
		defer func() { err = errors.Join(err, ws.stopKafka()) }()
		if opts.brokers, err = ws.startKafka(ctx); err != nil {
			return err
		}
	}
	kafka, err := connect(ctx, opts.brokers)
	if err != nil {
		return err
	}
	defer kafka.close()

	// What finished is worth printing even if a later trial fails.
	var results report
	defer func() { fmt.Print(results.markdown(opts)) }()

	for _, w := range opts.workloads {
		expectedChecksums := make(map[int]checksum) // by the number of input records
		for round := 1; round <= opts.runs; round++ {
			for _, c := range opts.subjects {
				if !w.isDoneBy(c) {
					continue
				}
				t := newTrial(w, c, round, opts, ws)
				t.job.prepared = prepared[w.name]
				if expectedChecksums[t.total()] == nil {
					if expectedChecksums[t.total()], err = w.computeExpected(t.shape, t.total()); err != nil {
						return err
					}
				}
				m, err := t.run(ctx, kafka, launchers[c.name], expectedChecksums[t.total()])
				if err != nil {
					return fmt.Errorf("%s, %s, run %d: %w", w.name, c.name, round, err)
				}
				slog.Info("measured", "workload", w.name, "subject", c.name, "run", round, "result", m)
				results.add(w.name, c.name, m)
			}
		}
	}
	if opts.chartFile == "" {
		return nil
	}
	return os.WriteFile(opts.chartFile, results.chart(), 0o666)
}
