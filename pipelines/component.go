package pipelines

import (
	"context"
	"reflect"

	"github.com/pipectl/pipectl/schema"
)

// The groups of components, as they are named in the catalog.
const (
	SourceGroup  = "source"
	StepGroup    = "step"
	SinkGroup    = "sink"
	SectionGroup = "section"
)

// Doc is what the reference says of a component beside its fields.
type Doc struct {
	// Name is the component's key in a pipeline file.
	Name string
	// Text is Markdown. Its first sentence serves as a summary.
	Text string
	// Example is YAML: the component under its name, or top-level keys around it.
	Example string
}

// A Component is the one declaration of a source, step, sink or section.
// Decoding, the JSON Schema and the reference all come from it.
type Component struct {
	group  string
	doc    Doc
	config reflect.Type
	build  func(b *Builder, config any) (any, error)
}

// DefineSource declares a source. Like every constructor, build does no I/O.
func DefineSource[C any](doc Doc, build func(*Builder, *C) (Source, error)) Component {
	return define(SourceGroup, doc, build)
}

// DefineStep declares a step.
func DefineStep[C any](doc Doc, build func(*Builder, *C) (Step, error)) Component {
	return define(StepGroup, doc, build)
}

// DefineSink declares a sink.
func DefineSink[C any](doc Doc, build func(*Builder, *C) (Sink, error)) Component {
	return define(SinkGroup, doc, build)
}

// DefineAsyncSink declares a sink that waits for a response to each record.
func DefineAsyncSink[C any](doc Doc, build func(*Builder, *C) (AsyncProcessor, error)) Component {
	return define(SinkGroup, doc, build)
}

// DefineSection declares a top-level key that other components of the same
// pipeline share. They find what it built with [Section].
func DefineSection[C, S any](doc Doc, build func(*Builder, *C) (S, error)) Component {
	return define(SectionGroup, doc, build)
}

func define[C, T any](group string, doc Doc, build func(*Builder, *C) (T, error)) Component {
	return Component{
		group:  group,
		doc:    doc,
		config: reflect.TypeFor[C](),
		build:  func(b *Builder, config any) (any, error) { return build(b, config.(*C)) },
	}
}

// Build runs the component's constructor on its decoded configuration.
func (c Component) Build(b *Builder, config any) (any, error) { return c.build(b, config) }

// Group returns one of the groups of components.
func (c Component) Group() string { return c.group }

// NewCatalog arranges components for decoding and for the reference.
func NewCatalog(components ...Component) schema.Catalog {
	catalog := schema.Catalog{}
	for _, c := range components {
		catalog[c.group] = append(catalog[c.group], schema.Variant{
			Name: c.doc.Name, Doc: c.doc.Text, Example: c.doc.Example, Config: c.config, Owner: c,
		})
	}
	return catalog
}

// A Service is a component that holds something for a whole run, such as an
// open file. Services start in the order in which they were built, before any
// source or sink is opened, and stop in reverse.
type Service interface {
	Start(ctx context.Context, env *Env) error
	// Stop is called once if Start succeeded.
	Stop(ctx context.Context, end StopReason) error
}

// A StopReason is why a pipeline stops.
type StopReason int

// The stop reasons.
const (
	// Finished means that all its sources came to their end.
	Finished StopReason = iota
	// Interrupted means that it was told to stop, and did so cleanly.
	Interrupted
	Failed
)
