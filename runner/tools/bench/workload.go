package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Each workload also has a file in pipelines/, and an entry in the program of each peer that does it.
var workloads = append([]workload{forward, transform, wordcount, sum, sum10m, tumbling, goPlugin, pythonPlugin}, registryWorkloads...)

// A workload is one job: its input, and how to verify its output.
type workload struct {
	name string
	// pipeline names the file in pipelines/, if the workload shares another's.
	pipeline string
	// only names the subjects that do it, unless all do.
	only []string
	// baseline is the workload that pipectl's metrics are compared with, where no peer does this one.
	baseline *workload
	// prepare, if set, builds what the pipeline needs, and returns the variables that lead to it.
	prepare func(context.Context, workspace) (env []string, err error)

	// input makes the records. Its shape is the default one, overridden by flags.
	input func(dataShape) generator
	shape dataShape

	// warmup is the same for every subject, and long enough for a JVM to compile the job's hot paths.
	warmup int
	// fillsState makes the warm-up as long as there are keys, and the input must then bring each once.
	fillsState bool
	// records is how many are measured, unless recordsFor gives a slower subject fewer.
	records    int
	recordsFor map[string]int

	// rekeys is set if the job groups by a new key, so subjects may have a shuffle topic to drain.
	rekeys bool
	// keyedFor names a subject that takes the input's keys as they are, and so has none.
	keyedFor string

	// expect folds in an input record, and observe an output record. Right output gives equal checksums.
	expect, observe func(checksum, *kgo.Record) error
	// conclude, if set, takes out of the input's checksum what is not yet due in the output.
	conclude func(checksum)
	// isProbe picks the output whose latency is measured.
	isProbe func(*kgo.Record) bool
}

func (w workload) String() string { return w.name }

func (w workload) pipelineFile() string { return "pipelines/" + cmp.Or(w.pipeline, w.name) + ".yaml" }

func (w workload) isDoneBy(c subject) bool {
	return w.only == nil || slices.Contains(w.only, c.name)
}

// computeExpected computes the checksum of the right output for the first n input records.
func (w workload) computeExpected(s dataShape, n int) (checksum, error) {
	expected, next := make(checksum), w.input(s)
	for range n {
		if err := w.expect(expected, next()); err != nil {
			return nil, fmt.Errorf("computing the expected output of %s: %w", w.name, err)
		}
	}
	if w.conclude != nil {
		w.conclude(expected)
	}
	return expected, nil
}
