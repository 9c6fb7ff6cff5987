// Package consumer reads the topics of a task's Kafka sources, and its shuffle topics, as
// one member of a consumer group.
//
// Offsets are committed explicitly, so that an epoch can end anywhere in a fetch, and a
// rebalance waits for a commit instead of aborting it.
package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/schema"
)

// A Group is one task's share in a consumer group. It outlasts each [Member].
type Group struct {
	Cluster  *client.Cluster
	Pipeline *pipelines.Pipeline
	Name     string
	// Subscriptions has one item for each source, and Shuffles one for each stateful step.
	// Both are in the task's order.
	Subscriptions                    []*Subscription
	Shuffles                         []Shuffle
	SessionTimeout, RebalanceTimeout time.Duration

	// MemberName is both the group.instance.id and the transactional.id. Start sets it.
	MemberName string
	// stopOffsets is nil without --once. An aborted epoch does not move it.
	stopOffsets *stopOffsets
	status
}

// A Shuffle is an internal topic whose records are shuffle batches.
type Shuffle struct {
	Topic string
	// Position is that of its step.
	Position schema.Position
}

// Start names the member, matches the patterns, and fixes the stop offsets of a --once run.
func (g *Group) Start(ctx context.Context, env *pipelines.Env) (err error) {
	g.MemberName = g.Pipeline.Name + "-" + g.Subscriptions[0].SourceID
	if !g.Cluster.Embedded { // an embedded broker has only this process
		instance, err := env.Instance()
		if err != nil {
			return err
		}
		g.MemberName += "-" + instance
	}
	if err := g.discoverTopics(ctx); err != nil {
		return err
	}
	for _, s := range g.Subscriptions {
		if len(s.listTopics()) == 0 {
			env.Log.Warn("no topic that the user may see matches the pattern yet", "at", s.Position.String())
		}
	}
	if env.Once {
		g.stopOffsets, err = newStopOffsets(ctx, g.Cluster, g.listSourceTopics())
	}
	return err
}

// RefreshTopics precedes each new member. It matches the patterns again, and fails if
// another topic that was in use has been deleted.
func (g *Group) RefreshTopics(ctx context.Context) error {
	if err := g.discoverTopics(ctx); err != nil {
		return err
	}
	return g.Cluster.Topics.Recheck(ctx)
}

func (g *Group) discoverTopics(ctx context.Context) error {
	for _, s := range g.Subscriptions {
		for topic := range s.matched {
			g.Cluster.Topics.Evict(topic) // it may have been recreated
		}
		matches, err := s.findMatches(ctx)
		if err != nil {
			return err
		}
		s.matched = map[string]client.TopicID{}
		if _, err := s.addMatches(ctx, matches, g.Subscriptions); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) listSourceTopics() (topics []string) {
	for _, s := range g.Subscriptions {
		topics = append(topics, s.listTopics()...)
	}
	return topics
}

// ListTopics returns all that the task consumes, in topological order.
func (g *Group) ListTopics() []string {
	topics := g.listSourceTopics()
	for _, shuffle := range g.Shuffles {
		topics = append(topics, shuffle.Topic)
	}
	return topics
}

// FindStep returns the index of the step whose shuffle is topic, or -1.
func (g *Group) FindStep(topic string) int {
	return slices.IndexFunc(g.Shuffles, func(s Shuffle) bool { return s.Topic == topic })
}

// findSource returns the index of the source that reads topic, or -1.
func (g *Group) findSource(topic string) int {
	return slices.IndexFunc(g.Subscriptions, func(s *Subscription) bool { return s.Includes(topic) })
}

// FetchOffsets returns the group's committed offsets in all topics, also those of other tasks.
func (g *Group) FetchOffsets(ctx context.Context) (kadm.OffsetResponses, error) {
	return g.Cluster.FetchOffsets(ctx, g.Name)
}

// FindOtherHosts returns the hosts of the other members that subscribe to a topic of the sources.
func (g *Group) FindOtherHosts(ctx context.Context) ([]string, error) {
	return g.listHosts(ctx, func(member kadm.DescribedGroupMember) bool {
		joined, ok := member.Join.AsConsumer()
		isSelf := member.InstanceID != nil && *member.InstanceID == g.MemberName
		return ok && !isSelf && slices.ContainsFunc(joined.Topics, func(topic string) bool { return g.findSource(topic) >= 0 })
	})
}

// listHosts returns the hosts of the members that match.
func (g *Group) listHosts(ctx context.Context, matches func(kadm.DescribedGroupMember) bool) (hosts []string, _ error) {
	described, err := g.Cluster.Admin.DescribeGroups(ctx, g.Name)
	group := described[g.Name]
	if err = cmp.Or(err, client.WithBrokerMessage(group.Err, group.ErrMessage)); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("cannot describe group %s: %w", g.Name, err)
	}
	for _, member := range group.Members {
		if matches(member) {
			hosts = append(hosts, strings.TrimPrefix(member.ClientHost, "/"))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}
