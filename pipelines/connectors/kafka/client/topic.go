package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrNoTopic is wrapped by the error for a topic that does not exist.
var ErrNoTopic = errors.New("does not exist")

const (
	// defaultMaxBatchSize is Kafka's default for max.message.bytes.
	defaultMaxBatchSize = 1048588
	// MetadataTimeout is how long a new topic may take to get its leaders.
	MetadataTimeout = 30 * time.Second
	// TopicNameRule is the message for an invalid name.
	TopicNameRule = `a topic's name has 1 to 249 letters, digits, "_", "-" and "."`
)

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

// IsValidTopic reports whether name follows [TopicNameRule].
func IsValidTopic(name string) bool {
	return topicName.MatchString(name) && name != "." && name != ".."
}

// EnsureTopic checks that topic exists and that the user may do operation, and creates it if it may.
func EnsureTopic(ctx context.Context, client *kgo.Client, topic string, create bool, operation kmsg.ACLOperation) error {
	if !IsValidTopic(topic) {
		return errors.New(TopicNameRule)
	}
	info, err := ensureTopic(ctx, client, topic, NewDefaultSpec(create))
	return checkACLs(topic, info, err, []kmsg.ACLOperation{operation})
}

// ensureTopic creates nothing if spec is nil.
func ensureTopic(ctx context.Context, client *kgo.Client, topic string, spec *TopicSpec) (*TopicInfo, error) {
	info, err := DescribeTopic(ctx, client, topic)
	if spec == nil && err != nil {
		// A topic that was just created may not have reached this broker yet.
		if info, err = WaitForTopic(ctx, client, topic, time.Second); errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil, fmt.Errorf("topic %s %w", topic, ErrNoTopic)
		}
	}
	if err == nil {
		return info, nil
	}
	var createErr error
	err = RetryWithBackoff(ctx, MetadataTimeout, func() error {
		// Under ZooKeeper, creation has no effect until the deletion of an earlier topic is complete.
		if spec != nil && errors.Is(err, kerr.UnknownTopicOrPartition) {
			if createErr = createTopic(ctx, client, topic, spec); createErr != nil {
				return nil //nolint:nilerr // This ends the retries, and createErr is returned below.
			}
		}
		info, err = DescribeTopic(ctx, client, topic)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("topic %s: %w", topic, err)
	}
	return info, createErr
}

// A TopicInfo is a snapshot of a topic's metadata and configs. It is immutable once cached.
type TopicInfo struct {
	ID         TopicID
	Partitions int32
	// operations has a bit for each kmsg.ACLOperation that the user may do.
	operations int32
	// Configs is nil if the client may not read them.
	Configs map[string]string
	// revision counts the changes that refresh has found.
	revision int
}

// GetIntConfig returns fallback if config is unknown or not an integer.
func (t *TopicInfo) GetIntConfig(config string, fallback int64) int64 {
	if n, err := strconv.ParseInt(t.Configs[config], 10, 64); err == nil {
		return n
	}
	return fallback
}

// GetMaxBatchSize returns max.message.bytes.
func (t *TopicInfo) GetMaxBatchSize() int {
	return int(t.GetIntConfig("max.message.bytes", defaultMaxBatchSize))
}

// GetTombstoneRetention returns how long compaction keeps a tombstone.
func (t *TopicInfo) GetTombstoneRetention() time.Duration {
	const day, longest = 24 * 60 * 60 * 1000, math.MaxInt64 / int64(time.Millisecond)
	return time.Duration(min(t.GetIntConfig("delete.retention.ms", day), longest)) * time.Millisecond
}

// DescribeTopic sends a request, bypassing the client's cache.
func DescribeTopic(ctx context.Context, client *kgo.Client, topic string) (*TopicInfo, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(response.Topics) != 1 {
		return nil, kerr.UnknownTopicOrPartition
	}
	found := response.Topics[0]
	info := &TopicInfo{ID: found.TopicID, Partitions: int32(len(found.Partitions)), operations: found.AuthorizedOperations}
	return info, kerr.ErrorForCode(found.ErrorCode)
}

// WaitForTopic is DescribeTopic for a topic whose metadata may not have propagated yet.
func WaitForTopic(ctx context.Context, client *kgo.Client, topic string, timeout time.Duration) (info *TopicInfo, err error) {
	err = RetryWithBackoff(ctx, timeout, func() (err error) {
		info, err = DescribeTopic(ctx, client, topic)
		return err
	})
	return info, err
}

// HasTopic reports whether the topic exists and the user may describe it. Unlike
// [TopicCache.Get], it does not wait for a missing topic's metadata to propagate.
func (c *Cluster) HasTopic(ctx context.Context, topic string) (exists bool, err error) {
	err = RetryWithBackoff(ctx, MetadataTimeout, func() error {
		_, err := DescribeTopic(ctx, c.Client, topic)
		if exists = err == nil; isAnyOf(err, kerr.UnknownTopicOrPartition, kerr.TopicAuthorizationFailed) {
			return nil
		}
		return err
	})
	if err != nil {
		return false, fmt.Errorf("topic %s: %w", topic, err)
	}
	return exists, nil
}

// DeleteTopic waits until the topic is gone, so that a start can create it again.
func (c *Cluster) DeleteTopic(ctx context.Context, topic string) error {
	if response, err := c.Admin.DeleteTopic(ctx, topic); err != nil {
		return WithBrokerMessage(err, response.ErrMessage)
	}
	return RetryWithBackoff(ctx, MetadataTimeout, func() error {
		_, err := DescribeTopic(ctx, c.Client, topic)
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			return nil
		}
		return cmp.Or(err, errors.New("the topic still exists"))
	})
}
