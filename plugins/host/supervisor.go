package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/plugins/protocol"
)

const (
	// trials is how many dedicated processes a record must crash before it fails. Earlier
	// records may have corrupted the first; the second is new.
	trials = 2
	// closeGrace is how long Close may still take when the run is abandoned.
	closeGrace = time.Second
)

// A request is one call to a plugin, which may be repeated.
type request = func(context.Context, protocol.PluginClient) error

// A supervisor keeps one process of a plugin running. A dead one is replaced
// by the next call that needs it.
type supervisor struct {
	plugin      *plugin
	interceptor string
	log         *slog.Logger
	// offer is that of the first process.
	offer capabilities

	// access is shared by calls, and held alone by a record on trial.
	access sync.RWMutex
	// hasSucceeded is set if a call has succeeded since the last restart.
	hasSucceeded atomic.Bool
	restarts     atomic.Int64

	// mu guards the rest, and is held during a restart.
	mu      sync.Mutex
	current *process
	pause   backoff.ExponentialBackOff
}

func newSupervisor(p *plugin, interceptor string) *supervisor {
	// The pauses stay short, since finding a deadly record takes a dozen restarts.
	// The engine adds its own to a start that fails.
	return &supervisor{plugin: p, interceptor: interceptor, pause: backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, MaxInterval: time.Second, Multiplier: 1.5, RandomizationFactor: 0.2,
	}}
}

func (s *supervisor) start(ctx context.Context, log *slog.Logger) (err error) {
	s.log = log.With("plugin", s.plugin.name)
	if s.current, err = launch(ctx, s.plugin, s.interceptor, s.log); err == nil {
		s.offer = s.current.offer
	}
	return err
}

// running returns a live process, or an outage.
func (s *supervisor) running(ctx context.Context) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if dead := s.current; dead != nil {
		if dead.life.Err() == nil {
			return dead, nil
		}
		dead.end()
		s.current = nil
		s.restarts.Add(1)
		s.log.Warn("restarting the plugin", "ended", dead.cmd.ProcessState.String())
	}
	if s.hasSucceeded.Swap(false) {
		s.pause.Reset()
	}
	select {
	case <-time.After(s.pause.NextBackOff()):
	case <-ctx.Done():
		return nil, pipelines.Outage(context.Cause(ctx))
	}
	var err error
	if s.current, err = s.restart(ctx); err != nil {
		return nil, pipelines.Outage(fmt.Errorf("plugin %s cannot restart: %w", s.plugin.name, err))
	}
	return s.current, nil
}

// restart rejects a program that was replaced by one with fewer names, since
// each record for such a name would fail permanently.
func (s *supervisor) restart(ctx context.Context) (*process, error) {
	p, err := launch(ctx, s.plugin, s.interceptor, s.log)
	if err != nil {
		return nil, err
	}
	if lost := p.offer.findMissing(s.offer); len(lost) > 0 {
		p.end()
		return nil, fmt.Errorf("it no longer offers %s; restore the previous program, or restart pipectl", strings.Join(lost, ", "))
	}
	return p, nil
}

// send makes one attempt. The caller holds access.
func (s *supervisor) send(ctx context.Context, r request) error {
	p, err := s.running(ctx)
	if err != nil {
		return err
	}
	if err = p.call(ctx, s.plugin.Timeout, r); err == nil {
		s.hasSucceeded.Store(true)
	}
	return err
}

// call makes one attempt, beside any others.
func (s *supervisor) call(ctx context.Context, r request) error {
	s.access.RLock()
	defer s.access.RUnlock()
	return s.send(ctx, r)
}

// try repeats, in isolation, a request that was in flight when a process crashed. The
// request is the cause only if the process then crashes every time.
func (s *supervisor) try(ctx context.Context, r request) (err error) {
	s.access.Lock()
	defer s.access.Unlock()
	for range trials {
		if err = s.send(ctx, r); !errors.Is(err, errDied) {
			return err
		}
	}
	return fmt.Errorf("%w each time that it was given this record", err)
}

// stop is called when no call is in flight.
func (s *supervisor) stop(ctx context.Context) error {
	p := s.current
	if p == nil {
		return nil
	}
	defer p.end()
	if p.life.Err() != nil {
		return nil
	}
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(closeGrace, cancel) })()

	var response *protocol.CloseResponse
	err := p.call(closing, s.plugin.Timeout, func(ctx context.Context, service protocol.PluginClient) (err error) {
		response, err = service.Close(ctx, &protocol.CloseRequest{})
		return err
	})
	if err == nil && response.Error != "" {
		err = configRejectedError(response.Error)
	}
	if err != nil {
		return fmt.Errorf("closing it: %w", err)
	}
	return nil
}
