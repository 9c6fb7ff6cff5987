package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

const streamSourceName = "stream"

// StreamSource declares the stream source. It becomes an edge of the topology, and not a node.
var StreamSource = pipelines.DefineSource(pipelines.Doc{
	Name: streamSourceName,
	Text: "Reads what comes out of the steps of one of the pipeline's `streams`. Every reader gets every record. See [Streams](../streams.md).",
	Example: `streams:
  paid:
    sources: [{kafka: {topics: orders}}]
    steps: [{filter: value.status == "paid"}]
sources:
  - stream: paid`,
}, func(*pipelines.Builder, *string) (pipelines.Source, error) {
	return nil, errors.ErrUnsupported // the assembler never builds one
})

// A chain is a named stream, or with no name the pipeline's main one.
type chain struct {
	Stream
	name string
	key  *schema.Node
	// upstream has the streams that it reads.
	upstream []*chain
	// outputs are the nodes whose records leave what was built of it so far.
	outputs []*pipelines.Node
}

// getStreamName returns nil unless s reads a stream.
func (s *Source) getStreamName() *schema.Node {
	if !s.Component.Valid || s.Component.Variant.Name != streamSourceName {
		return nil
	}
	return s.Component.Node
}

// listChains returns the main chain first, so that its sources are the first of their tasks.
func listChains(config *Pipeline) []*chain {
	chains := []*chain{{Stream: Stream{Sources: config.Sources, Steps: config.Steps, Sinks: config.Sinks}}}
	for _, entry := range config.Streams {
		chains = append(chains, &chain{Stream: entry.Value, name: entry.Name, key: entry.Key})
	}
	return chains
}

// sortChains links each chain to those that it reads, and returns them with those first.
func sortChains(chains []*chain) ([]*chain, error) {
	s := chainSorter{streams: chains[1:], isRead: map[*chain]bool{}}
	for _, c := range chains {
		s.visit(c)
	}
	for _, c := range s.streams {
		switch {
		case !ValidName(c.name):
			s.errs = append(s.errs, c.key.Errorf("a stream's name %s", NameRule))
		case !s.isRead[c] && len(c.Sinks) == 0 && c.Node.Clean():
			s.errs = append(s.errs, c.key.Errorf("stream %s is unused; give it sinks, or read it with the source {stream: %[1]s}", c.name))
		}
	}
	return s.sorted, schema.Join(s.errs...)
}

type chainSorter struct {
	streams []*chain
	// path has the chains that are being visited, each of which reads the next.
	path, sorted []*chain
	isRead       map[*chain]bool
	errs         []error
}

func (s *chainSorter) visit(c *chain) {
	if slices.Contains(s.sorted, c) {
		return
	}
	s.path = append(s.path, c)
	for _, source := range c.Sources {
		if name := source.getStreamName(); name != nil {
			s.errs = append(s.errs, checkStreamSource(source, name), s.link(c, name))
		}
	}
	s.path, s.sorted = s.path[:len(s.path)-1], append(s.sorted, c)
}

func (s *chainSorter) link(reader *chain, name *schema.Node) error {
	names := getNames(s.streams)
	index := slices.Index(names, name.Text)
	if index < 0 {
		return name.Errorf("the top-level streams has no %q%s", name.Text, schema.Suggest(name.Text, names))
	}
	upstream := s.streams[index]
	s.isRead[upstream] = true
	if start := slices.Index(s.path, upstream); start >= 0 {
		return name.Errorf("streams cannot form a cycle: %s reads %s", strings.Join(getNames(s.path[start:]), " reads "), upstream.name)
	}
	if slices.Contains(reader.upstream, upstream) {
		return name.Errorf("stream %s is listed twice, so each of its records would come twice", upstream.name)
	}
	s.visit(upstream)
	reader.upstream = append(reader.upstream, upstream)
	return nil
}

func getNames(chains []*chain) (names []string) {
	for _, c := range chains {
		names = append(names, c.name)
	}
	return names
}

func checkStreamSource(source Source, name *schema.Node) error {
	switch {
	case source.EventTime != nil:
		return name.Errorf("event_time drives the watermarks of a source's partitions, and a stream has none of its own; write it beside the source that the stream reads")
	case len(source.Interceptors) > 0:
		return name.Errorf("a stream source takes no interceptors; write them as steps")
	default:
		return nil
	}
}
