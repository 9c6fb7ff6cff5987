// Package host runs plugins: it supervises their processes, and offers their
// handlers as a step, a sink and an interceptor.
package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/schema"
)

// Section is the top-level plugins key.
var Section = pipelines.DefineSection(pipelines.Doc{
	Name: "plugins",
	Text: "Programs that offer handlers, by the name that a `plugin` step, sink or interceptor uses. " +
		"Those in use are started before anything is read, restarted if they die, and ended with the pipeline. " +
		"What they print goes to the log.",
	Example: `plugins:
  acme: {command: [./acme], config: {threshold: 3}}`,
}, newSection)

type pluginConfig struct {
	Command      []string                      `yaml:"command" required:"true" doc:"The program and its arguments, run without a shell in the directory of the pipeline's file. The program is looked for there, and a bare name also on the PATH."`
	Config       *schema.Node                  `yaml:"config" doc:"A mapping that the plugin gets as JSON. Quote a value that must stay text."`
	Env          []schema.Entry[schema.Secret] `yaml:"env" doc:"The plugin's environment variables. It inherits none, not even PATH."`
	SHA256       string                        `yaml:"sha256" doc:"The checksum, in hex, that the file must have at each start."`
	SHA256Of     string                        `yaml:"sha256_of" doc:"The file that sha256 is for. Defaults to the program, or, if that is found on the PATH as an interpreter is, to its first argument that is a file."`
	Timeout      time.Duration                 `yaml:"timeout" default:"30s" min:"1ms" doc:"The timeout of one call. Then the process is killed, and the records are retried."`
	StartTimeout time.Duration                 `yaml:"start_timeout" default:"30s" min:"1ms" doc:"The timeout for a process to start and accept its config."`
	Processes    int                           `yaml:"processes" default:"1" min:"1" max:"256" doc:"How many processes the steps and sinks share. Each interceptor has one more, of its own."`
	Node         *schema.Node
}

// A plugin is one entry of the section.
type plugin struct {
	pluginConfig
	name string
	// dir is the directory of the pipeline's file.
	dir        string
	configJSON []byte
	// shared serves the steps and sinks. It is empty until one needs it.
	shared []*supervisor
	// dealt counts the calls that may be in flight in shared, to spread them.
	dealt int
}

func (p *plugin) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: plugin %s: %w", p.Node.Position(), p.name, err)
}

// A section owns all plugin processes of one pipeline.
type section struct {
	plugins     map[string]*plugin
	supervisors []*supervisor
	callers     []*caller
}

func newSection(b *pipelines.Builder, entries *[]schema.Entry[pluginConfig]) (*section, error) {
	s := &section{plugins: map[string]*plugin{}}
	var errs []error
	for _, entry := range *entries {
		p := &plugin{pluginConfig: entry.Value, name: entry.Name, dir: b.Pipeline.Dir}
		s.plugins[p.name], p.configJSON = p, []byte("{}")
		if p.Config != nil && p.Config.Kind == schema.Mapping {
			p.configJSON = p.Config.AppendJSON(nil)
		} else if p.Config != nil && p.Config.Kind != schema.Null {
			errs = append(errs, p.Node.Get("config").Errorf("config is a mapping, such as {threshold: 3}"))
		}
		for _, variable := range p.Env {
			if variable.Name == "" || strings.Contains(variable.Name, "=") {
				errs = append(errs, variable.Key.Errorf(`an environment variable needs a name, without "="`))
			}
		}
		errs = append(errs, p.checkChecksumFields())
	}
	return s, schema.Join(errs...)
}

// supervise adds a process to those that will be started.
func (s *section) supervise(p *plugin, interceptor string) *supervisor {
	added := newSupervisor(p, interceptor)
	s.supervisors = append(s.supervisors, added)
	return added
}

func (s *section) ReportMetrics(_ context.Context, report metrics.Report) {
	for _, one := range s.supervisors {
		report(metrics.PluginRestarts, float64(one.restarts.Load()), one.plugin.name)
	}
}

func (s *section) Start(ctx context.Context, env *pipelines.Env) error {
	err := s.each(func(one *supervisor) error { return one.start(ctx, env.Log) })
	if err == nil {
		var errs []error
		for _, c := range s.callers {
			errs = append(errs, c.checkHandler())
		}
		err = errors.Join(errs...)
	}
	if err != nil {
		return errors.Join(err, s.Stop(context.WithoutCancel(ctx), pipelines.Failed))
	}
	return nil
}

// StartsInTests implements [pipelines.Local].
func (*section) StartsInTests() {}

func (s *section) Stop(ctx context.Context, _ pipelines.StopReason) error {
	return s.each(func(one *supervisor) error { return one.stop(ctx) })
}

// each calls do for all supervisors at once. What copies of a plugin have in
// common is reported once.
func (s *section) each(do func(*supervisor) error) error {
	errs := make([]error, len(s.supervisors))
	var group sync.WaitGroup
	for i, one := range s.supervisors {
		group.Go(func() { errs[i] = one.plugin.wrap(do(one)) })
	}
	group.Wait()
	return schema.Join(errs...)
}
