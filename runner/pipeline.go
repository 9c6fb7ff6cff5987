package runner

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/backend"
	"github.com/pipectl/pipectl/runner/state"
	"github.com/pipectl/pipectl/runner/stats"
)

// A pipelineRuntime is one pipeline in one run.
type pipelineRuntime struct {
	*pipelines.Pipeline
	run       *run
	env       *pipelines.Env
	stats     *stats.Pipeline
	directory *stateDirectory
	backends  map[*pipelines.Task]pipelines.Backend
	// services has those that have started.
	services []pipelines.Service

	// These count what was committed, and the tasks that reached the end of their input.
	readCount, failedCount, lateCount, endedTaskCount atomic.Int64
	observerErrorCount                                atomic.Int64
}

func newPipelineRuntime(r *run, p *pipelines.Pipeline, pipelineStats *stats.Pipeline) *pipelineRuntime {
	directory := newStateDirectory(r.opts.StateDir, p)
	runtime := &pipelineRuntime{Pipeline: p, run: r, stats: pipelineStats, directory: directory, backends: map[*pipelines.Task]pipelines.Backend{}}
	runtime.env = &pipelines.Env{
		Log:            r.opts.Log.With("pipeline", p.Name),
		Stdin:          r.opts.Stdin,
		Stdout:         r.opts.Stdout,
		Once:           r.opts.Once,
		StatePath:      directory.path,
		StateDirectory: directory.claim,
		Instance:       sync.OnceValues(directory.getInstanceName),
		OpenState:      runtime.openState,
		Process:        &r.process,
	}
	for _, task := range p.Tasks {
		runtime.backends[task] = cmp.Or[pipelines.Backend](task.Backend, backend.NewLocal(task, backend.Options{
			StateMemory: runtime.getTaskMemory(), SpillDirectory: r.opts.StateDir, Inspectable: pipelineStats.Detailed,
			OnOpenState: func(opened *state.State) { pipelineStats.SetState(task, opened) },
		}))
	}
	return runtime
}

func (p *pipelineRuntime) start() error {
	services := p.Services
	if p.run.opts.Stats != nil {
		p.stats.SetBackends(p.backends)
		services = append(slices.Clip(services), p.stats)
	}
	for _, service := range services {
		if err := service.Start(p.run.reading, p.env); err != nil {
			return err
		}
		p.services = append(p.services, service)
	}
	return nil
}

func (p *pipelineRuntime) runTasks() error {
	err := runConcurrently(p.Tasks, func(t *pipelines.Task) error { return newTask(p, t).run() }, p.run.stop)
	reason := pipelines.Interrupted
	if err != nil {
		reason = pipelines.Failed
	} else if int(p.endedTaskCount.Load()) == len(p.Tasks) {
		reason = pipelines.Finished
	}
	if err = errors.Join(err, p.stopServices(reason)); err != nil {
		return err
	}
	p.logSummary()
	return nil
}

func (p *pipelineRuntime) stopServices(reason pipelines.StopReason) error {
	var errs []error
	for _, service := range slices.Backward(p.services) {
		if err := service.Stop(p.run.work, reason); err != nil {
			errs, reason = append(errs, err), pipelines.Failed
		}
	}
	return errors.Join(append(errs, p.directory.release())...)
}

func (p *pipelineRuntime) listStatefulTasks() []*pipelines.Task {
	return slices.DeleteFunc(slices.Clone(p.Tasks), func(task *pipelines.Task) bool { return len(task.StatefulSteps) == 0 })
}

// getTaskMemory returns each stateful task's share of state_memory.
func (p *pipelineRuntime) getTaskMemory() int64 {
	return p.StateMemory / int64(max(len(p.listStatefulTasks()), 1))
}

// getLocalStatePath returns where a task keeps its copy of a changelog.
func (p *pipelineRuntime) getLocalStatePath(task *pipelines.Task) string {
	path := filepath.Join(p.directory.path, state.Directory)
	if slices.Index(p.listStatefulTasks(), task) > 0 {
		path += "-" + task.StatefulSteps[0].ID
	}
	return path
}

func (p *pipelineRuntime) openState(task *pipelines.Task, persistent bool) (pipelines.LocalState, error) {
	local := state.InMemory()
	if persistent {
		_, err := p.directory.claim()
		if err == nil {
			local, err = state.Open(p.getLocalStatePath(task), p.getTaskMemory(), p.env.Log)
		}
		if err != nil {
			return nil, err
		}
	}
	p.stats.SetState(task, local)
	return local, nil
}

func (p *pipelineRuntime) reportObserverError(observer *pipelines.Node, err error) {
	p.observerErrorCount.Add(1)
	observer.LogWarning(p.env.Log, "an interceptor failed to handle outcomes", observer.WrapError(err))
}

// logSummary is silent by default unless there is something to look into.
func (p *pipelineRuntime) logSummary() {
	log, read, failed := p.env.Log, p.readCount.Load(), p.failedCount.Load()
	switch late, observerErrors := p.lateCount.Load(), p.observerErrorCount.Load(); {
	case observerErrors > 0:
		log.Warn("stopped, with interceptors that failed on outcomes", "read", read, "failed", failed, "interceptor_failures", observerErrors)
	case late > 0:
		log.Warn("stopped, with late records", "read", read, "failed", failed, "late", late)
	case failed > 0:
		log.Warn("stopped, with records sent to dead_letter", "read", read, "failed", failed)
	default:
		log.Debug("stopped", "read", read)
	}
}
