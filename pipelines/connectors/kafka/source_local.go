package kafka

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/backend"
	"github.com/pipectl/pipectl/pipelines/metrics"
)

// The methods in this file serve a source on the local backend. As a service, a source that
// a Kafka backend reads only checks its topics.

// findNode returns the source's node and task.
func (s *source) findNode() (*pipelines.Node, *pipelines.Task) {
	node := s.pipeline.Sources[slices.IndexFunc(s.pipeline.Sources, func(n *pipelines.Node) bool { return n.Source == pipelines.Source(s) })]
	return node, s.pipeline.FindTask(node)
}

func (s *source) Start(ctx context.Context, env *pipelines.Env) error {
	if err := s.subscription.EnsureTopics(ctx); err != nil || s.ownGroup == nil {
		return err
	}
	if err := s.checkPatternOverlap(nil); err != nil {
		return err
	}
	_, task := s.findNode()
	steps, topics, err := backend.FindChangelogs(ctx, s.cluster.Cluster, s.pipeline.Name, task.StatefulSteps)
	if err != nil {
		return fmt.Errorf("%s: %w", s.subscription.Position, err)
	}
	if len(steps) > 0 {
		return fmt.Errorf("%s: step %s has state in topic %s, but now also has a source outside that cluster, so its state would start empty in the state directory; "+
			"write that source's records to a topic and read them from there, or delete the state with `pipectl reset`", steps[0].Position, steps[0].ID, topics[0])
	}
	return s.ownGroup.Start(ctx, env)
}

func (*source) Stop(context.Context, pipelines.StopReason) error { return nil }

func (s *source) Open(ctx context.Context, _ *pipelines.Env, from pipelines.Checkpoint) (pipelines.Reader, error) {
	node, task := s.findNode()
	return openCheckpointReader(ctx, s.ownGroup, from, node.Watermark != nil, backend.FormatLocalMetadata(task))
}

// Joined reports whether the source is not waiting for an assignment of its own.
func (s *source) Joined() bool { return s.ownGroup == nil || s.ownGroup.Joined() }

// Restoring is false, since local state needs no restore.
func (*source) Restoring() bool { return false }

func (s *source) ReportMetrics(ctx context.Context, report metrics.Report) {
	if s.ownGroup != nil {
		s.ownGroup.ReportLag(ctx, report)
	}
}

// PlanReset resets the source's group, where a run without a checkpoint starts. It also
// deletes the topics that remain from a time when the task ran on the Kafka backend.
func (s *source) PlanReset(ctx context.Context, env *pipelines.Env, options pipelines.ResetOptions) ([]pipelines.Action, error) {
	if options.Resume {
		return nil, nil // the checkpoint is stored with the state, so the two cannot diverge
	}
	err := s.cluster.EnsureOpen(ctx, env)
	var former pipelines.Task
	if _, task := s.findNode(); err == nil && s.cluster.findSources(task)[0] == s {
		former.StatefulSteps, _, err = backend.FindChangelogs(ctx, s.cluster.Cluster, s.pipeline.Name, task.StatefulSteps)
	}
	if err != nil {
		return nil, err
	}
	group := newGroup([]*source{s}, s.config.SessionTimeout, s.config.TransactionTimeout)
	return backend.New(&former, group, backend.Options{}).PlanReset(ctx, env, options)
}
