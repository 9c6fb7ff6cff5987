package pipelines

import (
	"errors"
	"path/filepath"

	"github.com/pipectl/pipectl/schema"
)

// A Builder is what a component's constructor may know of its surroundings.
type Builder struct {
	// Pipeline holds what was built so far: sections come first, then all sources,
	// all steps and all sinks. It is complete by the time that anything is opened.
	Pipeline *Pipeline
	// Node is the component's configuration, at which its errors point.
	Node *schema.Node
	ID   string
	// DeadLetter is set for the sink that takes the failed records, and its interceptors.
	DeadLetter bool
	// Interceptor is set for a step in a list of interceptors.
	Interceptor bool

	// Inputs are the nodes whose records a step or a sink gets, and Input is their type.
	Inputs []*Node
	Input  StreamType
	// Sections has what each top-level section built, or nil for one that has an error.
	Sections map[string]any
}

// Sources returns the sources upstream of a step or a sink.
func (b *Builder) Sources() []*Node { return FindUpstream(b.Inputs, (*Node).IsSource) }

// Path resolves a path that is relative to the pipeline's file.
func (b *Builder) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(b.Pipeline.Dir, path)
}

// ErrReported fails a constructor for a validation error that has its own message.
var ErrReported = errors.New("reported elsewhere")

// Section returns what the named top-level section built. If it is missing,
// the error shows the user the example.
func Section[S any](b *Builder, name, example string) (S, error) {
	built, written := b.Sections[name]
	section, ok := built.(S)
	switch {
	case ok:
		return section, nil
	case written:
		return section, ErrReported
	default:
		return section, b.Node.Errorf("this needs a top-level %s section, such as: %s", name, example)
	}
}
