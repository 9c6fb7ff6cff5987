package main

import (
	"strings"
	"testing"
	"time"
)

func TestReportGivesMediansSpreadsAndRatios(t *testing.T) {
	var r report
	for _, cpu := range []time.Duration{time.Second, 800 * time.Millisecond, 1250 * time.Millisecond} {
		r.add("forward", "pipectl", measurement{records: 1e6, wall: 2 * time.Second, cpu: cpu, peakRSS: 100e6})
	}
	r.add("forward", "streams", measurement{records: 1e6, wall: 4 * time.Second, cpu: 5 * time.Second, jit: 1250 * time.Millisecond, peakRSS: 400e6})
	r.add("plugin", "pipectl", measurement{records: 1e6, wall: 2500 * time.Millisecond, cpu: 2 * time.Second})

	opts := options{benchmarkMode: throughput}
	opts.workloads = workloads
	expectContains(t, string(r.chart()), `width="450.0"`, ">1,000k<", `width="90.0"`, ">200k<")
	expectContains(t, r.markdown(opts),
		"| forward | pipectl | 3 × 1,000,000 | 500,000 ±0% | 1,000,000 ±22% | 100 ±0% |  |  |  |",
		"| forward | streams | 1 × 1,000,000 | 250,000 | 200,000 | 400 | 2.00x | 5.00x | 0.25x |",
		"the CPU time of streams omits its JIT compiler's threads (20% of all)",
		"pipectl has 80% of its records/s and 50% of its records/CPU-s on forward",
	)
}

func TestReportOfRestarts(t *testing.T) {
	var r report
	r.add("restart", "pipectl", measurement{records: 10, resumed: time.Second, wall: 2 * time.Second})
	r.add("restart", "streams", measurement{records: 10, resumed: 5 * time.Second, wall: 6 * time.Second})
	expectContains(t, r.markdown(options{benchmarkMode: recovery}), "| restart | streams | 1 × 10 | 5,000 | 6,000 | 5.00x | 3.00x |", "5,000,000 keys")
}

func TestReportOfLatencies(t *testing.T) {
	var r report
	r.add("forward", "pipectl", measurement{records: 10, median: 50 * time.Millisecond, p99: 100 * time.Millisecond, cpu: time.Second, wall: 1000 * time.Second})
	r.add("forward", "streams", measurement{records: 10, median: 100 * time.Millisecond, p99: 400 * time.Millisecond, cpu: time.Second, wall: 100 * time.Second})
	expectContains(t, r.markdown(options{benchmarkMode: latency}), "| forward | streams | 1 × 10 | 100 | 400 | 10 | 0.50x | 0.25x | 0.10x |", "every 100ms")
}

func expectContains(t *testing.T, got string, expectations ...string) {
	t.Helper()
	for _, expected := range expectations {
		if !strings.Contains(got, expected) {
			t.Errorf("missing %q in:\n%s", expected, got)
		}
	}
}
