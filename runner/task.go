package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stage"
	"github.com/pipectl/pipectl/runner/stats"
)

var errUnfinished = errors.New("stopped before the end of its input")

// A task runs one [pipelines.Task]. Tasks share nothing that is committed, so one's aborted
// epoch cannot touch another's records.
type task struct {
	*pipelines.Task
	pipeline *pipelineRuntime
	backend  pipelines.Backend
	plan     *plan.Plan
	// sourceStats has one for each source.
	sourceStats []*stats.Node
	// sizer outlives attempts, so an epoch size that caused an abort is not retried.
	sizer batchSizer
	// abortCount counts the attempts that were aborted since the last commit.
	abortCount int
}

func newTask(p *pipelineRuntime, t *pipelines.Task) *task {
	created := &task{
		Task: t, pipeline: p, backend: p.backends[t], plan: plan.New(p.Pipeline, t, p.stats.Detailed),
		sizer: newBatchSizer(p.CommitInterval, len(t.StatefulSteps), p.Waits(t)),
	}
	for _, source := range t.Sources {
		created.sourceStats = append(created.sourceStats, p.stats.Get(source))
	}
	return created
}

// run runs attempts until one ends without an abort.
func (t *task) run() error {
	r := t.pipeline.run
	for {
		err := t.runAttempt()
		if r.work.Err() != nil && err != nil {
			return fmt.Errorf("pipeline %s: %w", t.pipeline.Name, context.Cause(r.work))
		}
		if pipelines.ClassOf(err) != pipelines.AbortError {
			return err
		}
		t.pipeline.env.Log.Warn("going back to the last commit", "cause", err)
		for _, source := range t.sourceStats {
			source.Open.Store(false)
			source.Aborts.Add(1)
		}
		t.sizer.reset()
		t.abortCount++
		if stage.Sleep(r.reading, stage.GetRetryDelay(t.abortCount)) != nil {
			return nil //nolint:nilerr // The run is stopping, and nothing is lost.
		}
	}
}

func (t *task) runAttempt() error {
	a := newTaskAttempt(t)
	err := a.open()
	switch {
	case err == nil && t.AcknowledgesJobs():
		err = (&jobLoop{taskAttempt: a, queue: a.reader.(pipelines.Queue)}).run()
	case err == nil:
		err = newEpochLoop(a).run()
	case errors.Is(err, context.Canceled) && t.pipeline.run.reading.Err() != nil:
		err = t.checkInterruption()
	}
	if closeErr := a.close(err); closeErr != nil {
		return pipelines.Fatal(errors.Join(err, closeErr))
	}
	// Without a commit to go back to, or with input that cannot be read again, an abort would lose or repeat records.
	if pipelines.ClassOf(err) == pipelines.AbortError && a.reader != nil && (!t.IsDurable() || t.HasSource(isReadOnce)) {
		return pipelines.Fatal(err)
	}
	return err
}

func isReadOnce(p pipelines.SourceProperties) bool {
	return p.Boundedness.Ends() && !p.Checkpointed && !p.Replayable
}

// checkInterruption returns the result of a stop that came before the end of the input.
func (t *task) checkInterruption() error {
	awaitsEnd := slices.ContainsFunc(t.StatefulSteps, func(n *pipelines.Node) bool {
		return n.Type.Changes == pipelines.Append && !n.Stateful().Spec().ForwardsInput
	})
	for _, source := range t.Sources {
		if b := source.Type.Boundedness; !t.IsDurable() && (b == pipelines.BoundedBatch || b.Ends() && awaitsEnd) {
			return source.WrapError(errUnfinished)
		}
	}
	return nil
}
