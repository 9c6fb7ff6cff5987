package pipelinetest

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/backend"
)

// A fixture is a pipeline with mocks at its edges.
type fixture struct {
	pipeline *pipelines.Pipeline
	test     *config.Test
	inputs   []input
	readers  []*mockReader
	// output gets all that comes out of the main chain's steps. It is one more sink.
	output, deadLetters *mockSink
	sinks               map[string]*mockSink
}

// newFixture changes p.
func newFixture(p *pipelines.Pipeline, test *config.Test) (*fixture, error) {
	f := &fixture{pipeline: p, test: test, inputs: buildInputs(p, test), output: &mockSink{}, deadLetters: &mockSink{}, sinks: map[string]*mockSink{}}
	p.CommitRecords = 0
	p.Services = slices.DeleteFunc(p.Services, func(service pipelines.Service) bool {
		_, isLocal := service.(pipelines.Local)
		return !isLocal
	})
	for _, node := range p.StepsAndInterceptors() {
		if err := f.replaceStep(node); err != nil {
			return nil, err
		}
	}
	f.replaceSinks()
	f.replaceSources()
	return f, nil
}

// replaceStep keeps a step from waiting or connecting.
func (f *fixture) replaceStep(node *pipelines.Node) (err error) {
	step := node.Step
	switch original := step.(type) {
	case pipelines.Mockable:
		if step, err = original.NewMock(f.test.RepliesFor(node.ID)); err != nil {
			return err
		}
		node.Step = step
		if processor, ok := step.(pipelines.AsyncProcessor); ok {
			hasJobs := slices.ContainsFunc(f.inputs, func(in input) bool { return in.source.Source.Properties().IsQueue })
			node.Step = singleAttempt{processor, node.MaxAttempts > 0 || hasJobs}
		}
	case pipelines.RateLimiter:
		node.Step = unlimitedRate{}
	}
	if service, ok := step.(pipelines.Service); ok {
		f.pipeline.Services = append(f.pipeline.Services, service)
	}
	return nil
}

func (f *fixture) replaceSinks() {
	p := f.pipeline
	for _, sink := range p.Sinks {
		f.sinks[sink.ID] = replaceSink(sink)
	}
	if p.DeadLetter != nil {
		f.deadLetters = replaceSink(p.DeadLetter)
	}
	// No id of a user's has a space.
	output := &pipelines.Node{ComponentInfo: pipelines.ComponentInfo{Role: pipelines.SinkRole, ID: "test output"}, Sink: f.output, Type: pipelines.TypeOfUnion(p.MainOutputs)}
	output.Connect(p.MainOutputs)
	p.Sinks = append(p.Sinks, output)
}

// replaceSources merges the tasks that have input, so that records keep the order in which
// the test lists them. State that awaits the end of its input cannot share a task with a
// source that has none, so it runs first.
func (f *fixture) replaceSources() {
	p := f.pipeline
	var ending, others []*pipelines.Node
	for _, task := range p.Tasks {
		switch {
		case !slices.ContainsFunc(f.inputs, func(in input) bool { return slices.Contains(task.Sources, in.source) }):
		case len(task.StatefulSteps) > 0 && pipelines.TypeOfUnion(task.Sources).Boundedness.Ends():
			ending = append(ending, task.Sources...)
		default:
			others = append(others, task.Sources...)
		}
	}
	for _, source := range p.Sources {
		source.Source = mockSource{source.Source}
	}
	p.Tasks = nil
	for _, sources := range [][]*pipelines.Node{ending, others} {
		if len(sources) == 0 {
			continue
		}
		task := p.NewTask(sources)
		reader := newMockReader(task, f.inputs, f.readers)
		task.Backend = backend.NewMemory(task, reader)
		p.Tasks, f.readers = append(p.Tasks, task), append(f.readers, reader)
	}
}
