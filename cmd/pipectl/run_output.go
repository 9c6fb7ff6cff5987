package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pipectl/pipectl/runner/console"
	"github.com/pipectl/pipectl/runner/stats"
)

// A runOutput is where a run's data, log and progress go.
type runOutput struct {
	stdout io.Writer
	log    *slog.Logger
	recent console.Recent
	close  func(succeeded bool)
}

func (f *runFlags) openOutput(cmd *cobra.Command, views []*stats.Pipeline) *runOutput {
	out, stderr := &runOutput{stdout: cmd.OutOrStdout()}, cmd.ErrOrStderr()
	watched, began := f.logFormat != jsonLog && isInteractive(), time.Now()
	ctx, stopDrawing := context.WithCancel(cmd.Context())
	var drawing sync.WaitGroup
	if watched {
		screen := console.NewScreen(stderr, getTerminalWidth)
		if stderr = screen.Above(stderr); isTerminal(os.Stdout) {
			out.stdout = screen.Above(out.stdout)
		}
		drawing.Go(func() { screen.ShowProgress(ctx, views) })
	}
	sampler := console.NewSamplingHandler(slog.NewMultiHandler(console.NewHandler(stderr, f.logLevel.Level, f.logFormat == jsonLog), out.recent.Handler()))
	out.log = slog.New(sampler)
	out.close = func(succeeded bool) {
		stopDrawing()
		drawing.Wait()
		sampler.Flush()
		// After a failure, the counts would include what was never committed.
		if watched && succeeded {
			cmd.PrintErr(console.Summary(views, time.Since(began)))
		}
	}
	return out
}

// isInteractive reports whether the terminal is this run's to draw on. The next
// program of a pipe may be writing to it too.
func isInteractive() bool {
	stdout, err := os.Stdout.Stat()
	return isTerminal(os.Stderr) && err == nil && stdout.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func getTerminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stderr.Fd()))
	return cmp.Or(width, 80)
}

// A logFormat is a flag.
type logFormat string

const jsonLog logFormat = "json"

func (l *logFormat) Set(name string) error {
	if name != "text" && name != "json" {
		return errors.New("the formats are text and json")
	}
	*l = logFormat(name)
	return nil
}

func (l *logFormat) String() string { return cmp.Or(string(*l), "text") }
func (*logFormat) Type() string     { return "FORMAT" }

// formatError makes the error that ends a run one more line of a JSON log.
func (l *logFormat) formatError(err error) error {
	if err == nil || *l != jsonLog {
		return err
	}
	return loggedError{err}
}

type loggedError struct{ cause error }

func (e loggedError) Unwrap() error { return e.cause }

func (e loggedError) Error() string {
	var line strings.Builder
	slog.New(console.NewHandler(&line, slog.LevelError, true)).Error("failed", "cause", e.cause.Error())
	return strings.TrimSpace(line.String())
}

// A logLevel is a [slog.Level] as a flag.
type logLevel struct{ slog.Level }

func (l *logLevel) Set(name string) error {
	if l.UnmarshalText([]byte(name)) != nil {
		return errors.New("the levels are debug, info, warn and error")
	}
	return nil
}

func (l *logLevel) String() string { return strings.ToLower(l.Level.String()) }
func (*logLevel) Type() string     { return "LEVEL" }
