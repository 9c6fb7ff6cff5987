package queue

import (
	"context"
	"errors"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/queue/disk"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
)

// A stateScanner is a queue on the local disk, or a client of one.
type stateScanner interface {
	ScanState(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error
}

// ScanHostedState implements [pipelines.StateHost].
func (q *Queue) ScanHostedState(ctx context.Context, env *pipelines.Env, prefix []byte, visit func(key, value []byte) error) error {
	isLive := false
	err := q.useStore(func(store jobstore.Store) error {
		isLive = true
		return (&Manager{store}).scanState(ctx, prefix, visit)
	})
	if isLive {
		return err
	}
	m, err := q.Manage(ctx, env.StatePath, env.Log)
	if err != nil {
		return err
	}
	return errors.Join(m.scanState(ctx, prefix, visit), m.Close())
}

// DeleteHostedState implements [pipelines.StateHost]. It leaves the jobs.
func (q *Queue) DeleteHostedState(ctx context.Context, env *pipelines.Env) error {
	m, err := q.Manage(ctx, env.StatePath, env.Log)
	if err != nil {
		return err
	}
	return errors.Join(m.deleteState(ctx), m.Close())
}

// scanState visits the hosted state's keys that start with prefix, without it, in order.
func (m *Manager) scanState(ctx context.Context, prefix []byte, visit func(key, value []byte) error) error {
	scanner, ok := m.admin.(stateScanner)
	if !ok {
		return errors.New("a queue in Redis holds no state")
	}
	return scanner.ScanState(ctx, prefix, visit)
}

// deleteState fails while the pipeline runs.
func (m *Manager) deleteState(ctx context.Context) error {
	store, ok := m.admin.(*disk.Store)
	if !ok {
		return errors.New("the pipeline is running; stop it first")
	}
	return store.DeleteState(ctx)
}
