package sql

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

const (
	// startTimeout is how long an unresponsive server may delay the sources.
	startTimeout = time.Second
	// connectTimeout applies to each host, unless the URL sets another.
	connectTimeout = 10 * time.Second
	// callCells bounds the memory of a call to a wide table.
	callCells = 1 << 18
)

type sink struct {
	*config
	id       string
	position schema.Position
	table    *table
	pool     pool

	// Start sets these, if the database is up.
	serverID, role string
	startLayout    *layout

	// initMu is held while init runs.
	initMu        sync.Mutex
	isInitialized bool
}

// unavailableEndpoints were down when a sink started. Sinks start one at a time.
type unavailableEndpoints []endpoint

// Start runs init and checks the table if the database is up, so that an error
// shows at once. If it is down, that falls to the first call.
func (s *sink) Start(ctx context.Context, env *pipelines.Env) error {
	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	unavailable, _ := pipelines.Shared(env.Process, func() (*unavailableEndpoints, error) { return &unavailableEndpoints{}, nil })
	if slices.ContainsFunc(*unavailable, s.pool.database.getEndpoint().isAliasOf) {
		return nil // this init must not run before that of an earlier sink
	}
	switch err := s.inspectDatabase(limited); {
	case err == nil || ctx.Err() != nil:
	case pipelines.ClassOf(err) == pipelines.FatalError:
		return fmt.Errorf("%s: sink %s: %w", s.position, s.id, err)
	default:
		*unavailable = append(*unavailable, s.pool.database.getEndpoint())
		env.Log.Warn("starting without the database; records will wait for it", "sink", s.id, "cause", err)
	}
	return nil
}

func (s *sink) inspectDatabase(ctx context.Context) error {
	if err := s.runInit(ctx, startTimeout); err != nil {
		return err
	}
	session, err := s.pool.take(ctx, startTimeout)
	if err != nil {
		return err
	}
	if s.serverID, s.role, err = session.readIdentity(ctx); err != nil {
		err = classifyConnectError(s.pool.database, "connecting", err)
	} else {
		s.startLayout, err = session.getLayout(ctx, s)
	}
	if err != nil {
		session.close()
		return err
	}
	s.pool.put(session)
	return nil
}

// runInit uses its own connection. Otherwise a setting that a statement changes would
// apply to the first rows, and silently end with that connection.
func (s *sink) runInit(ctx context.Context, timeout time.Duration) error {
	s.initMu.Lock()
	defer s.initMu.Unlock()
	if s.isInitialized || len(s.Init) == 0 {
		return nil
	}
	c, err := s.pool.connect(ctx, timeout)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.runInit(ctx, s.Init); err != nil {
		return classifyConnectError(s.pool.database, "running init", err)
	}
	s.isInitialized = true
	return nil
}

func (s *sink) Stop(context.Context, pipelines.StopReason) error {
	s.pool.close()
	return nil
}

func (s *sink) Limits() pipelines.CallLimits { return sinkGroup{s}.Limits() }

func (s *sink) Bind(w *pipelines.Worker, slot int) pipelines.CallFunc {
	return sinkGroup{s}.Bind(w, slot)
}
