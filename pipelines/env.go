package pipelines

import (
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
)

// Env is what the process gives a running pipeline.
type Env struct {
	Log    *slog.Logger
	Stdin  io.Reader
	Stdout io.Writer
	// Once is set when the run ends as soon as it has caught up.
	Once bool
	// StatePath is the path of the pipeline's state directory, which may not exist.
	StatePath string
	// StateDirectory returns StatePath. It creates it on the first call, and locks it
	// against other processes.
	StateDirectory func() (string, error)
	// Instance returns a name for this copy of the pipeline, which is kept in
	// the state directory.
	Instance func() (string, error)
	// OpenState opens the local state stores of a task whose source of truth is a
	// changelog: in the state directory if they are persistent, and else in memory.
	OpenState func(task *Task, persistent bool) (LocalState, error)
	Process   *Process
}

// A Process holds what all pipelines of one run share.
type Process struct {
	mu      sync.Mutex
	shared  map[any]any
	closers []io.Closer
}

// Shared returns the process's one T, which create makes on the first call.
// A T that is an [io.Closer] is closed with the process.
func Shared[T any](p *Process, create func() (T, error)) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := (*T)(nil)
	if value, ok := p.shared[key]; ok {
		return value.(T), nil
	}
	value, err := create()
	if err != nil {
		return value, err
	}
	if p.shared == nil {
		p.shared = map[any]any{}
	}
	p.shared[key] = value
	if closer, ok := any(value).(io.Closer); ok {
		p.closers = append(p.closers, closer)
	}
	return value, nil
}

// Close closes what was shared. Every pipeline must have ended.
func (p *Process) Close() error {
	var errs []error
	for _, closer := range slices.Backward(p.closers) {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}
