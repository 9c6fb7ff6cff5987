package kafka

import (
	"context"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
)

// An UpstreamWriter is a pipeline whose sources end, and which writes to a topic. A
// lookup in the same process waits for it, or it would race with its rows.
type UpstreamWriter struct {
	Pipeline *pipelines.Pipeline
	// Done is closed when all is written. If the pipeline fails instead, the whole run stops.
	Done    chan struct{}
	cluster *Cluster
	topic   string
}

// getUpstreamWriters returns the process's list. Only services that start add to it, one at a time.
func getUpstreamWriters(env *pipelines.Env) *[]*UpstreamWriter {
	list, _ := pipelines.Shared(env.Process, func() (*[]*UpstreamWriter, error) { return new([]*UpstreamWriter), nil })
	return list
}

// addUpstreamWriter takes a sink's topic, which is empty if it depends on the record.
func (c *Cluster) addUpstreamWriter(p *pipelines.Pipeline, topic string) {
	if !slices.ContainsFunc(p.Sources, func(n *pipelines.Node) bool { return !n.Type.Boundedness.Ends() }) {
		p.Services = append(p.Services, &UpstreamWriter{p, make(chan struct{}), c, topic})
	}
}

// Start implements [pipelines.Service].
func (w *UpstreamWriter) Start(_ context.Context, env *pipelines.Env) error {
	list := getUpstreamWriters(env)
	*list = append(*list, w)
	return nil
}

// Stop implements [pipelines.Service].
func (w *UpstreamWriter) Stop(_ context.Context, reason pipelines.StopReason) error {
	if reason == pipelines.Finished {
		close(w.Done)
	}
	return nil
}

// WatchUpstreamWriters is called while a lookup of reader starts. The result lists the
// writers of topic once all pipelines have started. One that has lookups itself counts
// only if it started earlier, so that no two wait for each other.
func (c *Cluster) WatchUpstreamWriters(env *pipelines.Env, reader *pipelines.Pipeline, topic string) func() []*UpstreamWriter {
	list := getUpstreamWriters(env)
	earlierCount := len(*list)
	return func() (writers []*UpstreamWriter) {
		for i, w := range *list {
			hasLookups := slices.ContainsFunc(listClusters(w.Pipeline), func(c *Cluster) bool { return c.hasLookups })
			if w.topic == topic && w.cluster.ID == c.ID && w.Pipeline != reader && (i < earlierCount || !hasLookups) {
				writers = append(writers, w)
			}
		}
		return writers
	}
}
