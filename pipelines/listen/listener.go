package listen

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

// acceptRetryDelay is the wait after a failure such as running out of file descriptors.
const acceptRetryDelay = 50 * time.Millisecond

// Listen binds the address and logs it. The listener closes when ctx ends, so
// pass the context of [pipelines.Service.Start], which ends when the run stops.
//
// Accept returns only the connections that pass the guards, and fails only with
// [net.ErrClosed]. A TLS handshake happens in the first Read, under its deadline.
//
// A run with --once takes no new jobs: its source should not call Listen.
func (e *Endpoint) Listen(ctx context.Context, env *pipelines.Env) (net.Listener, error) {
	listener, err := e.listen(ctx, env.Log.With("source", e.source))
	if err != nil {
		return nil, fmt.Errorf("%s: source %s: %w", e.position, e.source, err)
	}
	return listener, nil
}

func (e *Endpoint) listen(ctx context.Context, log *slog.Logger) (net.Listener, error) {
	secure, err := e.TLS.Load()
	if err != nil {
		return nil, err
	}
	bound, err := new(net.ListenConfig).Listen(ctx, "tcp", e.Address)
	if err != nil {
		return nil, err
	}
	if e.loopback && !bound.Addr().(*net.TCPAddr).IP.IsLoopback() {
		bound.Close()
		return nil, fmt.Errorf("localhost is %s here, which is not loopback; listen on 127.0.0.1", bound.Addr())
	}
	context.AfterFunc(ctx, func() { bound.Close() })
	log.Info("listening", "address", bound.Addr().String())

	guarded := &filteringListener{TCPListener: bound.(*net.TCPListener), config: e.Config, log: log}
	if secure != nil {
		return tls.NewListener(guarded, secure), nil
	}
	return guarded, nil
}

// A filteringListener turns peers away before anything is read from them.
type filteringListener struct {
	*net.TCPListener
	config *Config
	open   atomic.Int64
	log    *slog.Logger
}

func (g *filteringListener) Accept() (net.Conn, error) {
	for {
		conn, err := g.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil:
			g.log.Warn("cannot accept a connection", "cause", err)
			time.Sleep(acceptRetryDelay)
		case !g.allows(conn.RemoteAddr().(*net.TCPAddr)):
			g.reject(conn, "the peer is not in allow_networks")
		case g.open.Load() >= int64(g.config.MaxConnections):
			g.reject(conn, "max_connections are open")
		default:
			g.open.Add(1)
			return &countedConn{TCPConn: conn, release: sync.OnceFunc(func() { g.open.Add(-1) })}, nil
		}
	}
}

func (g *filteringListener) allows(peer *net.TCPAddr) bool {
	address := peer.AddrPort().Addr().Unmap().WithZone("")
	return len(g.config.AllowNetworks) == 0 ||
		slices.ContainsFunc(g.config.AllowNetworks, func(n network) bool { return n.Contains(address) })
}

func (g *filteringListener) reject(conn net.Conn, cause string) {
	g.log.Warn("rejected a connection", "peer", conn.RemoteAddr().String(), "cause", cause)
	conn.Close()
}

type countedConn struct {
	*net.TCPConn
	release func()
}

func (c *countedConn) Close() error {
	c.release()
	return c.TCPConn.Close()
}
