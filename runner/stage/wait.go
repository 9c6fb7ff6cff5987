package stage

import (
	"context"
	"math/rand/v2"
	"time"
)

// send blocks until there is room in ch, or ctx ends.
func send[T any](ctx context.Context, ch chan<- T, value T) error {
	select {
	case ch <- value:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// receive blocks until ch has a value or is closed, or ctx ends.
func receive[T any](ctx context.Context, ch <-chan T) (value T, err error) {
	select {
	case value = <-ch:
		return value, nil
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// awaitMarker sends an item without records, and waits until it was passed on.
func awaitMarker(ctx context.Context, items chan<- *workItem) error {
	marker := &workItem{forwarded: make(chan struct{})}
	if err := send(ctx, items, marker); err != nil {
		return err
	}
	_, err := receive(ctx, marker.forwarded)
	return err
}

// Sleep blocks for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	_, err := receive(ctx, time.After(d))
	return err
}

// GetRetryDelay returns the backoff before a retry: it doubles from 100 ms to 10 s, with jitter.
func GetRetryDelay(failureCount int) time.Duration {
	delay := min(50*time.Millisecond<<min(failureCount, 10), 10*time.Second)
	return delay*3/4 + rand.N(delay/2)
}
