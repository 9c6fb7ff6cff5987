package config

import (
	"errors"
	"math"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// An assembler builds one pipeline's topology, and collects its validation errors.
type assembler struct {
	pipeline *pipelines.Pipeline
	// sections holds nil for a section that is written but invalid.
	sections map[string]any
	ids      map[string]*schema.Node
	// unnamedCounts numbers the components that have no id, by stream, group and kind.
	unnamedCounts map[[3]string]int
	lastBranch    int32
	errs          []error
	// incomplete is set when a component could not be built.
	incomplete bool
}

// A context is where in the file a component is written.
type context struct {
	stream     string
	inputs     []*pipelines.Node
	deadLetter bool
}

// assemble reports whether every component was built.
func assemble(p *pipelines.Pipeline, config *Pipeline) (complete bool, _ error) {
	p.Guarantee, p.CommitInterval, p.CommitRecords = config.Guarantee, config.CommitInterval, config.CommitRecords
	p.StateMemory = int64(config.StateMemory)
	a := &assembler{pipeline: p, sections: map[string]any{}, ids: map[string]*schema.Node{}, unnamedCounts: map[[3]string]int{}}
	for _, section := range config.Sections {
		a.sections[section.Variant.Name], _ = a.build(section, "", context{}, "", nil)
	}

	chains := listChains(config)
	sorted, err := sortChains(chains)
	a.errs, a.incomplete = append(a.errs, err), a.incomplete || err != nil
	for _, c := range chains {
		a.addSources(c)
	}
	for _, c := range sorted {
		for _, upstream := range c.upstream {
			c.outputs = append(c.outputs, upstream.outputs...)
		}
		a.addSteps(&stepList{context: context{stream: c.name, inputs: c.outputs}, ends: &c.outputs, nodes: &p.Steps}, c.Steps, 0)
	}
	p.MainOutputs = chains[0].outputs
	if pipelines.UsesEventTime(p.StatefulSteps()) {
		p.Guarantee = pipelines.ExactlyOnce // or a crash could delete a window's state and lose its result
	}
	for _, c := range chains {
		a.addSinks(c)
	}
	if config.DeadLetter != nil {
		p.DeadLetter = a.buildSink(config.DeadLetter, context{inputs: p.Sources, deadLetter: true})
	}

	p.SplitIntoTasks()
	a.errs = append(a.errs, resolveEventTime(p))
	if !a.incomplete {
		a.errs = append(a.errs, assignBackends(p))
	}
	return !a.incomplete, schema.Join(a.errs...)
}

// build runs a component's constructor. It returns nil if the component is invalid.
// item is the list item that has the id, if that is not empty.
func (a *assembler) build(choice schema.Choice, role pipelines.Role, in context, id string, item *schema.Node) (any, *pipelines.Node) {
	if !choice.Valid {
		a.incomplete = true
		return nil, nil
	}
	component, kind := choice.Variant.Owner.(pipelines.Component), choice.Variant.Name
	if id != "" {
		a.errs = append(a.errs, claimName(a.ids, "step or sink", id, item.Get("id")))
	} else {
		key := [3]string{in.stream, component.Group(), kind}
		a.unnamedCounts[key]++
		id = appendNumber(getDefaultID(in.stream, kind), a.unnamedCounts[key])
	}
	input := pipelines.TypeOfUnion(in.inputs)
	built, err := component.Build(&pipelines.Builder{
		Pipeline: a.pipeline, Node: choice.Node, ID: id, DeadLetter: in.deadLetter, Interceptor: role == pipelines.InterceptorRole,
		Inputs: in.inputs, Input: input, Sections: a.sections,
	}, choice.Config)
	if err != nil {
		if a.incomplete = true; !errors.Is(err, pipelines.ErrReported) {
			a.errs = append(a.errs, err)
		}
		return nil, nil
	}
	if service, ok := built.(pipelines.Service); ok {
		a.pipeline.Services = append(a.pipeline.Services, service)
	}
	info := pipelines.ComponentInfo{Role: role, ID: id, Position: choice.Key.Position(), Kind: kind, Written: choice.Node}
	return built, &pipelines.Node{ComponentInfo: info, Stream: in.stream, Type: input}
}

// getDefaultID starts with the stream's name, so that no stream renumbers the
// components of another, whose ids own state.
func getDefaultID(stream, kind string) string {
	if stream == "" {
		return kind
	}
	return stream + "-" + kind
}

func (a *assembler) addSources(c *chain) {
	for _, config := range c.Sources {
		if config.getStreamName() != nil {
			continue
		}
		built, n := a.build(config.Component, pipelines.SourceRole, context{stream: c.name}, "", nil)
		interceptors := a.buildInterceptors(config.Interceptors, context{stream: c.name})
		if built != nil {
			n.Source, n.Interceptors, n.EventTime = built.(pipelines.Source), interceptors, config.EventTime
			n.Type = pipelines.StreamType{Boundedness: n.Source.Properties().Boundedness}
			a.pipeline.Sources, c.outputs = append(a.pipeline.Sources, n), append(c.outputs, n)
		}
	}
}

func (a *assembler) addSinks(c *chain) {
	for _, config := range c.Sinks {
		a.errs = append(a.errs, config.When.CheckCondition())
		if n := a.buildSink(&config.DeadLetter, context{stream: c.name, inputs: c.outputs}); n != nil {
			n.Connect(c.outputs)
			n.When, a.pipeline.Sinks = config.When, append(a.pipeline.Sinks, n)
		}
	}
}

func (a *assembler) buildSink(config *DeadLetter, in context) *pipelines.Node {
	role := pipelines.SinkRole
	if in.deadLetter {
		role = pipelines.DeadLetterRole
	}
	built, n := a.build(config.Component, role, in, config.ID, config.Node)
	interceptors := a.buildInterceptors(config.Interceptors, in)
	if built != nil {
		n.Sink, _ = built.(pipelines.Sink)
		n.Processor, _ = built.(pipelines.AsyncProcessor)
		n.Interceptors, n.MaxAttempts = interceptors, a.getMaxAttempts(built, config.Retry, config.Node)
	}
	return n
}

func (a *assembler) getMaxAttempts(built any, retry *Retry, item *schema.Node) int {
	if retry == nil {
		return 0
	}
	if _, ok := built.(pipelines.AsyncProcessor); !ok {
		a.errs = append(a.errs, item.Get("retry").Errorf("retry is for steps and sinks that wait for a response to each record; this one has no attempts to count"))
	}
	return retry.Attempts
}

// A stepList is the steps of a chain, or a list of interceptors, while it is being built.
type stepList struct {
	context
	nodes *[]*pipelines.Node
	// ends is nil for interceptors, and else receives the nodes whose records leave the list.
	ends *[]*pipelines.Node
}

func (a *assembler) buildInterceptors(configs []Step, in context) (interceptors []*pipelines.Node) {
	a.addSteps(&stepList{context: in, nodes: &interceptors}, configs, 0)
	return interceptors
}

// addSteps appends the steps of one branch, which is 0 outside any switch.
func (a *assembler) addSteps(list *stepList, configs []Step, branch int32) {
	role := pipelines.StepRole
	if list.ends == nil {
		role = pipelines.InterceptorRole
	}
	var own []*pipelines.Node
	for _, config := range configs {
		step, n := a.build(config.Component, role, list.context, config.ID, config.Node)
		if step == nil {
			continue
		}
		n.Step, n.MaxAttempts = step, a.getMaxAttempts(step, config.Retry, config.Node)
		if own, *list.nodes = append(own, n), append(*list.nodes, n); list.ends != nil {
			n.Connect(list.inputs)
			list.inputs = []*pipelines.Node{n}
			*list.ends = list.inputs
		}
		if stateful := n.Stateful(); stateful != nil {
			a.errs = append(a.errs, a.checkStateful(config, n, branch))
			spec := stateful.Spec()
			n.Type.Changes, n.Type.Aggregated = spec.Changes, n.Type.Aggregated || !spec.ForwardsInput
		}
		if cases, isSwitch := step.(Switch); isSwitch {
			picker := &branchPicker{otherwise: branch}
			n.Step = picker
			for _, c := range cases {
				a.lastBranch++
				picker.forks = append(picker.forks, pipelines.Fork{When: c.When, Branch: a.lastBranch})
				a.addSteps(list, c.Steps, a.lastBranch)
			}
		}
	}
	last := a.lastBranch
	if branch == 0 {
		last = math.MaxInt32
	}
	for _, n := range own {
		n.Branches = pipelines.Branches{First: branch, Last: last}
	}
}

func (a *assembler) checkStateful(config Step, n *pipelines.Node, branch int32) error {
	at := config.Component.Key
	sharedQueues := pipelines.FindUpstream(n.Inputs, func(n *pipelines.Node) bool { return n.IsSource() && n.Source.Properties().Shared })
	upserts := pipelines.FindUpstream(n.Inputs, func(n *pipelines.Node) bool { return n.IsStateful() && n.Type.Changes == pipelines.Upsert })
	switch {
	case n.Role == pipelines.InterceptorRole:
		return at.Errorf("%s holds state, so it cannot be an interceptor", n.Kind)
	case branch != 0:
		return at.Errorf("%s holds state, so it cannot be inside a switch; put it after a filter in a stream of its own", n.Kind)
	case len(sharedQueues) > 0:
		return at.Errorf("%s holds state, which instances that share a queue in Redis cannot share; keep the queue on the local disk, or write the jobs to Kafka and go on from there", n.Kind)
	case len(upserts) > 0:
		return at.Errorf("this would count twice: each result of the step at %s replaces earlier ones, unless it has emit: final", upserts[0].Position)
	case config.ID != "":
		return nil
	case n.ID != getDefaultID(n.Stream, n.Kind):
		return at.Errorf("a second %s needs an id, to which its state will belong", n.Kind)
	default:
		return claimName(a.ids, "step or sink", n.ID, at)
	}
}

// assignBackends asks the first source of each task for a backend.
func assignBackends(p *pipelines.Pipeline) error {
	var errs []error
	for _, task := range p.Tasks {
		errs = append(errs, checkBoundedSteps(task))
		provider, ok := task.Sources[0].Source.(pipelines.BackendProvider)
		if !ok {
			continue
		}
		var err error
		task.Backend, err = provider.NewBackend(task)
		if service, ok := task.Backend.(pipelines.Service); ok {
			p.Services = append(p.Services, service)
		}
		errs = append(errs, err)
	}
	return schema.Join(errs...)
}

// checkBoundedSteps refuses a step that would wait for an end that its task never reaches.
func checkBoundedSteps(task *pipelines.Task) error {
	unbounded := slices.IndexFunc(task.Sources, func(n *pipelines.Node) bool { return !n.Type.Boundedness.Ends() })
	for _, step := range task.StatefulSteps {
		if unbounded >= 0 && step.Type.Boundedness.Ends() {
			return step.Written.Errorf("step %s reads only sources that end, but commits together with source %s, which never does; "+
				"move it behind the point where their records meet, or into a pipeline of its own", step.ID, task.Sources[unbounded].ID)
		}
	}
	return nil
}
