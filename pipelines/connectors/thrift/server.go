package thrift

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
)

const (
	// parting is how long a connection that is about to close may wait for its client.
	parting = time.Second
	// onewayGrace is how long oneway calls are still read after a stop.
	onewayGrace = 5 * time.Second
)

// A server owns one goroutine that accepts, and one for each connection.
type server struct {
	*source
	log     *slog.Logger
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// startServer takes calls until ctx ends or it is stopped.
func startServer(ctx context.Context, env *pipelines.Env, src *source) (*server, error) {
	s := &server{source: src, log: env.Log.With("source", src.id)}
	ctx, s.cancel = context.WithCancel(ctx)
	listener, err := src.endpoint.Listen(ctx, env)
	if err != nil {
		s.cancel()
		return nil, err
	}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil { // It is closed.
				return
			}
			s.running.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

// stop waits for the responses to the calls that are being queued, but not for idle clients.
func (s *server) stop() {
	s.cancel()
	s.running.Wait()
}

// A connection takes one client's calls, one after another.
type connection struct {
	*server
	conn net.Conn
	// evaluator is nil if the source has no reply.
	evaluator *expression.Evaluator
	// oneway is set while the latest call was. More may then be waiting to be read,
	// which their client takes for delivered.
	oneway atomic.Bool
	// graceEnd is zero until the connection has noticed the stop.
	graceEnd time.Time
}

func (s *server) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	c := &connection{server: s, conn: conn}
	if s.reply.IsSet() {
		c.evaluator = s.reply.Bind(expression.NewScope())
	}
	// A deadline cannot be set on a closed connection, whose next use fails anyway.
	defer context.AfterFunc(ctx, func() {
		if _ = conn.SetDeadline(time.Now().Add(parting)); !c.oneway.Load() {
			_ = conn.SetReadDeadline(time.Now())
		}
	})()
	stream := bufio.NewReader(conn)
	for c.waitForCall(ctx, stream) {
		m, err := readMessage(stream, &s.endpoint.Limits)
		if err != nil {
			c.closeGracefully(ctx, m, err)
			return
		}
		if buildResponse := c.handle(ctx, m); buildResponse != nil && c.send(ctx, buildResponse) != nil {
			return
		}
	}
}

// waitForCall reports whether a call has begun, and gives it its time to arrive.
func (c *connection) waitForCall(ctx context.Context, stream *bufio.Reader) bool {
	if !c.extendDeadline(ctx) {
		return false
	}
	if _, err := stream.Peek(1); err != nil {
		if !isDisconnect(err) {
			c.warn("closed a connection", "cause", err)
		}
		return false
	}
	return c.extendDeadline(ctx)
}

// extendDeadline reports whether to read on. It looks at ctx
// last, since it may have undone the deadlines that stopping has set.
func (c *connection) extendDeadline(ctx context.Context) bool {
	_ = c.conn.SetDeadline(time.Now().Add(c.endpoint.IdleTimeout))
	if ctx.Err() == nil {
		return true
	}
	now := time.Now()
	if c.graceEnd.IsZero() {
		c.graceEnd = now.Add(onewayGrace)
	}
	_ = c.conn.SetDeadline(now.Add(parting))
	return c.oneway.Load() && now.Before(c.graceEnd)
}

func (c *connection) send(ctx context.Context, buildResponse []byte) error {
	c.extendDeadline(ctx)
	_, err := c.conn.Write(buildResponse)
	return err
}

// isDisconnect reports whether the client has disconnected or timed out.
func isDisconnect(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "read" || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// closeGracefully sends the client the error that ends its stream, if m has a dialect to send it in.
func (c *connection) closeGracefully(ctx context.Context, m *message, cause error) {
	if ctx.Err() == nil {
		c.warn("closed a connection", "cause", cause)
	}
	if m == nil || m.kind != apache.CALL || isDisconnect(cause) ||
		c.send(ctx, m.exception(apache.NewTApplicationException(apache.PROTOCOL_ERROR, cause.Error()))) != nil {
		return
	}
	// To close with input unread would reset the connection, and take the exception with it.
	if half, ok := c.conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_ = c.conn.SetDeadline(time.Now().Add(parting))
		_, _ = io.Copy(io.Discard, c.conn)
	}
}

func (c *connection) warn(message string, args ...any) {
	c.log.Warn(message, append(args, "peer", c.conn.RemoteAddr().String())...)
}
