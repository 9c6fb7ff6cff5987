//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pipectl/pipectl/runner/tools/faults/checker"
)

const pollInterval = 50 * time.Millisecond

// waitUntilRecovered waits until every running instance is in every group, and all that has
// been fed so far is in the output. A rebalance or a restore may still be under way.
func (r *round) waitUntilRecovered(ctx context.Context) error {
	if err := r.waitUntilCaughtUp(ctx); err != nil {
		return err
	}
	return r.waitForMembers(ctx, r.countRunning())
}

func (r *round) waitUntilCaughtUp(ctx context.Context) error {
	checkpoints := map[string]checker.Checkpoint{}
	for _, p := range r.listPipelines() {
		checkpoints[p.name] = p.model.Checkpoint()
	}
	return r.waitUntil(ctx, func(context.Context) error {
		for name, checkpoint := range checkpoints {
			if err := checkpoint.CheckReached(); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		return nil
	})
}

func (r *round) waitForMembers(ctx context.Context, n int) error {
	var groups []string
	for _, p := range r.listPipelines() {
		groups = append(groups, p.name)
	}
	return r.waitUntil(ctx, func(ctx context.Context) error { return r.kafka.checkMemberCount(ctx, n, groups...) })
}

func (r *round) countRunning() (n int) {
	for _, in := range r.instances {
		if in.isRunning() {
			n++
		}
	}
	return n
}

// waitUntil polls until condition returns nil. After recoveryTimeout, its last error says what was missing.
func (r *round) waitUntil(ctx context.Context, condition func(context.Context) error) error {
	const attemptTimeout = 5 * time.Second
	for deadline := time.Now().Add(r.recoveryTimeout); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := condition(attempt)
		cancel()
		switch {
		case err == nil || ctx.Err() != nil:
			return context.Cause(ctx)
		case time.Now().After(deadline):
			return fmt.Errorf("after %v: %w", r.recoveryTimeout, err)
		}
		if err := pause(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
