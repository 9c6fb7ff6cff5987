package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// claimTimeout is how long one call waits for a new job. A stop waits for it.
	claimTimeout = 200 * time.Millisecond
	// maxClaimCount leaves some of a backlog to the other instances.
	maxClaimCount = 256
	// takeOverPollInterval is how often dead instances are looked for.
	takeOverPollInterval = 500 * time.Millisecond
)

// A claim is an entry of the stream that the group has given to this instance.
type claim struct {
	// entryID is the entry's id in the stream.
	entryID string
	id      string
	size    int
}

// A claimer finds this instance's next jobs: first those that it holds without
// knowing (from before a restart, or a response that was lost), then those of dead
// instances, then new ones.
type claimer struct {
	*Store
	// resumeAfter is how far its own jobs were searched: "" before the search,
	// and newEntries after it.
	resumeAfter  string
	nextTakeOver time.Time
	afterOutage  bool
}

// newEntries is how XREADGROUP is asked for what no instance has taken.
const newEntries = ">"

func (c *claimer) restart() { c.resumeAfter, c.afterOutage = "", true }

// claim may return nothing. open gives the entry IDs of the jobs that are running here.
func (c *claimer) claim(ctx context.Context, limit int, open func() map[string]bool) ([]claim, error) {
	limit = min(limit, maxClaimCount)
	find := c.takeOver
	switch {
	case c.resumeAfter != newEntries:
		find = c.resumeOwnJobs
	case time.Now().Before(c.nextTakeOver):
		return c.readEntries(ctx, newEntries, limit)
	}
	// Called first, or a job that is settled during the call would look forgotten.
	running := open()
	claims, err := find(ctx, limit)
	return slices.DeleteFunc(claims, func(c claim) bool { return running[c.entryID] }), err
}

func (c *claimer) resumeOwnJobs(ctx context.Context, limit int) ([]claim, error) {
	if c.resumeAfter == "" {
		if err := c.renewLease(ctx); err != nil {
			return nil, err
		}
		if c.resumeAfter = "0"; c.afterOutage {
			// The others could not renew their leases either.
			c.nextTakeOver = time.Now().Add(c.options.TakeOverAfter)
		}
	}
	claims, err := c.readEntries(ctx, c.resumeAfter, limit)
	if c.resumeAfter = newEntries; len(claims) > 0 {
		c.resumeAfter = claims[len(claims)-1].entryID
	}
	return claims, err
}

func (c *claimer) readEntries(ctx context.Context, after string, limit int) ([]claim, error) {
	streams, err := c.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: group, Consumer: c.instance, Streams: []string{c.getStreamKey(), after}, Count: int64(limit), Block: claimTimeout,
	}).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var claims []claim
	for _, message := range streams[0].Messages {
		claims = append(claims, newClaim(message.ID, message.Values["id"], message.Values["size"]))
	}
	return claims, nil
}

func (c *claimer) takeOver(ctx context.Context, limit int) ([]claim, error) {
	response, err := c.runScript(ctx, takeOverScript, c.instance, limit).StringSlice()
	if err != nil {
		return nil, err
	}
	var claims []claim
	for fields := range slices.Chunk(response, 3) {
		claims = append(claims, newClaim(fields[0], fields[1], fields[2]))
	}
	if len(claims) == 0 {
		c.nextTakeOver = time.Now().Add(takeOverPollInterval)
	} else {
		c.log.Info("took over the jobs of an instance that is gone", "jobs", len(claims))
	}
	return claims, nil
}

func newClaim(entryID string, id, size any) claim {
	c := claim{entryID: entryID, id: fmt.Sprint(id)}
	c.size, _ = strconv.Atoi(fmt.Sprint(size)) // only an estimate is needed
	return c
}
