// Package thrift is the source that accepts Thrift calls, as an IDL file describes
// them, and responds to each as soon as it is durable in a job queue.
package thrift

import (
	"context"
	"errors"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/schema"
)

// Source serves one service of an IDL file.
var Source = pipelines.DefineSource(pipelines.Doc{
	Name: "thrift",
	Text: "Responds to Thrift calls as soon as they are durable in a job queue. " +
		"`value` contains the arguments by name, and `meta.method` the method. " +
		"It reads the IDL file itself, and detects the protocol (binary or compact) and the transport (buffered or framed).",
	Example: `thrift:
  listen: 127.0.0.1:9090
  idl: jobs.thrift
  service: Jobs`,
}, newSource)

type config struct {
	IDL         string           `yaml:"idl" required:"true" doc:"The .thrift file."`
	Service     string           `yaml:"service" required:"true" doc:"The service in that file to serve."`
	IncludeDirs []string         `yaml:"include_dirs" doc:"Where to look for an included file that is not beside the one that includes it."`
	Methods     []string         `yaml:"methods" doc:"The only methods to serve; the others count as unknown. If unset, all are served, inherited ones too."`
	Reply       expression.Shape `yaml:"reply" doc:"What a method returns, unless it is void. Where this is unset or nil, a bool is true and a string is the job's id."`
	listenConfig
	queueConfig
}

type (
	listenConfig = listen.Config
	queueConfig  = queue.Config
)

type source struct {
	*queue.Queue
	endpoint *listen.Endpoint
	id       string
	service  string
	methods  map[string]*idl.Method
	reply    *expression.Shape
	// server is nil unless the source is listening.
	server *server
}

// newSource reads the IDL, although it is I/O: it is a part of the configuration.
func newSource(b *pipelines.Builder, c *config) (pipelines.Source, error) {
	s := &source{id: b.ID, service: c.Service, reply: &c.Reply}
	var errs [3]error
	s.endpoint, errs[0] = listen.New(b, &c.listenConfig, listen.NoAuthOption)
	s.Queue, errs[1] = queue.New(b, &c.queueConfig)
	s.methods, errs[2] = listServedMethods(b, c)
	return s, schema.Join(errs[:]...)
}

func listServedMethods(b *pipelines.Builder, c *config) (map[string]*idl.Method, error) {
	service, err := loadService(b, c)
	if err != nil {
		return nil, err
	}
	served := map[string]*idl.Method{}
	var names []string
	var errs []error
	for _, m := range service.Methods {
		names = append(names, m.Name)
		if len(c.Methods) > 0 && !slices.Contains(c.Methods, m.Name) {
			continue
		}
		served[m.Name] = m
		if m.Returns != nil && !c.Reply.IsSet() && getDefaultReply(m.Returns, "") == nil {
			errs = append(errs, b.Node.Get("service").Errorf(
				"%s returns %s, and a call is acknowledged before its work is done: set reply, or list the other methods in methods", m.Name, m.Returns.Name))
		}
	}
	for _, name := range c.Methods {
		if served[name] == nil {
			errs = append(errs, b.Node.Get("methods").Errorf("%s has no method %q%s", service.Name, name, schema.Suggest(name, names)))
		}
	}
	if len(names) == 0 {
		errs = append(errs, b.Node.Get("service").Errorf("%s has no methods", service.Name))
	}
	return served, schema.Join(errs...)
}

func loadService(b *pipelines.Builder, c *config) (*idl.Service, error) {
	var includeDirs []string
	for _, dir := range c.IncludeDirs {
		includeDirs = append(includeDirs, b.Path(dir))
	}
	doc, err := idl.Load(b.Path(c.IDL), includeDirs)
	if err != nil {
		if _, placed := errors.AsType[*schema.Error](err); !placed {
			err = b.Node.Get("idl").Errorf("cannot read the IDL: %w", err)
		}
		return nil, err
	}
	if service := doc.Service(c.Service); service != nil {
		return service, nil
	}
	var names []string
	for _, service := range doc.Services {
		names = append(names, service.Name)
	}
	return nil, b.Node.Get("service").Errorf("%s has no service %q%s", c.IDL, c.Service, schema.Suggest(c.Service, names))
}

// Start implements [pipelines.Service].
func (s *source) Start(ctx context.Context, env *pipelines.Env) error {
	err := s.Queue.Start(ctx, env)
	if err != nil || env.Once {
		return err
	}
	if s.server, err = startServer(ctx, env, s); err != nil {
		return errors.Join(err, s.Queue.Stop(ctx, pipelines.Failed))
	}
	return nil
}

// Stop implements [pipelines.Service].
func (s *source) Stop(ctx context.Context, end pipelines.StopReason) error {
	if s.server != nil {
		s.server.stop()
	}
	return s.Queue.Stop(ctx, end)
}
