package backend

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

const (
	defaultPartitionCount = 8
	// batchHeadroom is what a shuffle batch may hold in addition to one key's largest state.
	batchHeadroom = 1 << 20

	resetHint = "put it back as it was, or delete the state with `pipectl reset`"
)

// The configs without which an internal topic loses state.
var (
	shuffleConfigs   = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
	compactedConfigs = map[string]string{"cleanup.policy": "compact"}
)

// A step is a stateful step with its topics. Partition n of the changelog holds the
// state that was built from partition n of the shuffle.
type step struct {
	pipelines.ComponentInfo
	spec                                         pipelines.StateSpec
	shuffleTopic, changelogTopic, positionsTopic string
	// changelogInfo is nil until the topic is looked up.
	changelogInfo *client.TopicInfo
}

// A stepList is a task's stateful steps, in topological order.
type stepList []*step

func newStep(pipelineName string, node *pipelines.Node) *step {
	prefix := pipelineName + "-" + node.ID
	return &step{
		ComponentInfo: node.ComponentInfo, spec: node.Stateful().Spec(),
		shuffleTopic: prefix + "-shuffle", changelogTopic: prefix + "-changelog", positionsTopic: prefix + "-positions",
	}
}

// FindChangelogs returns those of the stateful steps that have a changelog in cluster, and the topics' names.
func FindChangelogs(ctx context.Context, cluster *client.Cluster, pipelineName string, steps []*pipelines.Node) (found []*pipelines.Node, topics []string, _ error) {
	for _, node := range steps {
		topic := newStep(pipelineName, node).changelogTopic
		exists, err := cluster.HasTopic(ctx, topic)
		if err != nil {
			return nil, nil, err
		}
		if exists {
			found, topics = append(found, node), append(topics, topic)
		}
	}
	return found, topics, nil
}

func (s *step) wrapError(cause error) error {
	return fmt.Errorf("%s: step %s: %w", s.Position, s.ID, cause)
}

// getMaxBatchSize applies to the shuffle and the changelog.
func (s *step) getMaxBatchSize() int { return s.spec.MaxStateSize + batchHeadroom }

// prepareTopics creates the shuffle and the changelog, or checks those that exist.
func (s *step) prepareTopics(ctx context.Context, cluster *client.Cluster) error {
	if s.getMaxBatchSize() > client.MaxBufferedBytes {
		return fmt.Errorf("max_state_size can be at most %dMiB with a Kafka source", (client.MaxBufferedBytes-batchHeadroom)>>20)
	}
	partitionCount := int32(cmp.Or(s.spec.Partitions, defaultPartitionCount))
	shuffle, err := ensureInternalTopic(ctx, cluster, s.shuffleTopic, s.newTopicSpec(partitionCount, shuffleConfigs), shuffleConfigs)
	if err != nil {
		return err
	}
	s.changelogInfo, err = ensureInternalTopic(ctx, cluster, s.changelogTopic, s.newTopicSpec(shuffle.Partitions, compactedConfigs), compactedConfigs)
	switch {
	case err != nil:
		return err
	case s.changelogInfo.Partitions != shuffle.Partitions:
		return fmt.Errorf("topic %s has %d partitions and %s has %d, so keys no longer find their state; start over with `pipectl reset`",
			s.shuffleTopic, shuffle.Partitions, s.changelogTopic, s.changelogInfo.Partitions)
	case s.spec.Partitions != 0 && partitionCount != shuffle.Partitions:
		return fmt.Errorf("the state is stored in %d partitions, and that cannot change; %s", shuffle.Partitions, resetHint)
	case shuffle.Configs != nil && min(shuffle.GetMaxBatchSize(), s.changelogInfo.GetMaxBatchSize()) < s.getMaxBatchSize():
		return fmt.Errorf("max_state_size needs max.message.bytes=%d on the topics %s and %s; raise that, or lower max_state_size",
			s.getMaxBatchSize(), s.shuffleTopic, s.changelogTopic)
	}
	return nil
}

// newTopicSpec is for the shuffle and the changelog. Nothing reads their timestamps,
// and LogAppendTime exempts them from the cluster's timestamp limits.
func (s *step) newTopicSpec(partitionCount int32, retention map[string]string) *client.TopicSpec {
	required := maps.Clone(retention)
	required["max.message.bytes"] = strconv.Itoa(s.getMaxBatchSize())
	return &client.TopicSpec{Partitions: partitionCount, Required: required, Optional: map[string]string{
		"segment.bytes": strconv.Itoa(64 << 20), client.TimestampTypeConfig: client.LogAppendTime,
	}}
}

// findPositionsTopics looks under the name of every step, since another may have been the
// first when the topic was created. With none, it returns the first step's.
func (steps stepList) findPositionsTopics(ctx context.Context, cluster *client.Cluster) (topics []string, _ error) {
	for _, s := range steps {
		exists, err := cluster.HasTopic(ctx, s.positionsTopic)
		if err != nil {
			return nil, err
		}
		if exists {
			topics = append(topics, s.positionsTopic)
		}
	}
	if len(topics) == 0 {
		topics = append(topics, steps[0].positionsTopic)
	}
	return topics, nil
}

// preparePositionsTopics is findPositionsTopics, and creates or checks the first.
func (steps stepList) preparePositionsTopics(ctx context.Context, cluster *client.Cluster) ([]string, error) {
	topics, err := steps.findPositionsTopics(ctx, cluster)
	if err != nil {
		return nil, err
	}
	// Every start reads the whole topic, so it is compacted early.
	spec := &client.TopicSpec{Partitions: 1, Required: compactedConfigs, Optional: map[string]string{
		"segment.ms": "600000", "delete.retention.ms": "600000", client.TimestampTypeConfig: client.LogAppendTime,
	}}
	_, err = ensureInternalTopic(ctx, cluster, topics[0], spec, compactedConfigs)
	return topics, err
}

// ensureInternalTopic creates a topic as spec says, with the cluster's replication
// factor. One that exists must have the expected configs.
func ensureInternalTopic(ctx context.Context, cluster *client.Cluster, name string, spec *client.TopicSpec, expected map[string]string) (*client.TopicInfo, error) {
	info, err := cluster.Topics.GetAuthorized(ctx, name, spec, kmsg.ACLOperationRead, kmsg.ACLOperationWrite)
	if client.IsRejectedRequest(err) && spec.Required["max.message.bytes"] != "" {
		return nil, fmt.Errorf("%w; max.message.bytes is max_state_size plus 1MiB", err)
	}
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(expected)) {
		if actual, known := info.Configs[key]; known && actual != expected[key] {
			return nil, fmt.Errorf("topic %s has %s=%s, which can lose state; set it to %s", name, key, actual, expected[key])
		}
	}
	return info, nil
}
