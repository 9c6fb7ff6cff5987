// Package kafka declares the kafka section, source and sink. Its subpackages each have one job:
//
//	client     connections, topic metadata, the producer and error classes
//	consumer   the group member that reads a task's topics
//	changelog  reading compacted topics into local stores
//	backend    shuffles, changelogs and the transaction of a task on one cluster
//	lookup     the lookup step
//	broker     the embedded broker
//
// A task whose sources are all on one cluster runs on that backend. In any other task, each
// kafka source is a [pipelines.PartitionedReader] for the runner's local backend.
package kafka

import (
	"context"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/schema"
)

// Section declares the top-level kafka key.
var Section = pipelines.DefineSection(pipelines.Doc{
	Name: "kafka",
	Text: "The cluster that the pipeline's Kafka sources and sinks use, unless they name another.\n\n" +
		"`brokers: embedded` starts a broker in memory, on loopback, which the pipelines of the process share. " +
		"It creates topics on first use with 4 partitions, and ends with the process.",
	Example: `kafka:
  brokers: ${KAFKA_BROKERS:-embedded}
  create_topics: true`,
}, newSection)

type clusterConfig struct {
	Node *schema.Node
	client.Connection
	CreateTopics bool   `yaml:"create_topics" doc:"Create missing topics, with the cluster's default partitions and replicas. Internal topics are always created."`
	Compression  string `yaml:"compression" default:"none" enum:"none,gzip,snappy,lz4,zstd" doc:"How what the pipeline writes is compressed. Reading takes any of them."`
	registryConfig
}

// A Cluster is the kafka section, or the cluster option of a source or sink, with the
// components that use it. It is a service that connects only if there are any.
type Cluster struct {
	*client.Cluster
	config *clusterConfig
	// isSection is set for the one under the top-level key.
	isSection  bool
	sources    []*source
	sinks      []*sink
	hasLookups bool
}

func newSection(b *pipelines.Builder, config *clusterConfig) (*Cluster, error) {
	c, err := newCluster(b, config)
	c.isSection = true
	return c, err
}

func newCluster(b *pipelines.Builder, config *clusterConfig) (*Cluster, error) {
	err := config.Validate(b, config.Node)
	return &Cluster{config: config, Cluster: client.NewCluster(client.Options{
		Connection: config.Connection, Position: config.Node.Get("brokers").Position(), CreateTopics: config.CreateTopics, Compression: config.Compression,
	})}, err
}

func getSection(b *pipelines.Builder) (*Cluster, error) {
	return pipelines.Section[*Cluster](b, "kafka", "kafka: {brokers: localhost:9092}")
}

// GetLookupCluster returns the pipeline's kafka section, and records that a lookup uses it.
func GetLookupCluster(b *pipelines.Builder) (*Cluster, error) {
	c, err := getSection(b)
	if err == nil {
		c.hasLookups = true
	}
	return c, err
}

// Start implements [pipelines.Service].
func (c *Cluster) Start(ctx context.Context, env *pipelines.Env) error {
	if len(c.sources)+len(c.sinks) == 0 && !c.hasLookups {
		return nil
	}
	return c.Open(ctx, env)
}

// Stop implements [pipelines.Service].
func (c *Cluster) Stop(context.Context, pipelines.StopReason) error {
	c.Close()
	return nil
}
