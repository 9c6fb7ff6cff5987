// Package backend has the backends that need no other system.
//
// The local backend runs a task on one instance. If the task is durable, one synced write
// stores its state and the checkpoints of its sources, in the database of a job queue or
// else in the pipeline's own. Otherwise the state is temporary, and spills to disk. The
// memory backend is the same without a disk, for tests.
package backend

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/state"
)

// Options are the settings of a local backend.
type Options struct {
	// StateMemory is the task's share of state_memory.
	StateMemory int64
	// SpillDirectory is the parent of temporary state, or empty for the system's default.
	SpillDirectory string
	// Inspectable lets ScanState see temporary state while it is in use, at the cost of a lock.
	Inspectable bool
	// OnOpenState, if not nil, is given the state of each session.
	OnOpenState func(*state.State)
}

// Local is the local backend of one task.
type Local struct {
	Options
	task *pipelines.Task
	// reader is set for the memory backend, and replaces the sources' own.
	reader pipelines.Reader
	// inspected has the stores of a running session with temporary state.
	inspected atomic.Pointer[[]*lockedStore]
}

// NewLocal returns the local backend of task.
func NewLocal(task *pipelines.Task, options Options) *Local {
	return &Local{Options: options, task: task}
}

// NewMemory returns a backend that keeps nothing, and gets the records of all sources from
// reader, which sets [pipelines.Batch.Source].
func NewMemory(task *pipelines.Task, reader pipelines.Reader) *Local {
	return &Local{task: task, reader: reader}
}

// Properties implements [pipelines.Backend].
func (b *Local) Properties() pipelines.BackendProperties {
	if b.reader != nil {
		return pipelines.BackendProperties{Name: "memory"}
	}
	return pipelines.BackendProperties{Name: "local"}
}

func (b *Local) isDurable() bool { return b.reader == nil && b.task.IsDurable() }

// findHost returns the index of the source that keeps the state, or -1.
func (b *Local) findHost() int {
	return slices.IndexFunc(b.task.Sources, func(n *pipelines.Node) bool {
		_, isHost := n.Source.(pipelines.StateHost)
		return isHost && b.reader == nil
	})
}

// Open implements [pipelines.Backend].
func (b *Local) Open(ctx context.Context, env *pipelines.Env) (pipelines.BackendSession, error) {
	s := &session{backend: b, env: env}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// ScanState implements [pipelines.Backend].
func (b *Local) ScanState(ctx context.Context, env *pipelines.Env, step int, _ []byte, visit func(storedKey, state []byte) error) error {
	id := b.task.StatefulSteps[step].ID
	if host := b.findHost(); host >= 0 {
		return b.task.Sources[host].Source.(pipelines.StateHost).ScanHostedState(ctx, env, state.HostedPrefix(id), visit)
	}
	if stores := b.inspected.Load(); stores != nil {
		return (*stores)[step].scanAll(visit)
	}
	if !b.isDurable() {
		return fmt.Errorf("step %s has state only while it runs, since its sources do not resume; --admin shows it", id)
	}
	if _, err := os.Stat(filepath.Join(env.StatePath, databaseDirectory)); err != nil {
		return fmt.Errorf("step %s has no state in %s yet; give the --state-dir of the run", id, env.StatePath)
	}
	database, err := openDatabase(env, b.StateMemory)
	if err != nil {
		return fmt.Errorf("%w; while the pipeline runs, --admin shows its state", err)
	}
	return database.Scan(state.HostedPrefix(id), visit)
}

// A resettableSource keeps progress of its own, such as a consumer group's offsets.
type resettableSource interface {
	PlanReset(ctx context.Context, env *pipelines.Env, options pipelines.ResetOptions) ([]pipelines.Action, error)
}

// PlanReset implements [pipelines.Backend].
func (b *Local) PlanReset(ctx context.Context, env *pipelines.Env, options pipelines.ResetOptions) (actions []pipelines.Action, _ error) {
	if !b.isDurable() || b.task.AcknowledgesJobs() {
		return nil, nil
	}
	for _, source := range b.task.Sources {
		if resettable, ok := source.Source.(resettableSource); ok && !options.Resume {
			planned, err := resettable.PlanReset(ctx, env, options)
			if err != nil {
				return nil, err
			}
			actions = append(actions, planned...)
		}
	}
	if options.Resume || !options.To.IsZero() && len(actions) == 0 {
		return nil, pipelines.ErrNoOffsets
	}
	if host := b.findHost(); host >= 0 {
		return append(actions, pipelines.Action{Description: "delete the state that is kept with its job queue", Do: func(ctx context.Context) error {
			return b.task.Sources[host].Source.(pipelines.StateHost).DeleteHostedState(ctx, env)
		}}), nil
	}
	return append(actions, PlanDeletion(env, filepath.Join(env.StatePath, databaseDirectory))...), nil
}

// PlanDeletion returns the action that deletes path in the state directory, if it exists.
func PlanDeletion(env *pipelines.Env, path string) []pipelines.Action {
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	return []pipelines.Action{{Description: "delete directory " + path, Do: func(context.Context) error {
		if _, err := env.StateDirectory(); err != nil {
			return err // a run has locked it
		}
		return os.RemoveAll(path)
	}}}
}
