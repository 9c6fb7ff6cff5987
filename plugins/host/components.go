package host

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// Step is the plugin step, which is also the plugin interceptor.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name: "plugin",
	Text: "Replaces each record with those that a plugin's handler returns. " +
		"Among interceptors it may also name one of the plugin's interceptors, which is notified of each outcome. " +
		"A record of more than 64MiB is a record error, and so is one that kills the plugin every time.",
	Example: `plugins:
  acme: {command: [./acme]}
steps:
  - plugin: {name: acme, handler: enrich}`,
}, func(b *pipelines.Builder, config *useConfig) (pipelines.Step, error) {
	c, err := newCaller(b, config)
	if err != nil {
		return nil, err
	}
	if b.Interceptor {
		return &interceptor{caller: c}, nil
	}
	return c, nil
})

// Sink is the plugin sink.
var Sink = pipelines.DefineAsyncSink(pipelines.Doc{
	Name: "plugin",
	Text: "Gives each record to a plugin's handler, and commits it once that has returned without an error. " +
		"After a crash a record may come again, with the same id.",
	Example: `plugins:
  acme: {command: [./acme]}
sinks:
  - plugin: {name: acme, handler: "store-{{ value.kind }}"}`,
}, func(b *pipelines.Builder, config *useConfig) (pipelines.AsyncProcessor, error) {
	c, err := newCaller(b, config)
	if err != nil {
		return nil, err
	}
	c.discards = true
	return c, nil
})

type useConfig struct {
	Name        string              `yaml:"name" required:"true" doc:"The plugin, as the plugins section names it."`
	Handler     expression.Template `yaml:"handler" required:"true" doc:"The handler for each record. A literal name is checked at the start."`
	Concurrency int                 `yaml:"concurrency" min:"1" max:"1024" doc:"The maximum number of concurrent calls; each key keeps its order. Defaults to the plugin's processes. Not for an interceptor."`
}

func newCaller(b *pipelines.Builder, config *useConfig) (*caller, error) {
	s, err := pipelines.Section[*section](b, "plugins", "plugins: {"+config.Name+": {command: [./"+config.Name+"]}}")
	if err != nil {
		return nil, err
	}
	p := s.plugins[config.Name]
	if p == nil {
		return nil, b.Node.Get("name").Errorf("the plugins section has no %q%s", config.Name,
			schema.Suggest(config.Name, slices.Sorted(maps.Keys(s.plugins))))
	}
	c := &caller{plugin: p, handler: &config.Handler, intercepts: b.Interceptor, deadLetter: b.DeadLetter}
	switch {
	case b.Interceptor && config.Concurrency != 0:
		return nil, b.Node.Get("concurrency").Errorf("an interceptor sees its records in order, in one process, so it takes no concurrency")
	case b.Interceptor:
		name, _ := config.Handler.Literal()
		c.concurrency, c.supervisors = 1, []*supervisor{s.supervise(p, name)}
	default:
		for len(p.shared) < p.Processes {
			p.shared = append(p.shared, s.supervise(p, ""))
		}
		first := p.dealt % p.Processes
		c.concurrency, c.supervisors = cmp.Or(config.Concurrency, p.Processes), slices.Concat(p.shared[first:], p.shared[:first])
		p.dealt += c.concurrency
	}
	s.callers = append(s.callers, c)
	return c, nil
}

// SetsTimestamp implements [pipelines.TimestampSetter]: a handler may do so.
func (*caller) SetsTimestamp() bool { return true }
