//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

const (
	nodeCount    = 3
	portsPerNode = 3 // as .ci/kafka lays them out; the last is for the proxy
	partitions   = 6
)

// A cluster is Apache Kafka, run by .ci/kafka. The harness's own clients reach it past the proxies.
type cluster struct {
	script    string
	logDir    string
	firstPort int
	// topics counts those that createTopics made.
	topics int

	// These are set by start.
	seeds  []string
	client *kgo.Client
	admin  *kadm.Client
}

func newCluster(repo, logDir string) *cluster {
	return &cluster{
		script: filepath.Join(repo, ".ci", "kafka"),
		logDir: logDir,
		// Ports of this process's own, so that stopping never ends a node that someone is using.
		firstPort: 10000 + os.Getpid()%1000*nodeCount*portsPerNode,
	}
}

func (c *cluster) proxiedAddresses() (addresses []string) {
	for node := 1; node <= nodeCount; node++ {
		addresses = append(addresses, "127.0.0.1:"+strconv.Itoa(c.firstPort+node*portsPerNode-1))
	}
	return addresses
}

func (c *cluster) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.script, args...)
	cmd.Env = append(cmd.Environ(), "KAFKA_PORT="+strconv.Itoa(c.firstPort), "KAFKA_NODES="+strconv.Itoa(nodeCount))
	return cmd
}

func (c *cluster) start(ctx context.Context, proxyPorts string) error {
	cmd := c.command(ctx, "start")
	cmd.Env = append(cmd.Env, "KAFKA_PROXY_PORTS="+proxyPorts)
	addresses, err := harness.Capture(cmd)
	if err != nil {
		return err
	}
	c.seeds = strings.Split(addresses, ",")
	if c.client, err = c.newClient(); err != nil {
		return err
	}
	c.admin = kadm.NewClient(c.client)
	return nil
}

// stop first saves the nodes' logs. It also runs after an interrupt.
func (c *cluster) stop() error {
	if c.client != nil {
		c.client.Close()
	}
	paths, listErr := harness.Capture(c.command(context.Background(), "logs"))
	for i, path := range strings.Split(paths, "\n") {
		if log, err := os.ReadFile(path); err == nil { // a node that never started has none
			listErr = errors.Join(listErr, os.WriteFile(filepath.Join(c.logDir, fmt.Sprintf("kafka-%d.log", i+1)), log, 0o666))
		}
	}
	_, err := harness.Capture(c.command(context.Background(), "stop"))
	return errors.Join(listErr, err)
}

func (c *cluster) crash(ctx context.Context, node int) error {
	_, err := harness.Capture(c.command(ctx, "crash", strconv.Itoa(node)))
	return cmp.Or(context.Cause(ctx), err)
}

// restart is never canceled, which could leave a node running that stop does not know of.
func (c *cluster) restart(ctx context.Context, node int) error {
	_, err := harness.Capture(c.command(context.WithoutCancel(ctx), "revive", strconv.Itoa(node)))
	return err
}

// newClient returns one that finds new leaders quickly, so that the harness waits for pipectl and not for itself.
func (c *cluster) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts,
		kgo.SeedBrokers(c.seeds...),
		kgo.MetadataMinAge(100*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.DisableClientMetrics(),
	)...)
}

func (c *cluster) createTopics(ctx context.Context, topics ...string) error {
	created, err := c.admin.CreateTopics(ctx, partitions, nodeCount, nil, topics...)
	if err := cmp.Or(err, created.Error()); err != nil {
		return fmt.Errorf("creating %v: %w", topics, err)
	}
	c.topics += len(topics)
	return nil
}

// checkInSync returns nil if every node knows the topics and is in sync for every partition, so that one may be lost.
func (c *cluster) checkInSync(ctx context.Context) error {
	if _, err := c.admin.BrokerMetadata(ctx); err != nil {
		return err
	}
	for node := 1; node <= nodeCount; node++ {
		if err := c.checkInSyncOn(ctx, c.client.Broker(node)); err != nil {
			return fmt.Errorf("asking node %d: %w", node, err)
		}
	}
	return nil
}

func (c *cluster) checkInSyncOn(ctx context.Context, node *kgo.Broker) error {
	metadata, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, node)
	if err != nil {
		return err
	}
	if len(metadata.Topics) < c.topics {
		return fmt.Errorf("it knows %d topics of %d", len(metadata.Topics), c.topics)
	}
	for _, topic := range metadata.Topics {
		for _, p := range topic.Partitions {
			if len(p.ISR) < nodeCount {
				return fmt.Errorf("topic %s, partition %d: only nodes %v are in sync", *topic.Topic, p.Partition, p.ISR)
			}
		}
	}
	return nil
}

// checkMemberCount returns nil if each of the groups has n.
func (c *cluster) checkMemberCount(ctx context.Context, n int, groups ...string) error {
	described, err := c.admin.DescribeGroups(ctx, groups...)
	if err := cmp.Or(err, described.Error()); err != nil {
		return fmt.Errorf("describing the groups: %w", err)
	}
	for _, name := range groups {
		if g := described[name]; len(g.Members) != n {
			return fmt.Errorf("group %s (%s) has %d members, not %d", name, g.State, len(g.Members), n)
		}
	}
	return nil
}
