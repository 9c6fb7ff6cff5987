//go:build unix

// Command files times a transform from file to file: pipectl on JSON Lines and
// on CSV, and jq and Bento on JSON Lines if they are on the PATH. It runs on Linux.
//
// Only pipectl syncs its output to the disk.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

func main() {
	records := flag.Int("records", 2_000_000, "the records of each run")
	runs := flag.Int("runs", 3, "the runs of each subject, of which the median counts")
	seed := flag.Uint64("seed", 1, "the seed of the input")
	flag.Parse()
	if *records < 100 || *runs < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := compare(ctx, *records, *runs, *seed)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func compare(ctx context.Context, records, runs int, seed uint64) error {
	repo, err := harness.Repository(ctx)
	if err != nil {
		return err
	}
	temp, err := os.MkdirTemp("", "pipectl-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	pipectl, err := harness.Build(ctx, repo, "./cmd/pipectl", temp)
	if err != nil {
		return err
	}
	var expected digest
	for _, name := range []string{"in.jsonl", "in.csv"} {
		if expected, err = writeOrders(filepath.Join(temp, name), records, seed); err != nil {
			return err
		}
	}

	all := listSubjects(pipectl, filepath.Join(repo, "runner", "tools", "bench", "files"))
	for range runs {
		for _, c := range all {
			if err := c.run(ctx, temp, expected); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	fmt.Printf("%d records; the median (and range) of %d alternating runs\n\n", records, runs)
	fmt.Println("| Subject | CPU-seconds | Seconds | Records a CPU-second | Peak MB | CPU beside the first | Target |\n|---|---|---|---|---|---|---|")
	for _, c := range all {
		cpu := harness.Median(c.cpu)
		fmt.Printf("| %s | %s | %s | %.0f | %.0f | %.1fx | %s |\n",
			c.name, c.cpu, c.wall, float64(records)/cpu, harness.Median(c.peakMB), cpu/harness.Median(all[0].cpu), c.target)
	}
	return nil
}
