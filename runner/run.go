// Package runner is the engine: it runs each task of a pipeline as goroutine stages, feeds
// them in epochs, and commits what they have finished.
//
// A task opens an attempt, which holds its backend session, its sinks and its stages, and
// so all that is not committed. When an epoch is aborted the task drops the attempt and
// opens another at the last commit, so there is no rollback code.
//
// To follow a record, read task.go, attempt.go and epoch_loop.go, then packages plan and
// stage, and for the two halves of a stateful step, package stateful.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/stats"
)

// drainTimeout is how long a stop may take. It leaves time to exit within the
// 30 seconds that Kubernetes allows by default.
const drainTimeout = 25 * time.Second

// Options are the settings of one run.
type Options struct {
	// Once ends the run when all that is there now, and all that follows from
	// it, is committed.
	Once bool
	// StateDir holds local state. Empty means .pipectl beside each file.
	StateDir string
	Log      *slog.Logger
	Stdin    io.Reader
	Stdout   io.Writer
	// Stop is closed to stop reading, drain and commit.
	Stop <-chan struct{}
	// Stats, unless it is nil, has one for each pipeline, which the run updates.
	Stats []*stats.Pipeline
}

var errAbandoned = errors.New("the stop was cut short; what was not committed will be read again")

// Run runs pipelines until their sources end, one of them fails or
// [Options.Stop] is closed. The end of ctx abandons the work under way.
func Run(ctx context.Context, all []*pipelines.Pipeline, opts Options) (err error) {
	work, abandon := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { abandon(errAbandoned) })()
	reading, stop := context.WithCancel(work)

	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer abandon(nil)
	watcher.Go(func() {
		select {
		case <-opts.Stop:
			stop()
		case <-reading.Done():
		}
		select {
		case <-time.After(drainTimeout):
			abandon(fmt.Errorf("after %s, %w", drainTimeout, errAbandoned))
		case <-work.Done():
		}
	})

	r := &run{opts: opts, work: work, reading: reading, stop: stop}
	defer func() { err = errors.Join(err, r.process.Close()) }()
	return r.runPipelines(all)
}

// A run is what the pipelines of one process have in common.
type run struct {
	opts    Options
	process pipelines.Process
	// reading ends first, when the run is to stop; work ends when it must.
	work, reading context.Context
	stop          func()
	// completion is nil without Options.Once.
	completion *completionBarrier
}

func (r *run) runPipelines(all []*pipelines.Pipeline) error {
	allStats := r.opts.Stats
	if allStats == nil {
		allStats = stats.New(all, false)
	}
	// Nothing is read until everything has started, so that a missing file or
	// broker gives one message and no partial work.
	var started []*pipelineRuntime
	for i, p := range all {
		started = append(started, newPipelineRuntime(r, p, allStats[i]))
		if err := started[i].start(); err != nil {
			if r.reading.Err() != nil {
				err = nil
			}
			for _, p := range slices.Backward(started) {
				err = errors.Join(err, p.stopServices(pipelines.Failed))
			}
			return err
		}
	}
	if r.opts.Once {
		r.completion = newCompletionBarrier(all, r.stop)
	}
	return runConcurrently(started, (*pipelineRuntime).runTasks, r.stop)
}

// runConcurrently runs all items at once, and calls stop when one fails. It leaves
// out the errors that only say that another's failure stopped this one.
func runConcurrently[T any](items []T, runItem func(T) error, stop func()) error {
	errs := make([]error, len(items))
	var group sync.WaitGroup
	for i, item := range items {
		group.Go(func() {
			if errs[i] = runItem(item); errs[i] != nil {
				stop()
			}
		})
	}
	group.Wait()
	causes := slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return errors.Is(err, errUnfinished) })
	return cmp.Or(errors.Join(causes...), errors.Join(errs...))
}
