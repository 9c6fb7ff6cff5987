package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	progressInterval = 20 * time.Millisecond
	stallTimeout     = 5 * time.Minute
)

// A trialRun is a trial in flight.
type trialRun struct {
	trial
	kafka  *cluster
	launch launcher
	feed   *inputProducer
	proc   *process
}

func (h *trialRun) start() error {
	proc, err := startProcess(h.launch(h.job), h.job.environment())
	if err == nil {
		h.proc = proc
	}
	return err
}

// pause waits between two polls of the subject's progress.
func (h *trialRun) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-h.proc.exited:
		return h.proc.earlyExit()
	case <-time.After(progressInterval):
		return nil
	}
}

// measurePhase gives the idle subject n more records, and measures it until it is idle again.
func (h *trialRun) measurePhase(ctx context.Context, n int) (measurement, error) {
	reveal, err := h.loadBlocked(ctx, n)
	if err != nil {
		return measurement{}, fmt.Errorf("loading the input: %w", err)
	}
	m, err := h.clock(func() error {
		if err := reveal(); err != nil {
			return fmt.Errorf("revealing the input: %w", err)
		}
		return h.waitUntilIdle(ctx)
	})
	m.records = n
	return m, err
}

// loadBlocked suspends a subject that an open transaction would not block.
func (h *trialRun) loadBlocked(ctx context.Context, n int) (reveal func() error, _ error) {
	if h.subject.atLeastOnce {
		err := h.proc.suspend()
		return h.proc.resume, cmp.Or(err, h.feed.load(ctx, n))
	}
	if err := h.feed.loadBlocked(ctx, n); err != nil {
		return nil, err
	}
	committed, err := h.kafka.committed(ctx, h.job.name)
	if err == nil && !h.feed.hiddenFrom.reach(committed[h.job.input()]) {
		err = errors.New("the subject started early: it must read only committed records")
	}
	return func() error { return h.feed.releaseInput(ctx) }, err
}

// clock measures the subject for as long as wait takes.
func (h *trialRun) clock(wait func() error) (measurement, error) {
	before, err := h.proc.usage()
	if err != nil {
		return measurement{}, err
	}
	start := time.Now()
	if err := wait(); err != nil {
		return measurement{}, err
	}
	wall := time.Since(start)
	after, err := h.proc.usage()
	jit := max(after.jit-before.jit, 0)
	return measurement{wall: wall, cpu: max(after.cpu-before.cpu-jit, clockTick), jit: jit, peakRSS: after.peakRSS}, err
}

func (h *trialRun) waitUntilIdle(ctx context.Context) error {
	var last map[string]offsets
	for movedAt := time.Now(); time.Since(movedAt) < stallTimeout; {
		if err := h.pause(ctx); err != nil {
			return err
		}
		committed, err := h.kafka.committed(ctx, h.job.name)
		if err != nil {
			return err
		}
		if committed[h.job.input()].reach(h.feed.ends) {
			if drained, err := h.shuffleDrained(ctx, committed[h.shuffle]); drained || err != nil {
				return err
			}
		}
		if committed[h.job.input()] != last[h.job.input()] || committed[h.shuffle] != last[h.shuffle] {
			last, movedAt = committed, time.Now()
		}
	}
	return fmt.Errorf("no progress for %v: committed %v, and the input ends at %v", stallTimeout, last, h.feed.ends)
}

// shuffleDrained contains only once the input is committed, when nothing more can enter the shuffle.
func (h *trialRun) shuffleDrained(ctx context.Context, committed offsets) (bool, error) {
	if h.shuffle == "" {
		return true, nil
	}
	ends, settled, err := h.kafka.getStableOffsets(ctx, h.shuffle)
	if err != nil || !settled {
		return false, err
	}
	// With no transaction open, each partition ends in a marker, which a consumer need not commit.
	for p := range ends {
		ends[p]--
	}
	return committed.reach(ends), nil
}
