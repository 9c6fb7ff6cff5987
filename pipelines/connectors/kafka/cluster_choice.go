package kafka

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/schema"
)

// clusterChoice lets a source or sink name a cluster of its own.
type clusterChoice struct {
	Cluster *clusterConfig `yaml:"cluster" doc:"Another cluster, with the keys of the top-level kafka section, of which it inherits none. From one cluster to another, delivery is at least once."`
}

// resolveCluster returns one handle for all that are written identically, so that they share a transaction.
func (choice clusterChoice) resolveCluster(b *pipelines.Builder) (*Cluster, error) {
	if choice.Cluster == nil {
		return getSection(b)
	}
	for _, c := range listClusters(b.Pipeline) {
		if areEqual(c.config.Node, choice.Cluster.Node) {
			return c, nil
		}
	}
	c, err := newCluster(b, choice.Cluster)
	if err == nil {
		b.Pipeline.Services = append(b.Pipeline.Services, c)
	}
	return c, err
}

func listClusters(p *pipelines.Pipeline) (all []*Cluster) {
	for _, service := range p.Services {
		if c, ok := service.(*Cluster); ok {
			all = append(all, c)
		}
	}
	return all
}

func listSources(p *pipelines.Pipeline) (all []*source) {
	for _, node := range p.Sources {
		if s, ok := node.Source.(*source); ok {
			all = append(all, s)
		}
	}
	return all
}

func areEqual(a, b *schema.Node) bool {
	differs := func(f schema.Field) bool { return !b.Has(f.Key.Text) || !areEqual(f.Value, b.Get(f.Key.Text)) }
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, areEqual) &&
		len(a.Fields) == len(b.Fields) && !slices.ContainsFunc(a.Fields, differs)
}

// ConnectionOf returns the connection options of the pipeline's top-level kafka section, or nil.
func ConnectionOf(p *pipelines.Pipeline) *client.Connection {
	if all := listClusters(p); len(all) > 0 && all[0].isSection {
		return &all[0].config.Connection
	}
	return nil
}
