// Package backend is the Kafka state backend, for a task whose sources are all on one cluster.
//
// Each stateful step has a shuffle topic and a changelog topic. A session uses two clients:
// one group member reads the sources and the shuffles, and one producer writes the sinks'
// records, the shuffle batches and the changelogs. An epoch is one transaction of that
// producer, which includes the member's offsets.
package backend

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/changelog"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/metrics"
)

// Options are what a backend takes from the task's sources and sinks.
type Options struct {
	// TransactionTimeout is how long an epoch may overrun the commit interval.
	TransactionTimeout time.Duration
	// SinkLingers has the linger of each sink on the cluster.
	SinkLingers []time.Duration
}

// A Backend keeps a task's offsets and state in the cluster of its sources.
type Backend struct {
	options Options
	task    *pipelines.Task
	group   *consumer.Group
	cluster *client.Cluster
	steps   stepList
	// positionsTopics are those that exist. The first is written, and Start creates it if there is none.
	positionsTopics []string

	// minTimeout is set when an epoch of one record does not fit in transaction_timeout.
	minTimeout time.Duration
	restores   restoreStatus
	// purgeUnsupported is set once the broker has rejected DeleteRecords.
	purgeUnsupported atomic.Bool
}

// New adds the shuffles of task to group, which has a subscription for each of its sources.
func New(task *pipelines.Task, group *consumer.Group, options Options) *Backend {
	b := &Backend{options: options, task: task, group: group, cluster: group.Cluster}
	for _, node := range task.StatefulSteps {
		s := newStep(group.Pipeline.Name, node)
		b.steps = append(b.steps, s)
		group.Shuffles = append(group.Shuffles, consumer.Shuffle{Topic: s.shuffleTopic, Position: s.Position})
	}
	return b
}

// GetCluster returns the cluster whose sinks can write in the task's transaction.
func (b *Backend) GetCluster() *client.Cluster { return b.cluster }

// Properties implements [pipelines.Backend].
func (*Backend) Properties() pipelines.BackendProperties {
	return pipelines.BackendProperties{Name: "kafka", Distributed: true}
}

// Start creates the internal topics, or checks those that exist.
func (b *Backend) Start(ctx context.Context, env *pipelines.Env) (err error) {
	if err := b.group.Start(ctx, env); err != nil || len(b.steps) == 0 {
		return err
	}
	// This precedes the creation of changelogs, beside which the local backend would not start again.
	committed, err := b.group.FetchOffsets(ctx)
	if err != nil {
		return client.ExplainACL(err)
	}
	if err := b.steps.checkNotLocal(committed, b.group.ListTopics()); err != nil {
		return err
	}
	for _, s := range b.steps {
		if err := s.prepareTopics(ctx, b.cluster); err != nil {
			return s.wrapError(err)
		}
	}
	if b.positionsTopics, err = b.steps.preparePositionsTopics(ctx, b.cluster); err != nil {
		return b.steps[0].wrapError(err)
	}
	return nil
}

// Stop implements [pipelines.Service].
func (*Backend) Stop(context.Context, pipelines.StopReason) error { return nil }

// Joined reports whether the group has given this instance its assignment.
func (b *Backend) Joined() bool { return b.group.Joined() }

// Restoring reports whether any partition is waiting for its state.
func (b *Backend) Restoring() bool { return len(b.restores.list()) > 0 }

// ReportMetrics implements [metrics.Reporter].
func (b *Backend) ReportMetrics(ctx context.Context, report metrics.Report) {
	for _, progress := range b.restores.list() {
		report(metrics.RestoreOffsets, float64(progress.total), progress.stepID)
		report(metrics.RestoreLeft, float64(progress.remaining), progress.stepID)
	}
	b.group.ReportLag(ctx, report)
}

// ScanState reads the step's changelog.
func (b *Backend) ScanState(ctx context.Context, env *pipelines.Env, step int, key []byte, visit func(storedKey, state []byte) error) error {
	if err := b.cluster.EnsureOpen(ctx, env); err != nil {
		return err
	}
	s := b.steps[step]
	info, err := b.cluster.Topics.GetAuthorized(ctx, s.changelogTopic, nil, kmsg.ACLOperationRead)
	if errors.Is(err, client.ErrNoTopic) {
		return fmt.Errorf("step %s has no state yet: topic %s does not exist", s.ID, s.changelogTopic)
	}
	if err != nil {
		return err
	}
	var partitions []int32
	if key != nil {
		partitions = append(partitions, pipelines.PartitionOf(key, int(info.Partitions)))
	}
	return client.ExplainACL(changelog.ScanCommitted(ctx, b.cluster, s.changelogTopic, visit, partitions...))
}

func (b *Backend) getTransactionTimeout() time.Duration {
	const maxTimeout = 15 * time.Minute // the default of transaction.max.timeout.ms
	if b.cluster.Embedded {
		return maxTimeout // no instance can crash and leave it open, and the broker would not accept a longer one later
	}
	return min(max(b.options.TransactionTimeout+b.group.Pipeline.CommitInterval, b.minTimeout), maxTimeout)
}
