package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
)

// A TopicCache describes each topic of a cluster once. It is safe for concurrent use.
type TopicCache struct {
	cluster *Cluster
	// topics holds a *TopicInfo for each name that was looked up.
	topics sync.Map
	// rejections holds a batchRejection for each topic whose configs must be read again.
	rejections sync.Map
	refresher  topicRefresher
	// patterns match the topics that may be deleted during a run. They are added while loading.
	patterns []func(topic string) bool
}

// AllowDeletion exempts the topics that match from [TopicCache.Recheck].
func (c *TopicCache) AllowDeletion(matches func(topic string) bool) {
	c.patterns = append(c.patterns, matches)
}

// Evict makes the next Get describe the topic again.
func (c *TopicCache) Evict(name string) { c.topics.Delete(name) }

// readConfigs leaves info.Configs nil if the broker does not disclose them:
// writing requires no permission to read the configs.
func (c *TopicCache) readConfigs(ctx context.Context, name string, info *TopicInfo) error {
	if !c.cluster.SupportsRequest(kmsg.DescribeConfigs) {
		return nil
	}
	described, err := c.cluster.Admin.DescribeTopicConfigs(ctx, name)
	var topic kadm.ResourceConfig
	if err == nil {
		topic, err = described.On(name, nil)
	}
	switch err = cmp.Or(err, WithBrokerMessage(topic.Err, topic.ErrMessage)); {
	case errors.Is(err, kerr.TopicAuthorizationFailed), IsRejectedRequest(err):
		return nil
	case err != nil:
		return err
	}
	info.Configs = map[string]string{}
	for _, config := range topic.Configs {
		info.Configs[config.Key] = config.MaybeValue()
	}
	return nil
}

// Get describes a topic on the first call. It creates a missing one unless spec is nil.
func (c *TopicCache) Get(ctx context.Context, name string, spec *TopicSpec) (*TopicInfo, error) {
	if known, ok := c.topics.Load(name); ok {
		return known.(*TopicInfo), nil
	}
	info, err := ensureTopic(ctx, c.cluster.Client, name, spec)
	if errors.Is(err, ErrNoTopic) {
		return nil, fmt.Errorf("%w; create it, or set create_topics: true under kafka", err)
	}
	if err != nil {
		return nil, err
	}
	if err := RetryWithBackoff(ctx, MetadataTimeout, func() error { return c.readConfigs(ctx, name, info) }); err != nil {
		return nil, fmt.Errorf("topic %s: %w", name, err)
	}
	cached, _ := c.topics.LoadOrStore(name, info)
	return cached.(*TopicInfo), nil
}

// GetAuthorized is Get, and fails unless the user may do all of operations.
func (c *TopicCache) GetAuthorized(ctx context.Context, name string, spec *TopicSpec, operations ...kmsg.ACLOperation) (*TopicInfo, error) {
	info, err := c.Get(ctx, name, spec)
	return info, checkACLs(name, info, err, operations)
}

// Recheck fails if a topic that was in use has been deleted since, as the
// clients would wait for it indefinitely.
func (c *TopicCache) Recheck(ctx context.Context) error {
	for name, known := range c.topics.Range {
		if slices.ContainsFunc(c.patterns, func(matches func(string) bool) bool { return matches(name.(string)) }) {
			continue
		}
		// A broker that has just started may not know the topic yet.
		current, err := WaitForTopic(ctx, c.cluster.Client, name.(string), connectRetryTimeout)
		if err := c.checkNotDeleted(name.(string), known.(*TopicInfo), current, err); err != nil {
			return err
		}
	}
	return c.recheckRejected(ctx)
}

// checkNotDeleted takes the result of describing a topic that was cached as known.
func (c *TopicCache) checkNotDeleted(name string, known, current *TopicInfo, err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) || err == nil && current.ID.DiffersFrom(known.ID) {
		return pipelines.Fatal(fmt.Errorf("%s: topic %s was deleted while the pipeline was using it", c.cluster.Position, name))
	}
	return err
}
