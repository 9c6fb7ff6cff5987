package consumer

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// PrepareReset connects outside a run and matches the patterns. It creates nothing, and
// fails while the group has members.
func (g *Group) PrepareReset(ctx context.Context, env *pipelines.Env) (err error) {
	if err := g.Cluster.EnsureOpen(ctx, env); err != nil {
		return err
	}
	if err := g.CheckStopped(ctx); err != nil {
		return err
	}
	for _, s := range g.Subscriptions {
		if s.matched, err = s.findMatches(ctx); err != nil {
			return err
		}
	}
	return nil
}

// CheckStopped fails while the group has members.
func (g *Group) CheckStopped(ctx context.Context) error {
	hosts, err := g.listHosts(ctx, func(kadm.DescribedGroupMember) bool { return true })
	if len(hosts) > 0 {
		return fmt.Errorf("group %s has members, at %s; stop them first, and give one that was killed %s to time out", g.Name, strings.Join(hosts, ", "), g.SessionTimeout)
	}
	return err
}

// PlanOffsetReset returns the actions that delete the task's offsets. Unless to is zero,
// they move those in the sources' topics to that time instead.
func (g *Group) PlanOffsetReset(ctx context.Context, to time.Time) (plan []pipelines.Action, _ error) {
	committed, err := g.FetchOffsets(ctx)
	if err != nil {
		return nil, err
	}
	for _, topic := range g.ListTopics() {
		switch {
		case !to.IsZero() && g.FindStep(topic) < 0:
			if _, err := g.Cluster.Topics.Get(ctx, topic, nil); err != nil {
				return nil, err
			}
			listed, err := client.ListOffsets(ctx, func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error) {
				return g.Cluster.Admin.ListOffsetsAfterMilli(ctx, to.UnixMilli(), topics...)
			}, []string{topic})
			if err != nil {
				return nil, err
			}
			plan = append(plan, g.PlanMove(topic, listed.Offsets()[topic]))
		case len(committed[topic]) > 0:
			partitions := kadm.Offsets{topic: committed.Offsets()[topic]}.TopicsSet()
			plan = append(plan, pipelines.Action{
				Description: fmt.Sprintf("delete the offsets of group %s in topic %s", g.Name, topic),
				Do: func(ctx context.Context) error {
					deleted, err := g.Cluster.Admin.DeleteOffsets(ctx, g.Name, partitions)
					return cmp.Or(err, deleted.Error())
				},
			})
		}
	}
	return plan, nil
}

// PlanMove returns the action that sets the group's offsets in topic.
func (g *Group) PlanMove(topic string, partitions map[int32]kadm.Offset) pipelines.Action {
	offsets := kadm.Offsets{topic: partitions}
	var pairs []string
	for _, o := range offsets.Sorted() {
		pairs = append(pairs, fmt.Sprintf("%d:%d", o.Partition, o.At))
	}
	return pipelines.Action{
		Description: fmt.Sprintf("move group %s in topic %s to (partition:offset) %s", g.Name, topic, strings.Join(pairs, " ")),
		Do: func(ctx context.Context) error {
			return client.RetryWithBackoff(ctx, client.MetadataTimeout, func() error { return g.Cluster.Admin.CommitAllOffsets(ctx, g.Name, offsets) })
		},
	}
}
