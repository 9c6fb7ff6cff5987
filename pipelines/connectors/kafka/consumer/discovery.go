package consumer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// watchPattern looks for new and deleted matches of s until ctx ends.
func (m *Member) watchPattern(ctx context.Context, s *Subscription) {
	for ticks := time.Tick(s.DiscoveryInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		// The dialer logs an outage, and the next tick retries.
		if matches, err := s.findMatches(ctx); err == nil {
			m.Post(func() error { return m.updateMatches(ctx, s, matches) })
		}
	}
}

// updateMatches consumes the new ones among matches. Dropping a topic takes a new member.
func (m *Member) updateMatches(ctx context.Context, s *Subscription, matches map[string]client.TopicID) error {
	for topic, id := range s.matched {
		if current, ok := matches[topic]; !ok || current.DiffersFrom(id) {
			return pipelines.Abort(fmt.Errorf("topic %s was deleted, or the user may no longer see it", topic))
		}
	}
	added, err := s.addMatches(ctx, matches, m.group.Subscriptions)
	if len(added) > 0 {
		s.Cluster.Log.Info("reading new topics", "topics", added)
		m.consumer.AddConsumeTopics(added...)
		m.sources[slices.Index(m.group.Subscriptions, s)].partitionCounts = nil
	}
	return err
}

// discoverWrittenTopics is how a --once run finds the matches that its own process creates.
func (m *Member) discoverWrittenTopics(ctx context.Context) error {
	for _, s := range m.group.Subscriptions {
		isNew := func(topic string) bool {
			_, known := s.matched[topic]
			return !known && s.IncludesByPattern(topic)
		}
		if s.Pattern == nil || !slices.ContainsFunc(s.Cluster.Writes.ListTopics(), isNew) {
			continue
		}
		matches, err := s.findMatches(ctx)
		if err != nil {
			return err
		}
		if err := m.updateMatches(ctx, s, matches); err != nil {
			return err
		}
	}
	return nil
}
