package pipelines

import (
	"errors"
	"time"
)

// ErrTooLarge is wrapped by the record error for a record that a sink cannot hold.
var ErrTooLarge = errors.New("the record is too large")

// An ErrorClass tells the engine what to do about an error. An unmarked error from
// an [Apply] is a record error; any other unmarked error stops the pipeline.
type ErrorClass int

// The error classes.
const (
	Unclassified ErrorClass = iota
	// TransientError has the engine retry the same call.
	TransientError
	// OutageError is a transient error that no record caused, so it does
	// not use up a job's attempts.
	OutageError
	// AbortError aborts the epoch: reading starts again from the last commit.
	AbortError
	// FatalError stops the pipeline, even where there is a dead letter sink.
	FatalError
)

type classifiedError struct {
	error
	class      ErrorClass
	retryDelay time.Duration
}

func (e classifiedError) Unwrap() error { return e.error }

// Transient marks err as a [TransientError].
func Transient(err error) error { return classifiedError{err, TransientError, 0} }

// TransientAfter is [Transient] for an error that specifies the delay before the retry.
func TransientAfter(err error, wait time.Duration) error {
	return classifiedError{err, TransientError, wait}
}

// Outage marks err as an [OutageError].
func Outage(err error) error { return classifiedError{err, OutageError, 0} }

// RetryDelayOf returns the retry delay that err specifies, or zero.
func RetryDelayOf(err error) time.Duration {
	marked, _ := errors.AsType[classifiedError](err)
	return marked.retryDelay
}

// Abort marks err as an [AbortError].
func Abort(err error) error { return classifiedError{err, AbortError, 0} }

// Fatal marks err as a [FatalError].
func Fatal(err error) error { return classifiedError{err, FatalError, 0} }

// ClassOf returns the outermost class with which err is marked.
func ClassOf(err error) ErrorClass {
	marked, _ := errors.AsType[classifiedError](err)
	return marked.class
}
