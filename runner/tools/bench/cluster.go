package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const brokerTimeout = 30 * time.Second

// offsets contains one offset for each partition of a topic.
type offsets [partitions]int64

func (o offsets) reach(targets offsets) bool {
	for p, target := range targets {
		if o[p] < target {
			return false
		}
	}
	return true
}

// A cluster is the benchmark's view of Kafka.
type cluster struct {
	seeds []string
	admin *kadm.Client
}

func connect(ctx context.Context, brokers string) (*cluster, error) {
	c := &cluster{seeds: strings.Split(brokers, ",")}
	client, err := c.newClient()
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("reaching Kafka at %s: %w", brokers, err)
	}
	c.admin = kadm.NewClient(client)
	return c, nil
}

func (c *cluster) close() { c.admin.Close() }

func (c *cluster) newClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(opts,
		kgo.SeedBrokers(c.seeds...),
		kgo.MetadataMinAge(10*time.Millisecond), // topics come and go quickly
	)...)
}

func (c *cluster) createTopics(ctx context.Context, topics ...string) error {
	// The records' event times are old enough for retention to delete them.
	configs := map[string]*string{"retention.ms": kadm.StringPtr("-1")}
	created, err := c.admin.CreateTopics(ctx, partitions, -1, configs, topics...)
	if err := cmp.Or(err, created.Error()); err != nil {
		return fmt.Errorf("creating topics: %w", err)
	}
	// A busy broker may take longer to lead them than a producer tries.
	for deadline := time.Now().Add(brokerTimeout); ; time.Sleep(progressInterval) {
		ends, err := c.admin.ListEndOffsets(ctx, topics...)
		if err = cmp.Or(err, ends.Error()); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

// deleteJob deletes a job's topics, those that the subject made too. It also runs after an interrupt.
func (c *cluster) deleteJob(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), brokerTimeout)
	defer cancel()

	// A killed subject stays a member for a while. Kafka then drops the group by itself.
	if _, err := c.admin.DeleteGroup(ctx, name); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		slog.Warn("leaving a consumer group behind", "group", name, "error", err)
	}

	all, err := c.admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("listing topics to delete: %w", err)
	}
	topics := slices.DeleteFunc(all.Names(), func(topic string) bool { return !strings.HasPrefix(topic, name+"-") })
	deleted, err := c.admin.DeleteTopics(ctx, topics...)
	if err := cmp.Or(err, deleted.Error()); err != nil {
		return fmt.Errorf("deleting topics: %w", err)
	}
	return nil
}

// committed returns a group's committed offsets by topic.
func (c *cluster) committed(ctx context.Context, group string) (map[string]offsets, error) {
	fetched, err := c.admin.FetchOffsets(ctx, group)
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil
	}
	if err := cmp.Or(err, fetched.Error()); err != nil {
		return nil, fmt.Errorf("fetching committed offsets: %w", err)
	}
	byTopic := make(map[string]offsets)
	for topic, commits := range fetched {
		var at offsets
		for p := range at {
			at[p] = commits[int32(p)].At
		}
		byTopic[topic] = at
	}
	return byTopic, nil
}

func (c *cluster) highWatermarks(ctx context.Context, topic string) (offsets, error) {
	return listOffsets(ctx, topic, c.admin.ListEndOffsets)
}

// getStableOffsets returns a topic's high watermarks, and whether no transaction is open below them.
func (c *cluster) getStableOffsets(ctx context.Context, topic string) (ends offsets, settled bool, err error) {
	stable, err := listOffsets(ctx, topic, c.admin.ListCommittedOffsets)
	if err != nil {
		return ends, false, err
	}
	ends, err = c.highWatermarks(ctx, topic)
	return ends, stable == ends, err
}

func listOffsets(ctx context.Context, topic string, list func(context.Context, ...string) (kadm.ListedOffsets, error)) (offsets, error) {
	var at offsets
	listed, err := list(ctx, topic)
	if err := cmp.Or(err, listed.Error()); err != nil {
		return at, fmt.Errorf("listing the offsets of %s: %w", topic, err)
	}
	if n := len(listed[topic]); n != partitions {
		return at, fmt.Errorf("%s has %d partitions, and every subject must use %d", topic, n, partitions)
	}
	for p := range at {
		at[p] = listed[topic][int32(p)].Offset
	}
	return at, nil
}
