package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Subscription is the topics of one source, and how they are read.
type Subscription struct {
	Cluster  *client.Cluster
	SourceID string
	// Position is that of the option topics or pattern.
	Position schema.Position
	// Topics are those that are listed by name, sorted.
	Topics                                  []string
	Pattern, Exclude                        *Pattern
	DiscoveryInterval                       time.Duration
	KeyFormat, ValueFormat                  *record.Format
	StartAtLatest, SkipTombstones, SkipGaps bool

	// matched holds the pattern's topics that are consumed. The open [Member] owns it.
	matched map[string]client.TopicID
	// warned holds the topics that warnOfInternalNames has logged.
	warned sync.Map
}

// internalName goes by the name alone, which holds for any pipeline's topics,
// and also while they are being created or deleted one by one.
var internalName = regexp.MustCompile(`^(.+-.+)-(shuffle|changelog|positions)$`)

// Includes reports whether the source would read topic, if it existed.
func (s *Subscription) Includes(topic string) bool {
	return slices.Contains(s.Topics, topic) || s.IncludesByPattern(topic)
}

// IncludesByPattern reports whether the source would read topic only because of its pattern.
func (s *Subscription) IncludesByPattern(topic string) bool {
	return s.matchesPattern(topic) && !internalName.MatchString(topic)
}

func (s *Subscription) matchesPattern(topic string) bool {
	return s.Pattern.matches(topic) && !s.Exclude.matches(topic) && !strings.HasPrefix(topic, "_") && !slices.Contains(s.Topics, topic)
}

// EnsureTopics checks the listed topics, and creates them if create_topics is set.
func (s *Subscription) EnsureTopics(ctx context.Context) error {
	for _, topic := range s.Topics {
		if _, err := s.Cluster.Topics.GetAuthorized(ctx, topic, client.NewDefaultSpec(s.Cluster.CreateTopics), kmsg.ACLOperationRead); err != nil {
			return fmt.Errorf("%s: %w", s.Position, err)
		}
	}
	return nil
}

// listTopics returns those that are consumed now.
func (s *Subscription) listTopics() []string { return s.listTopicsWith(s.matched) }

func (s *Subscription) listTopicsWith(matches map[string]client.TopicID) []string {
	return slices.Concat(s.Topics, slices.Sorted(maps.Keys(matches)))
}

// findMatches returns the topics that the pattern includes, which takes a
// request for all the cluster's topics. Any goroutine may call it.
func (s *Subscription) findMatches(ctx context.Context) (map[string]client.TopicID, error) {
	if s.Pattern == nil {
		return nil, nil
	}
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, s.Cluster.Client)
	if err != nil {
		return nil, fmt.Errorf("cannot list the topics: %w", err)
	}
	topics := map[string]client.TopicID{}
	for _, topic := range response.Topics {
		if topic.Topic != nil {
			topics[*topic.Topic] = topic.TopicID
		}
	}
	s.warnOfInternalNames(topics)
	maps.DeleteFunc(topics, func(topic string, _ client.TopicID) bool { return !s.IncludesByPattern(topic) })
	return topics, nil
}

// warnOfInternalNames logs once each match that has an internal name, but no shuffle and changelog with its prefix.
func (s *Subscription) warnOfInternalNames(topics map[string]client.TopicID) {
	for topic := range topics {
		if !s.matchesPattern(topic) || s.IncludesByPattern(topic) {
			continue
		}
		prefix := internalName.FindStringSubmatch(topic)[1]
		_, hasShuffle := topics[prefix+"-shuffle"]
		if _, hasChangelog := topics[prefix+"-changelog"]; hasShuffle && hasChangelog {
			continue
		}
		if _, warned := s.warned.LoadOrStore(topic, true); !warned {
			s.Cluster.Log.Warn("the pattern leaves out a topic that is named like an internal one; to read it, list it under topics", "topic", topic)
		}
	}
}

// addMatches adds the new ones among matches to the consumed topics, and returns them.
// None may belong to another of siblings, which share the group member.
func (s *Subscription) addMatches(ctx context.Context, matches map[string]client.TopicID, siblings []*Subscription) (added []string, err error) {
	for _, topic := range slices.Sorted(maps.Keys(matches)) {
		if _, known := s.matched[topic]; known {
			continue
		}
		for _, other := range siblings {
			if other != s && other.Includes(topic) {
				return nil, pipelines.Fatal(fmt.Errorf("%s: topic %s also matches the pattern at %s; set exclude beside one of the two", s.Position, topic, other.Position))
			}
		}
		if _, err := s.Cluster.Topics.GetAuthorized(ctx, topic, nil, kmsg.ACLOperationRead); errors.Is(err, client.ErrNoTopic) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Position, err)
		}
		s.matched[topic], added = matches[topic], append(added, topic)
	}
	return added, nil
}

// listLatestOffsets fixes where start: latest begins. It applies only to topics that were
// never read: a partition that is added later is read from its start. So is a topic that
// comes to match the pattern once the source has read any.
func (s *Subscription) listLatestOffsets(ctx context.Context, wasRead func(topic string) bool) (kadm.ListedOffsets, error) {
	topics := s.listTopics()
	if slices.ContainsFunc(topics, wasRead) {
		topics = s.listTopicsWith(nil)
	}
	if topics = slices.DeleteFunc(topics, wasRead); !s.StartAtLatest || len(topics) == 0 {
		return nil, nil
	}
	return client.ListOffsets(ctx, s.Cluster.Admin.ListCommittedOffsets, topics)
}
