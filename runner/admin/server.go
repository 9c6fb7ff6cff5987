// Package admin serves a run's health, metrics, profiles, queries and page.
package admin

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/pipectl/pipectl/runner/stats"
)

// shutdownTimeout is the timeout for the requests in flight when the run has ended.
const shutdownTimeout = time.Second

//go:embed page
var page embed.FS

// A Server serves the pipelines of one run.
type Server struct {
	Access
	Pipelines []*stats.Pipeline
	Version   string
	// Errors returns the latest warnings and errors of the log.
	Errors func() []json.RawMessage
	Log    *slog.Logger

	started time.Time
}

// Start listens, and logs where. The server runs until stop is called.
func (s *Server) Start(ctx context.Context) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return nil, err
	}
	if s.Token == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		listener.Close()
		return nil, fmt.Errorf("localhost is %s here, which is not loopback; listen on 127.0.0.1", listener.Addr())
	}
	s.started = time.Now()
	s.Log.Info("serving the admin page", "url", "http://"+listener.Addr().String())

	ctx, endRequests := context.WithCancel(ctx)
	// Taps and profiles take as long as they like, so writing has no timeout.
	server := &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) }) // it outlasts failures to accept
	return func() {
		endRequests()
		grace, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
		defer cancel()
		_ = server.Shutdown(grace)
		server.Close()
		serving.Wait()
	}, nil
}

func (s *Server) handler() http.Handler {
	private := http.NewServeMux()
	private.Handle("GET /metrics", s.metricsHandler())
	private.HandleFunc("GET /debug/pprof/", pprof.Index)
	private.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	private.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	private.Handle("GET /api/status", query(s.status))
	private.Handle("GET /api/state", query(s.state))
	private.Handle("GET /api/jobs", s.jobQuery(listJobs))
	private.Handle("GET /api/jobs/{id}", s.jobQuery(showJob))
	private.Handle("POST /api/jobs/{id}/retry", s.jobQuery(retryJob))
	private.HandleFunc("GET /api/tap", s.tap)

	// Probes and the page's static files expose no data, and so need no token.
	all := http.NewServeMux()
	all.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	all.HandleFunc("GET /readyz", s.ready)
	files, _ := fs.Sub(page, "page") // the name is valid
	all.Handle("GET /{$}", http.FileServerFS(files))
	all.Handle("GET /page/{file}", http.FileServerFS(page))
	all.Handle("/", s.requireToken(private))
	return s.authorize(all)
}

func (s *Server) ready(w http.ResponseWriter, _ *http.Request) {
	for _, p := range s.Pipelines {
		if phase := p.Phase(); phase != stats.Running && phase != stats.Ended {
			http.Error(w, string(phase), http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}
