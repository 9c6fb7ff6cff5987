package client

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// NoTimeout makes [RetryWithBackoff] retry until its context ends.
const NoTimeout = 0

// newBackoff returns the delays of every retry in the connector.
func newBackoff() *backoff.ExponentialBackOff {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.Multiplier, delays.MaxInterval = 20*time.Millisecond, 2, 2*time.Second
	return delays
}

// getRetryDelay adapts newBackoff to franz-go, which counts the failures itself.
func getRetryDelay(failureCount int) (delay time.Duration) {
	delays := newBackoff()
	for range min(failureCount, 10) + 1 {
		delay = delays.NextBackOff()
	}
	return delay
}

// RetryWithBackoff calls operation until it succeeds, returns a permanent error, or timeout elapses.
func RetryWithBackoff(ctx context.Context, timeout time.Duration, operation func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := operation()
		if err != nil && IsPermanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(newBackoff()), backoff.WithMaxElapsedTime(timeout))
	return err
}
