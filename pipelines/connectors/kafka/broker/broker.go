// Package broker is a Kafka-protocol broker in memory, for trying pipelines out.
package broker

import (
	"crypto/rand"
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// partitions is the number that a topic gets unless it asks for another.
const partitions = 4

// A Broker serves until it is closed, and then forgets everything.
type Broker struct {
	cluster *kfake.Cluster
}

// Start listens on address, whose port may be 0.
func Start(address string) (*Broker, error) {
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ClusterID(rand.Text()),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(partitions),
		// kfake's compaction loses committed values during an open transaction.
		kfake.BrokerConfigs(map[string]string{"log.cleaner.backoff.ms": "3153600000000"}),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) {
			listener, err := net.Listen(network, address)
			return guardedListener{listener}, err
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot start the embedded broker: %w", err)
	}
	return &Broker{cluster: cluster}, nil
}

// Addr returns the host and port that clients connect to.
func (b *Broker) Addr() string { return b.cluster.ListenAddrs()[0] }

// Close ends all connections.
func (b *Broker) Close() error {
	b.cluster.Close()
	return nil
}
