package runner

import (
	"context"
	"errors"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/backend"
	"github.com/pipectl/pipectl/runner/stats"
)

// Stored is what a pipeline keeps in its backends, seen from outside a run.
type Stored struct{ pipeline *pipelineRuntime }

// NewStored connects to nothing yet. Of opts it uses StateDir and Log.
func NewStored(p *pipelines.Pipeline, opts Options) *Stored {
	return &Stored{newPipelineRuntime(&run{opts: opts}, p, stats.New([]*pipelines.Pipeline{p}, false)[0])}
}

// ScanState is [pipelines.Backend.ScanState] for a stateful step.
func (s *Stored) ScanState(ctx context.Context, step *pipelines.Node, key []byte, visit func(storedKey, state []byte) error) error {
	task := s.pipeline.FindTask(step)
	return s.pipeline.backends[task].ScanState(ctx, s.pipeline.env, slices.Index(task.StatefulSteps, step), key, visit)
}

// PlanReset returns the actions that reset every task.
func (s *Stored) PlanReset(ctx context.Context, options pipelines.ResetOptions) (actions []pipelines.Action, _ error) {
	p := s.pipeline
	for _, task := range p.Tasks {
		planned, err := p.backends[task].PlanReset(ctx, p.env, options)
		if err != nil {
			return nil, err
		}
		// Other instances find out by themselves that their local state stores are stale.
		if len(task.StatefulSteps) > 0 && !options.Resume {
			planned = append(planned, backend.PlanDeletion(p.env, p.getLocalStatePath(task))...)
		}
		for _, action := range planned {
			isSame := func(other pipelines.Action) bool { return other.Description == action.Description }
			if action.Description == "" || !slices.ContainsFunc(actions, isSame) {
				actions = append(actions, action)
			}
		}
	}
	// No task is changed unless all have passed their checks.
	slices.SortStableFunc(actions, func(a, b pipelines.Action) int { return min(len(a.Description), 1) - min(len(b.Description), 1) })
	return actions, nil
}

// Close disconnects.
func (s *Stored) Close() error {
	return errors.Join(s.pipeline.run.process.Close(), s.pipeline.directory.release())
}
