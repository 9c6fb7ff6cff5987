// Package smtp contains the sink that sends mail.
package smtp

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// Sink sends a mail for each record.
var Sink = pipelines.DefineAsyncSink(pipelines.Doc{
	Name: "smtp",
	Text: "Sends a mail for each record. A 5xx response is a record error if it rejects the mail's content, or an address that the record supplied. " +
		"Anything else is a transient error: a failed connection, a timeout, a 4xx response, and a rejection of the credentials, the HELO name, " +
		"the client, relaying, a literal address or the sending quota. If the server rejects one recipient, the mail goes to none. " +
		"`--log-level debug` shows the server's text.\n\n" +
		"A mail may be sent twice, and then has the same `Message-ID`. That comes from the pipeline's name, the sink's id and `meta.id`; " +
		"since a file's line numbers repeat from run to run, there it also depends on the mail's content.",
	Example: `smtp:
  host: mail.example.com
  from: Shop <shop@example.com>
  to: "{{ value.name }} <{{ value.email }}>"
  subject: Order {{ value.id }} is on its way
  text: Hello {{ value.name }}, your order has left our store.`,
}, newSink)

type config struct {
	serverConfig
	messageConfig
	Concurrency int           `yaml:"concurrency" default:"4" min:"1" max:"256" doc:"The maximum number of connections, for each source. Records of one key go one at a time, in order."`
	Timeout     time.Duration `yaml:"timeout" default:"1m" min:"1ms" doc:"The timeout of one attempt, from connecting until the server has taken the mail."`
}

// maxIdle is how long a connection is kept. Beyond it, a firewall may have dropped it without a word.
const maxIdle = time.Minute

type sink struct {
	*config
	server  *server
	message *messageTemplate
	log     *slog.Logger

	mu   sync.Mutex
	idle []*connection
}

func newSink(b *pipelines.Builder, c *config) (pipelines.AsyncProcessor, error) {
	server, serverErr := newServer(b, &c.serverConfig)
	message, messageErr := newMessageTemplate(b, &c.messageConfig)
	return &sink{config: c, server: server, message: message}, schema.Join(serverErr, messageErr)
}

func (s *sink) Start(_ context.Context, env *pipelines.Env) (err error) {
	s.log = env.Log
	s.server.tlsConfig, err = s.server.trust.Load()
	return err
}

func (s *sink) Stop(ctx context.Context, _ pipelines.StopReason) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for c := s.takeIdleConnection(); c != nil; c = s.takeIdleConnection() {
		_ = c.runWithDeadline(ctx, c.client.Quit) // a courtesy: all mail is taken
		c.close()
	}
	return nil
}

func (s *sink) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: s.Concurrency, Records: 1}
}

func (s *sink) Bind(w *pipelines.Worker, _ int) pipelines.CallFunc {
	compose := s.message.bind(w.Scope)
	return func(ctx context.Context, call *pipelines.Call) error {
		m, err := compose(&call.Records[0])
		if err == nil {
			err = s.send(ctx, m)
		}
		if err != nil {
			call.Fail(0, err)
		} else {
			call.Pass(0)
		}
		return ctx.Err()
	}
}

func (s *sink) send(ctx context.Context, m *message) error {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	c, err := s.getConnection(ctx)
	if err != nil {
		s.logResponse(err)
		return pipelines.Outage(s.server.failure(err))
	}
	err = c.runWithDeadline(ctx, func() error { return c.send(m) })
	if err == nil || getResponseCode(err) != 0 {
		s.releaseConnection(c)
	} else {
		c.close()
	}
	if err == nil {
		return nil
	}
	s.logResponse(err)
	return s.message.classifyError(s.server.failure(err))
}

// logResponse logs the text of a negative response, except one to AUTH, which may repeat encoded credentials.
func (s *sink) logResponse(err error) {
	const maxLoggedLength = 1024
	if reply, ok := errors.AsType[responseError](err); ok && reply.stage != authStage {
		text := reply.text
		if s.server.Password != "" {
			text = strings.ReplaceAll(text, string(s.server.Password), "[redacted]")
		}
		s.log.Debug("negative SMTP response", "stage", reply.stage, "code", reply.code, "text", text[:min(len(text), maxLoggedLength)])
	}
}

// getConnection prefers an idle one. Resetting that ends a rejected mail, and shows
// whether the server has hung up, which then costs the record no attempt.
func (s *sink) getConnection(ctx context.Context) (*connection, error) {
	for c := s.takeIdleConnection(); c != nil; c = s.takeIdleConnection() {
		if time.Since(c.lastUse) < maxIdle && c.runWithDeadline(ctx, c.client.Reset) == nil {
			return c, nil
		}
		c.close()
	}
	return s.server.connect(ctx)
}

func (s *sink) takeIdleConnection() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.idle) == 0 {
		return nil
	}
	c := s.idle[0]
	s.idle = s.idle[1:]
	return c
}

func (s *sink) releaseConnection(c *connection) {
	c.lastUse = time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, c)
}
