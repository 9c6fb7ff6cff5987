// Package httpsource is the source that takes jobs over HTTP.
package httpsource

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/schema"
)

// Source queues the body of each POST.
var Source = pipelines.DefineSource(pipelines.Doc{
	Name: "http",
	Text: "Takes a job from each POST, and responds 202 with its id once it is durable in a queue. " +
		"The body becomes `value`, and `GET /jobs/ID` returns the job's state and its result or error. " +
		"A repeat with the same `Idempotency-Key` header gets the same id. See [Jobs](../jobs.md).",
	Example: `http:
  listen: 127.0.0.1:8080
  path: /events
  auth: {bearer: "${TOKEN}"}
  headers: [x-request-id]`,
}, newSource)

type config struct {
	listen.Config
	Path    string      `yaml:"path" default:"/" doc:"The path to which jobs are posted."`
	Format  string      `yaml:"format" default:"json" enum:"json,text,bytes" doc:"What the body is, whatever its content type. JSON is checked before it is queued."`
	Auth    *authConfig `yaml:"auth" doc:"Client authentication. If unset, anyone who can connect may post."`
	Headers []string    `yaml:"headers" doc:"The request headers that reach the record, under the names as written here."`
	Hosts   []string    `yaml:"hosts" doc:"The host names by which callers may address the service, beside localhost and IP addresses. If unset, any is accepted with auth or tls, and none without."`
	queueConfig
}

// queueConfig lets two types named Config be embedded side by side.
type queueConfig = queue.Config

const (
	// maxHeaderSize bounds a request's line and headers together.
	maxHeaderSize = 64 << 10
	// stopGrace is how long the requests in flight may take once the run stops.
	stopGrace = 5 * time.Second
)

var hostName = regexp.MustCompile(`^[-_.0-9A-Za-z]+$`)

type source struct {
	*queue.Queue
	config   *config
	endpoint *listen.Endpoint

	stopServing context.CancelFunc
	goroutines  sync.WaitGroup
}

func newSource(b *pipelines.Builder, c *config) (pipelines.Source, error) {
	auth := listen.AuthUnset
	if c.Auth != nil {
		auth = listen.AuthSet
	}
	endpoint, listenErr := listen.New(b, &c.Config, auth)
	jobs, queueErr := queue.New(b, &c.queueConfig)
	if err := schema.Join(listenErr, queueErr, c.check(b.Node)); err != nil {
		return nil, err
	}
	return &source{Queue: jobs, config: c, endpoint: endpoint}, nil
}

func (c *config) check(node *schema.Node) error {
	var errs []error
	switch {
	case !strings.HasPrefix(c.Path, "/") || strings.ContainsAny(c.Path, "?#%") || path.Clean(c.Path+"x") != c.Path+"x":
		errs = append(errs, node.Get("path").Errorf("expected a plain path such as /events"))
	case strings.HasPrefix(c.Path, statusPath):
		errs = append(errs, node.Get("path").Errorf("the paths under %s are reserved for job status; choose another path", statusPath))
	}
	for _, name := range c.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			errs = append(errs, node.Get("headers").Errorf("%q is not the name of a header", name))
		}
	}
	for _, name := range c.Hosts {
		if !hostName.MatchString(name) {
			errs = append(errs, node.Get("hosts").Errorf("%q is not a host name; omit any scheme, port or wildcard", name))
		}
	}
	if c.Auth != nil {
		errs = append(errs, c.Auth.check(node.Get("auth")))
	}
	return schema.Join(errs...)
}

// Start implements [pipelines.Service].
func (s *source) Start(ctx context.Context, env *pipelines.Env) error {
	if err := s.Queue.Start(ctx, env); err != nil {
		return err
	}
	ctx, s.stopServing = context.WithCancel(ctx)
	if env.Once {
		return nil
	}
	listener, err := s.endpoint.Listen(ctx, env)
	if err != nil {
		return errors.Join(err, s.Stop(ctx, pipelines.Failed))
	}
	server := &http.Server{
		Handler:        &handler{config: s.config, jobs: s.Queue},
		ReadTimeout:    s.config.IdleTimeout,
		WriteTimeout:   s.config.IdleTimeout,
		MaxHeaderBytes: maxHeaderSize,
		ErrorLog:       log.New(&serverLog{log: env.Log}, "", 0),
	}
	s.goroutines.Go(func() { _ = server.Serve(listener) }) // it fails only when the listener closes
	s.goroutines.Go(func() {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.Background(), stopGrace)
		defer cancel()
		_ = server.Shutdown(grace) // Close deals with those that are left
		server.Close()
	})
	return nil
}

// Stop implements [pipelines.Service].
func (s *source) Stop(ctx context.Context, end pipelines.StopReason) error {
	s.stopServing()
	s.goroutines.Wait()
	return s.Queue.Stop(ctx, end)
}

// A serverLog receives net/http's error log, most of which any client can cause.
type serverLog struct {
	log *slog.Logger
}

func (l *serverLog) Write(line []byte) (int, error) {
	l.log.Warn("dropped a connection", "cause", strings.TrimSpace(string(line)))
	return len(line), nil
}
