// Package client is the access to a Kafka cluster that the connector's other packages
// share: connections, authentication, ACLs, topic metadata, the producer and error classes.
package client

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
	"github.com/pipectl/pipectl/schema"
)

// Options are what a pipeline's file says about a cluster.
type Options struct {
	Connection
	// Position is that of the brokers option.
	Position     schema.Position
	CreateTopics bool
	Compression  string
}

// A Cluster is the handle that the sources, sinks and lookups of one pipeline share.
type Cluster struct {
	Options
	Embedded bool
	// JoinsGroup and UsesTransactions are set while loading, for the check of the broker's version.
	JoinsGroup, UsesTransactions bool
	Topics                       TopicCache

	// These are set by Open.
	*Dialer
	Log *slog.Logger
	// ID is the brokers' cluster id, which two handles may share.
	ID     string
	Client *kgo.Client
	Admin  *kadm.Client
	Writes *WriteCounter
	// apiVersions has the latest version of each request that the broker implements.
	apiVersions map[kmsg.Key]int16
}

// NewCluster does no I/O.
func NewCluster(options Options) *Cluster {
	c := &Cluster{Options: options, Embedded: options.IsEmbedded()}
	c.Topics.cluster = c
	return c
}

// Open connects, and starts the process's embedded broker if the cluster is that.
func (c *Cluster) Open(ctx context.Context, env *pipelines.Env) (err error) {
	if c.Log = env.Log; c.Embedded {
		shared, err := pipelines.Shared(env.Process, func() (*broker.Broker, error) { return broker.Start("127.0.0.1:0") })
		if err != nil {
			return err
		}
		c.Brokers, c.CreateTopics = []string{shared.Addr()}, true
	}
	if c.Writes, err = pipelines.Shared(env.Process, newWriteCounter); err != nil {
		return err
	}
	if c.Dialer, err = c.NewDialer(env.Log); err != nil {
		return err
	}
	if c.Client, err = c.Connect(ctx); err != nil {
		return fmt.Errorf("%s: %w", c.Position, err)
	}
	c.Admin = kadm.NewClient(c.Client)
	described, err := c.Admin.BrokerMetadata(ctx)
	if err == nil {
		err = c.checkBrokerVersion(ctx)
	}
	if err != nil {
		c.Close()
		c.Client = nil
		return fmt.Errorf("%s: %w", c.Position, err)
	}
	c.ID = described.Cluster
	return nil
}

// EnsureOpen is for commands that work outside a run. Unless the cluster is open, it
// opens it until env.Process is closed.
func (c *Cluster) EnsureOpen(ctx context.Context, env *pipelines.Env) error {
	switch {
	case c.Client != nil:
		return nil
	case c.Embedded:
		return fmt.Errorf("%s: the embedded broker ends with its process, and so does all that is stored in it", c.Position)
	}
	opened, _ := pipelines.Shared(env.Process, func() (*openedClusters, error) { return &openedClusters{}, nil })
	*opened = append(*opened, c)
	return c.Open(ctx, env)
}

type openedClusters []*Cluster

func (o *openedClusters) Close() error {
	for _, c := range *o {
		c.Close()
	}
	return nil
}

// Close does nothing unless Open has succeeded.
func (c *Cluster) Close() {
	if c.Client != nil {
		c.Client.Close()
	}
}

// RunBestEffort sends a request during shutdown, whose failure loses nothing and is only logged.
func (c *Cluster) RunBestEffort(description string, request func(context.Context) error) {
	const timeout = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := request(ctx); err != nil {
		c.Log.Debug("cannot "+description, "cause", err)
	}
}

// IsSameAs also recognizes, once both are open, two handles that lead to one cluster.
func (c *Cluster) IsSameAs(other *Cluster) bool { return c == other || c.ID != "" && c.ID == other.ID }

func (c *Cluster) getCodec() kgo.CompressionCodec {
	return map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[c.Compression]
}
