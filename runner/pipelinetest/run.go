// Package pipelinetest runs the tests that a pipeline's file holds. The engine,
// the steps and the plugins are real; the sources, the sinks and the steps that
// would connect somewhere are mocks.
package pipelinetest

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner"
)

// A Result is how one test went.
type Result struct {
	Pipeline string
	Test     *config.Test
	// Failures is empty if the test passed. Each may have several lines.
	Failures []string
	// Log is what the pipeline logged.
	Log  string
	Took time.Duration
}

// Passed reports whether the pipeline did what the test expects.
func (r *Result) Passed() bool { return len(r.Failures) == 0 }

// Run runs one of p's tests, which uses p up. It fails after timeout.
func Run(ctx context.Context, p *pipelines.Pipeline, test *config.Test, timeout time.Duration) (Result, error) {
	f, err := newFixture(p, test)
	if err != nil {
		return Result{}, err
	}
	stateDir, err := os.MkdirTemp("", "pipectl-test-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(stateDir)

	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var log strings.Builder
	start := time.Now()
	err = runner.Run(limited, []*pipelines.Pipeline{p}, runner.Options{
		StateDir: stateDir,
		Log:      slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{ReplaceAttr: removeTime})),
	})
	result := Result{Pipeline: p.Name, Test: test, Log: log.String(), Took: time.Since(start)}
	if limited.Err() != nil {
		result.Failures = []string{fmt.Sprintf("the test did not end within %s; --verbose shows its log, and --timeout allows more", timeout)}
	} else if result.Failures = f.verify(err); !result.Passed() {
		result.Failures = append(result.Failures, f.listHints()...)
	}
	return result, ctx.Err()
}

func removeTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}
