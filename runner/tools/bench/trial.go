package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// The warm-up comes in parts, so that a JVM has also seen going idle and waking before it is timed.
const warmupParts = 3

// A trial is one run of one subject on one workload, with topics of its own.
type trial struct {
	benchmarkMode
	subject  subject
	job      job
	workload workload
	shape    dataShape
	warmup   int
	records  int
	shuffle  string // the topic through which the subject re-keys, or ""
}

func newTrial(w workload, c subject, round int, opts options, ws workspace) trial {
	name := fmt.Sprintf("bench-%s-%s-%s", w.name, c.name, strconv.FormatInt(time.Now().UnixMicro(), 36))
	t := trial{
		benchmarkMode: opts.benchmarkMode,
		subject:       c,
		job: job{
			name:           name,
			workload:       w.name,
			pipeline:       w.pipelineFile(),
			round:          round,
			brokers:        opts.brokers,
			compression:    opts.compression,
			commitInterval: opts.commitInterval,
			stateDir:       filepath.Join(ws.temp, name),
		},
		workload: w,
		shape:    opts.shape.or(w.shape),
		warmup:   cmp.Or(opts.warmup, min(w.warmup, cmp.Or(opts.records, w.warmup))),
		records:  cmp.Or(opts.records, w.recordsFor[c.name], w.records),
	}
	if w.fillsState {
		t.warmup = max(opts.warmup, t.shape.keys)
	}
	if w.rekeys && c.shuffleSuffix != "" && c.name != w.keyedFor {
		t.shuffle = name + c.shuffleSuffix
	}
	return t
}

// total is the number of all input records.
func (t trial) total() int { return t.warmup + t.feeds*t.records }

// run measures the subject from idle to idle, and checks its output.
//
// The subject first finishes a warm-up. The measured input is then loaded
// out of its sight and revealed at once, and the clocks run until it has
// committed all of that and all of its shuffle topic. So the result contains no
// start-up, no loading, and exactly the work of the records that it counts.
// What a JVM still spends on compiling is taken off its CPU time.
func (t trial) run(ctx context.Context, kafka *cluster, launch launcher, expected checksum) (m measurement, err error) {
	defer os.RemoveAll(t.job.stateDir)
	defer func() { err = errors.Join(err, kafka.deleteJob(t.job.name)) }()
	if err := kafka.createTopics(ctx, t.job.input(), t.job.output()); err != nil {
		return m, err
	}
	h := &trialRun{trial: t, kafka: kafka, launch: launch}
	if h.feed, err = newInputProducer(kafka, t.job, t.workload.input(t.shape)); err != nil {
		return m, err
	}
	defer h.feed.close()
	if err := h.start(); err != nil {
		return m, err
	}
	defer func() { h.proc.kill() }()

	for part := range warmupParts {
		if _, err := h.measurePhase(ctx, (t.warmup+part)/warmupParts); err != nil {
			return m, fmt.Errorf("warming up: %w", err)
		}
	}
	if m, err = t.measure(h, ctx, t.records); err != nil {
		return m, err
	}

	timed, err := kafka.highWatermarks(ctx, t.job.output())
	if err != nil {
		return m, err
	}
	if err := h.proc.stop(); err != nil {
		return m, err
	}
	got, err := h.readOutput(ctx, timed)
	if err != nil {
		return m, fmt.Errorf("checking the output: %w", err)
	}
	if t.subject.atLeastOnce {
		got, expected = got.unordered(), expected.unordered()
	}
	return m, got.checkEqual(expected)
}
