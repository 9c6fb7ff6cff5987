package client

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/pipectl/pipectl/pipelines"
)

// A topic is refreshed for each rejected record, until refreshBurst rejections have followed
// each other within refreshWindow. Then, as in a backlog of invalid records, each refresh is followed
// by a pause of refreshPauseFactor times its duration, so that requests do not dominate the run time.
const (
	refreshBurst       = 32
	refreshWindow      = time.Second
	refreshPauseFactor = 4
	maxRefreshPause    = 250 * time.Millisecond
)

// A topicRefresher serializes the refreshes of a cluster's cached topics.
type topicRefresher struct {
	mu        sync.Mutex
	throttles map[string]*refreshThrottle
}

type refreshThrottle struct {
	// count is that of the refreshes since the topic last had no rejection for refreshWindow.
	count                   int
	lastRequest, pauseUntil time.Time
}

// RefreshThrottled is refresh, but returns the cached snapshot during a pause.
func (c *TopicCache) RefreshThrottled(ctx context.Context, name string) (*TopicInfo, error) {
	c.refresher.mu.Lock()
	defer c.refresher.mu.Unlock()
	if c.refresher.throttles == nil {
		c.refresher.throttles = map[string]*refreshThrottle{}
	}
	start, throttle := time.Now(), c.refresher.throttles[name]
	if throttle == nil || start.Sub(throttle.lastRequest) > refreshWindow {
		throttle = &refreshThrottle{}
		c.refresher.throttles[name] = throttle
	}
	if throttle.lastRequest = start; start.Before(throttle.pauseUntil) {
		return c.Get(ctx, name, nil)
	}
	info, err := c.refresh(ctx, name)
	if throttle.count++; throttle.count >= refreshBurst {
		throttle.pauseUntil = time.Now().Add(min(refreshPauseFactor*time.Since(start), maxRefreshPause))
	}
	return info, err
}

// refresh reads a cached topic again, and returns the same snapshot if nothing has
// changed. It blocks during an outage, as writing would. The caller holds refresher.mu.
func (c *TopicCache) refresh(ctx context.Context, name string) (*TopicInfo, error) {
	known, err := c.Get(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	var current *TopicInfo
	err = RetryWithBackoff(ctx, NoTimeout, func() (err error) {
		current, err = WaitForTopic(ctx, c.cluster.Client, name, connectRetryTimeout)
		if err := c.checkNotDeleted(name, known, current, err); err != nil {
			return err
		}
		return c.readConfigs(ctx, name, current)
	})
	if err != nil {
		return nil, err
	}
	// A broker whose metadata lags may report fewer partitions, but a topic never loses any.
	current.Partitions = max(current.Partitions, known.Partitions)
	if current.Partitions == known.Partitions && maps.Equal(current.Configs, known.Configs) {
		return known, nil
	}
	current.revision = known.revision + 1
	c.topics.Store(name, current)
	return current, nil
}

// A batchRejection is a broker's error for records that were valid according to info.
type batchRejection struct {
	err  error
	info *TopicInfo
}

// recheckRejected refreshes the topics that rejected a batch, so that the next
// epoch fails only the invalid record. It fails if that epoch would be rejected too.
func (c *TopicCache) recheckRejected(ctx context.Context) error {
	for name, value := range c.rejections.Range {
		c.refresher.mu.Lock()
		current, err := c.refresh(ctx, name.(string))
		c.refresher.mu.Unlock()
		if err != nil {
			return err
		}
		c.rejections.Delete(name)
		// A timestamp may have passed its limit while it was buffered, which the encoder now sees.
		rejection := value.(batchRejection)
		expired := errors.Is(rejection.err, kerr.InvalidTimestamp) && current.hasTimestampLimit()
		if current == rejection.info && !expired {
			return pipelines.Fatal(rejection.err)
		}
	}
	return nil
}
