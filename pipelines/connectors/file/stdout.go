package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// ErrOutputClosed stops a pipeline that writes only to the standard output when the
// reader closes it, as `| head` does. It is not a failure.
var ErrOutputClosed = errors.New("the standard output was closed")

// Stdout writes to the standard output.
var Stdout = pipelines.DefineSink(pipelines.Doc{
	Name: "stdout",
	Text: "Prints each record's value as one line, without waiting for a commit. " +
		"Lines and dead letters are written as in a `file` sink.\n\n" +
		"When the output is closed, as by `| head`, the run ends quietly with status 0. " +
		"If that leaves another of the pipeline's sinks short of records, it says so and ends with status 1.",
	Example: `stdout: {}`,
}, func(b *pipelines.Builder, config *stdoutConfig) (pipelines.Sink, error) {
	style, err := newStyle(b, config.Format, config.writeOptions)
	return &stdout{style: style, pipeline: b.Pipeline, at: b.Node}, err
})

type stdoutConfig struct {
	Format fileFormat `yaml:"format" enum:"json,jsonl,csv,tsv,text" doc:"json and jsonl quote text, so that every line is JSON; text takes the quotes off a JSON string; csv and tsv make a row of each mapping."`
	writeOptions
}

type stdout struct {
	style    style
	pipeline *pipelines.Pipeline
	at       *schema.Node

	// tableTurn is held by the writer that prints rows, so that none come before the header.
	tableTurn sync.Mutex
	layout    *csv.Layout
}

func (s *stdout) Start(_ context.Context, env *pipelines.Env) error {
	if isInput(s.pipeline, statStream(env.Stdout)) {
		return s.at.Errorf("the standard output goes to a file that this pipeline reads")
	}
	return nil
}

func (*stdout) Stop(context.Context, pipelines.StopReason) error { return nil }

func (s *stdout) Open(_ context.Context, env *pipelines.Env, _ pipelines.Reader) (pipelines.Writer, error) {
	return &stdoutWriter{stdout: s, out: env.Stdout, outputs: shared[outputs](env)}, nil
}

// isOnlySink reports whether the pipeline has no sink but the standard output.
func (s *stdout) isOnlySink() bool {
	return !slices.ContainsFunc(s.pipeline.Sinks, func(placed *pipelines.Node) bool {
		_, prints := placed.Sink.(*stdout)
		return !prints
	})
}

type stdoutWriter struct {
	*stdout
	out     io.Writer
	outputs *outputs
	lines   []byte
}

func (w *stdoutWriter) Encoder(_ context.Context, worker *pipelines.Worker) pipelines.Apply {
	return w.style.encoder(worker.Scope)
}

func (w *stdoutWriter) Write(ctx context.Context, records []record.Record) error {
	lines := w.lines[:0]
	if w.style.table != nil {
		w.tableTurn.Lock()
		defer w.tableTurn.Unlock()
		if w.layout == nil {
			lines = append(lines, w.style.header(records)...)
			w.layout = w.style.table.Layout(lines)
		}
	}
	lines, err := appendLines(lines, w.layout, records)
	if err != nil || len(lines) == 0 {
		return err
	}
	return w.print(ctx, lines)
}

// print returns when ctx is canceled, because the reader of the output may block forever. The system call cannot
// be interrupted, so its goroutine then runs until the process exits, and keeps the buffer.
func (w *stdoutWriter) print(ctx context.Context, lines []byte) error {
	w.lines = nil
	done := make(chan error, 1)
	go func() { done <- w.outputs.writeStream(w.out, lines) }()
	select {
	case err := <-done:
		w.lines = lines
		return w.explain(err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *stdoutWriter) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case !IsBrokenPipe(err):
		return fmt.Errorf("cannot write to the standard output: %w", withoutPath(err))
	case w.isOnlySink():
		return ErrOutputClosed
	default:
		return errors.New("the standard output was closed before the other sinks had all their records")
	}
}

// Flush prints the header of a table that has no rows.
func (w *stdoutWriter) Flush(ctx context.Context) error { return w.Write(ctx, nil) }

func (*stdoutWriter) Close() error { return nil }

// IsBrokenPipe reports whether a write failed because its reader has gone.
func IsBrokenPipe(err error) bool {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	if runtime.GOOS == "windows" && (errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData)) {
		return true
	}
	return errors.Is(err, syscall.EPIPE)
}
