package main

import (
	"context"
	"time"
)

// A benchmarkMode is what is measured, once a subject has warmed up.
type benchmarkMode struct {
	// workloads are the default ones, or under a flag the only ones.
	workloads      []workload
	commitInterval time.Duration
	// measure feeds n records that many times.
	measure func(h *trialRun, ctx context.Context, n int) (measurement, error)
	feeds   int
	table   func(*report, options) string
}

var (
	throughput = benchmarkMode{[]workload{forward, transform, wordcount, sum, tumbling}, time.Second, (*trialRun).measurePhase, 1, (*report).rates}
	recovery   = benchmarkMode{[]workload{restart}, time.Second, (*trialRun).crash, 2, (*report).restarts}
	// latency has the commit interval that pipectl and Kafka Streams both default to.
	latency = benchmarkMode{[]workload{pacedForward, pacedWordcount}, 100 * time.Millisecond, (*trialRun).pace, 1, (*report).latencies}
)
