package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// PlanReset implements [pipelines.Backend].
func (b *Backend) PlanReset(ctx context.Context, env *pipelines.Env, options pipelines.ResetOptions) (plan []pipelines.Action, err error) {
	switch err = b.group.PrepareReset(ctx, env); {
	case err != nil:
	case options.Resume:
		plan, err = b.planResume(ctx)
	default:
		plan, err = b.planDeletion(ctx, options.To)
	}
	if err != nil {
		return nil, client.ExplainACL(err)
	}
	plan = slices.Insert(plan, 0, pipelines.Action{Do: b.group.CheckStopped})
	for i, action := range plan {
		plan[i].Do = func(ctx context.Context) error { return client.ExplainACL(action.Do(ctx)) }
	}
	return plan, nil
}

// planDeletion deletes offsets first and positions last, so that the pipeline refuses
// to start after an interrupted reset.
func (b *Backend) planDeletion(ctx context.Context, to time.Time) ([]pipelines.Action, error) {
	plan, err := b.group.PlanOffsetReset(ctx, to)
	if err != nil || len(b.steps) == 0 {
		return plan, err
	}
	positionsTopics, err := b.steps.findPositionsTopics(ctx, b.cluster)
	if err != nil {
		return nil, err
	}
	var topics []string
	for _, s := range b.steps {
		topics = append(topics, s.shuffleTopic, s.changelogTopic)
	}
	for _, topic := range append(topics, positionsTopics...) {
		if _, err := b.cluster.Topics.GetAuthorized(ctx, topic, nil, kmsg.ACLOperationDelete); errors.Is(err, client.ErrNoTopic) {
			continue
		} else if err != nil {
			return nil, err
		}
		plan = append(plan, pipelines.Action{Description: "delete topic " + topic, Do: func(ctx context.Context) error { return b.cluster.DeleteTopic(ctx, topic) }})
	}
	return plan, nil
}

// planResume moves the group to the offsets that the state has reached.
func (b *Backend) planResume(ctx context.Context) (plan []pipelines.Action, err error) {
	switch {
	case len(b.group.Pipeline.StatefulSteps()) == 0:
		return nil, fmt.Errorf("pipeline %s has no state, so nothing records where it was", b.group.Pipeline.Name)
	case len(b.steps) == 0:
		return nil, nil // the state is another task's
	}
	for _, s := range b.steps {
		if s.changelogInfo, err = b.cluster.Topics.Get(ctx, s.changelogTopic, nil); err != nil {
			return nil, fmt.Errorf("step %s has no state: topic %s: %w", s.ID, s.changelogTopic, client.ErrNoTopic)
		}
	}
	if b.positionsTopics, err = b.steps.findPositionsTopics(ctx, b.cluster); err != nil {
		return nil, err
	}
	recorded, err := b.readPositions(ctx)
	for _, topic := range b.group.ListTopics() {
		if len(recorded[topic]) > 0 {
			plan = append(plan, b.group.PlanMove(topic, recorded[topic]))
		}
	}
	return plan, err
}
