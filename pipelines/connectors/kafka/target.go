package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

const (
	// maxDeliveryMarginMillis bounds how much a timestamp is assumed to age between the encoder and the broker.
	maxDeliveryMarginMillis = 5000
)

// A target is a topic as one sink writes to it. The sink itself rejects what
// the topic would, since the broker rejects a whole batch.
type target struct {
	*client.TopicInfo
	name      string
	compacted bool
	// maxRecordSize is the most bytes of one record, and limitName says what sets it.
	maxRecordSize int
	limitName     string
	// futureLimit and pastLimit bound a timestamp's distance from now.
	futureLimit, pastLimit client.TimestampLimit
}

func (w *writer) newTarget(ctx context.Context, name string) (*target, error) {
	if !client.IsValidTopic(name) {
		return nil, errors.New(client.TopicNameRule)
	}
	if err := w.checkLoop(name); err != nil {
		return nil, err
	}
	info, err := w.lookUpTopic(ctx, name)
	if errors.Is(err, client.ErrNoTopic) {
		return nil, err // the record named it, so this is a record error
	}
	if err != nil {
		return nil, client.Classify(err)
	}
	t := &target{TopicInfo: info, name: name, compacted: strings.Contains(info.Configs["cleanup.policy"], "compact"), limitName: "the topic's max.message.bytes"}
	t.futureLimit, t.pastLimit = info.GetTimestampLimit(client.FutureLimitConfig), info.GetTimestampLimit(client.PastLimitConfig)
	if t.pastLimit.Millis != client.UnlimitedMillis {
		t.pastLimit.Millis -= min(t.pastLimit.Millis/10, maxDeliveryMarginMillis)
	}

	batch, configured := info.GetMaxBatchSize(), max(int(w.BatchSize), int(w.MaxRecordSize)+batchOverhead)
	switch {
	case w.BatchSize > 0 && info.Configs == nil:
		batch = configured
	case w.BatchSize > 0:
		batch = min(batch, configured)
	}
	batch, outdated := w.producer.ConfigureTopic(name, info, batch)
	if outdated && !w.ownsProducer {
		// The client belongs to the task's transaction, so only a new session replaces it.
		return nil, pipelines.Abort(fmt.Errorf("the partition count or max.message.bytes of topic %s has changed", name))
	}
	switch {
	case batch != info.GetMaxBatchSize():
		t.limitName = "batch_size"
	case info.Configs == nil:
		t.limitName = "the default batch_size, as the topic's max.message.bytes cannot be read without DescribeConfigs,"
	}
	if t.maxRecordSize = batch - batchOverhead; w.MaxRecordSize > 0 && int(w.MaxRecordSize) <= t.maxRecordSize {
		t.maxRecordSize, t.limitName = int(w.MaxRecordSize), "max_record_size"
	}
	return t, nil
}

// refreshTarget returns t, unless the topic has changed since t was made.
func (w *writer) refreshTarget(ctx context.Context, t *target) (*target, error) {
	info, err := w.cluster.Topics.RefreshThrottled(ctx, t.name)
	if err != nil || info == t.TopicInfo {
		return t, client.Classify(err)
	}
	return w.newTarget(ctx, t.name)
}
