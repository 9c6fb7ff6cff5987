package steps_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

func newGate(t *testing.T, step string) pipelines.RateLimiter {
	t.Helper()
	placed, err := load(t, step)
	if err != nil {
		t.Fatal(err)
	}
	return placed[0].Step.(pipelines.RateLimiter)
}

func TestThrottleIsEven(t *testing.T) {
	for _, c := range []struct {
		step            string
		records, atOnce int
		takes           time.Duration
	}{
		{`throttle: {rate: 1000}`, 2020, 20, 2 * time.Second},
		{`throttle: {rate: 6, per: 1m}`, 4, 1, 30 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			gate, start := newGate(t, c.step), time.Now()
			for left := c.records; left > 0; left -= c.atOnce {
				if n, err := gate.Admit(t.Context(), left); n != c.atOnce || err != nil {
					t.Fatalf("%s: admitted %d with %v", c.step, n, err)
				}
			}
			if took := time.Since(start).Round(time.Millisecond); took != c.takes {
				t.Errorf("%s: took %s, want %s", c.step, took, c.takes)
			}
		})
	}
}

func TestThrottleGivesBackAnAbandonedTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, start := newGate(t, `throttle: {rate: 1}`), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, _ = gate.Admit(ctx, 1)
		if n, err := gate.Admit(ctx, 1); n != 0 || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("admitted %d with %v", n, err)
		}
		_, _ = gate.Admit(t.Context(), 1)
		if took := time.Since(start).Round(time.Millisecond); took != time.Second {
			t.Errorf("took %s", took)
		}
	})
}
