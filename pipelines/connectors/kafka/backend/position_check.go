package backend

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/changelog"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// checkOffsets rejects a group whose offsets belong to other state, or are behind the state
// and so would count records twice. Without transactions a crash leaves them a little
// behind, so then only a task with no offsets at all is rejected.
func (b *Backend) checkOffsets(ctx context.Context, committed kadm.OffsetResponses, transactional bool) error {
	hasOffsets := false
	for _, topic := range b.group.ListTopics() {
		for _, offset := range committed[topic] {
			hasOffsets = true
			if err := b.steps.checkMetadata(offset.Metadata); err != nil {
				return err
			}
		}
	}
	recorded, err := b.readPositions(ctx)
	if err != nil || len(recorded) == 0 || !transactional && hasOffsets {
		return err
	}
	var behind error
	// A commit in progress may show in the topic first. Waiting for stable offsets
	// resolves that, but can take as long as another member's transaction.
	for _, ctx := range []context.Context{ctx, kadm.RequireStable(ctx)} {
		if committed, err = b.group.FetchOffsets(ctx); err != nil {
			return err
		}
		if behind = b.checkNotBehind(recorded, committed); behind == nil {
			return nil
		}
	}
	return pipelines.Fatal(behind)
}

func (b *Backend) checkNotBehind(recorded kadm.Offsets, committed kadm.OffsetResponses) error {
	for _, expected := range recorded.Sorted() {
		actual, ok := committed.Lookup(expected.Topic, expected.Partition)
		if max(actual.At, 0) >= expected.At {
			continue
		}
		groupPosition := fmt.Sprintf("is at offset %d", actual.At)
		if !ok || actual.At < 0 {
			groupPosition = "has no offset (an idle group's offsets expire)"
		}
		return b.steps[0].wrapError(fmt.Errorf("the state holds topic %s, partition %d, up to offset %d, but group %s %s, so records would count twice; "+
			"continue from the state's offsets with `pipectl reset --resume`, or start over with `pipectl reset`",
			expected.Topic, expected.Partition, expected.At, b.group.Name, groupPosition))
	}
	return nil
}

// readPositions returns the highest recorded offset of each partition that the task consumes
// now. It fails if the first positions topic belongs to other state than the steps have. The
// others are from a task that was merged into this one, or are stale, and then ignored.
func (b *Backend) readPositions(ctx context.Context) (recorded kadm.Offsets, _ error) {
	check, consumed := newRecreationCheck(b.cluster), b.group.ListTopics()
	for i, topic := range b.positionsTopics {
		positions, err := scanPositions(ctx, b.cluster, topic)
		if err != nil {
			return nil, err
		}
		for _, p := range positions {
			isCurrent, err := false, b.steps.checkMetadata(p.Metadata)
			if err == nil && slices.Contains(consumed, p.Topic) {
				isCurrent, err = b.isPositionCurrent(ctx, check, p)
			}
			if err != nil && (i == 0 || pipelines.ClassOf(err) != pipelines.FatalError) {
				return nil, err
			}
			if known, ok := recorded.Lookup(p.Topic, p.Partition); isCurrent && (!ok || p.At > known.At) {
				recorded.Add(p.Offset)
			}
		}
	}
	return recorded, nil
}

// scanPositions returns the last position of each partition in a positions topic.
func scanPositions(ctx context.Context, cluster *client.Cluster, topic string) (positions []position, _ error) {
	latest := map[string][]byte{}
	err := changelog.ScanCommitted(ctx, cluster, topic, func(key, value []byte) error {
		latest[string(key)] = bytes.Clone(value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for key, value := range latest {
		p, err := decodePosition([]byte(key), value)
		if err != nil {
			return nil, pipelines.Fatal(fmt.Errorf("topic %s: %w", topic, err))
		}
		positions = append(positions, p)
	}
	return positions, nil
}

// isPositionCurrent is false if a source's topic was recreated, so that the state has
// none of its records. It fails if an internal topic was.
func (b *Backend) isPositionCurrent(ctx context.Context, check *recreationCheck, p position) (bool, error) {
	index := b.group.FindStep(p.Topic)
	if index < 0 {
		recreated, err := check.isTopicRecreated(ctx, p)
		return err == nil && !recreated, err
	}
	s := b.steps[index]
	topic := s.changelogTopic
	recreated, err := check.isFirstRecordReplaced(ctx, p, changelogLabel, topic)
	if err == nil && !recreated {
		topic = s.shuffleTopic
		recreated, err = check.isTopicRecreated(ctx, p)
	}
	if recreated {
		err = pipelines.Fatal(s.wrapError(newDeletedTopicError(topic)))
	}
	return err == nil, err
}

// A recreationCheck compares positions with their topics. It lists each topic at most once.
type recreationCheck struct {
	cluster      *client.Cluster
	firsts, ends kadm.ListedOffsets
}

func newRecreationCheck(c *client.Cluster) *recreationCheck {
	return &recreationCheck{c, kadm.ListedOffsets{}, kadm.ListedOffsets{}}
}

// isTopicRecreated reports whether p belongs to an earlier topic of the same name.
func (c *recreationCheck) isTopicRecreated(ctx context.Context, p position) (bool, error) {
	info, err := c.cluster.Topics.Get(ctx, p.Topic, nil)
	if err != nil {
		return false, err
	}
	if !info.ID.IsZero() && !client.IsZeroStoredID(p.topicID) {
		return info.ID.DiffersFromStored(p.topicID), nil
	}
	if c.ends[p.Topic] == nil {
		ends, err := client.ListOffsets(ctx, c.cluster.Admin.ListEndOffsets, []string{p.Topic})
		if err != nil {
			return false, err
		}
		c.ends[p.Topic] = ends[p.Topic]
	}
	if p.At > c.ends[p.Topic][p.Partition].Offset {
		return true, nil
	}
	return c.isFirstRecordReplaced(ctx, p, partitionLabel, p.Topic)
}

// isFirstRecordReplaced compares topic with the first record that p stores under label, if any.
func (c *recreationCheck) isFirstRecordReplaced(ctx context.Context, p position, label, topic string) (_ bool, err error) {
	var first client.FirstRecord
	_, stored, _ := strings.Cut(p.Metadata, label)
	if fieldCount, _ := fmt.Sscanf(stored, "%d,%d", &first.Offset, &first.Timestamp); fieldCount != 2 {
		return false, nil
	}
	if c.firsts[topic] == nil {
		if _, c.firsts[topic], err = c.cluster.ListFirstRecords(ctx, topic); err != nil {
			return false, err
		}
	}
	return first.IsContradictedBy(c.firsts[topic][p.Partition]), nil
}
