package redis

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/redis/go-redis/v9"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// loadSize bounds the requests that are fetched at once.
	loadSize = 512 << 10
	// settleChunkSize keeps each call short, since Redis serves one at a time.
	settleChunkSize = 256
	// closeTimeout is how long a stop tries to hand its jobs to the others.
	closeTimeout = 2 * time.Second
)

// A reader runs the jobs that its claimer takes. They stay this instance's
// for as long as it renews its lease. It retries every Redis error.
type reader struct {
	*Store
	claimer claimer
	// waiting are claimed, but not yet given to the runner.
	waiting []claim
	// end is the stream entry ID of the last job that was there at the start.
	end string

	stopRenewing context.CancelFunc
	renewer      sync.WaitGroup

	mu sync.Mutex
	// open holds the jobs that the runner has.
	open map[*record.SourcePartition]openJob
}

type openJob struct {
	*jobstore.Entry
	entryID string
}

// OpenReader implements [jobstore.Store].
func (s *Store) OpenReader(ctx context.Context) (pipelines.Queue, error) {
	r := &reader{Store: s, claimer: claimer{Store: s}, end: "0", open: map[*record.SourcePartition]openJob{}}
	err := s.retryWithBackoff(ctx, func() error {
		last, err := s.client.XRevRangeN(ctx, s.getStreamKey(), "+", "-", 1).Result()
		if len(last) > 0 {
			r.end = last[0].ID
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// The lease must outlive ctx, for the jobs in flight.
	ctx, r.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	r.renewer.Go(func() { r.renewLeasePeriodically(ctx) })
	return r, nil
}

func (r *reader) renewLeasePeriodically(ctx context.Context) {
	for ticks := time.Tick(r.options.TakeOverAfter / 4); ; {
		select {
		case <-ticks:
			_ = r.retryWithBackoff(ctx, func() error { return r.renewLease(ctx) }) // it fails only when ctx ends
		case <-ctx.Done():
			return
		}
	}
}

func (s *Store) renewLease(ctx context.Context) error {
	return s.runScript(ctx, renewScript, s.instance, s.options.TakeOverAfter.Milliseconds(), jobstore.FormatVersion).Err()
}

func (r *reader) Read(ctx context.Context, batch *pipelines.Batch) error {
	for batch.Empty() && ctx.Err() == nil {
		var loaded []*redis.SliceCmd
		if r.retryWithBackoff(ctx, func() (err error) {
			if loaded, err = r.loadJobs(ctx, batch.Limit); err != nil {
				r.waiting = nil
				r.claimer.restart()
			}
			return err
		}) != nil {
			break
		}
		for _, fields := range loaded {
			if err := r.addToBatch(r.waiting[0], fields.Val(), batch); err != nil {
				return fmt.Errorf("cannot read job %s in Redis: %w", r.waiting[0].id, err)
			}
			r.waiting = r.waiting[1:]
		}
	}
	batch.Backlog = len(r.waiting) > 0
	return nil //nolint:nilerr // Retries end only with ctx, which is not an error of Read.
}

// loadJobs fetches the first of the waiting jobs, after claiming some if none waits.
func (r *reader) loadJobs(ctx context.Context, limit int) (loaded []*redis.SliceCmd, err error) {
	if len(r.waiting) == 0 {
		if r.waiting, err = r.claimer.claim(ctx, limit, r.listRunningEntryIDs); err != nil {
			return nil, err
		}
	}
	calls, size := r.client.Pipeline(), 0
	for _, c := range r.waiting[:min(limit, len(r.waiting))] {
		loaded = append(loaded, calls.HMGet(ctx, r.getJobKey(c.id), "place", "status", "request"))
		if size += c.size; size >= loadSize {
			break
		}
	}
	if _, err := calls.Exec(ctx); err != nil {
		return nil, err
	}
	for i, fields := range loaded {
		// It was settled by another instance, or deleted by another client.
		if c := r.waiting[i]; fields.Val()[0] != c.entryID {
			calls.XDel(ctx, r.getStreamKey(), c.entryID)
			calls.XAck(ctx, r.getStreamKey(), group, c.entryID)
		}
	}
	_, err = calls.Exec(ctx)
	return loaded, err
}

func (r *reader) listRunningEntryIDs() map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	entryIDs := make(map[string]bool, len(r.open))
	for _, job := range r.open {
		entryIDs[job.entryID] = true
	}
	return entryIDs
}

func (r *reader) addToBatch(c claim, fields []any, batch *pipelines.Batch) error {
	if fields[0] != c.entryID {
		return nil
	}
	status, _ := fields[1].(string)
	request, _ := fields[2].(string)
	e, statusErr := jobstore.DecodeEntry(c.id, []byte(status))
	job, err := jobstore.DecodeJob(c.id, []byte(request))
	if err := cmp.Or(statusErr, err); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[job.SourcePartition] = openJob{e, c.entryID}
	batch.Add(&job)
	return nil
}

func (r *reader) Settle(ctx context.Context, jobs []pipelines.Settlement) error {
	now := time.Now()
	for chunk := range slices.Chunk(jobs, settleChunkSize) {
		args := []any{r.instance, r.options.Keep.Milliseconds()}
		r.mu.Lock()
		for _, end := range chunk {
			job := r.open[end.Job]
			job.Finish(end, now, r.options.Keep)
			finalStatus := string(job.State)
			if job.Retriable() {
				finalStatus = "kept"
			}
			args = append(args, job.ID, job.entryID, job.Encode(), job.KeyHash, finalStatus)
		}
		r.mu.Unlock()
		if err := r.retryWithBackoff(ctx, func() error { return r.runScript(ctx, settleScript, args...).Err() }); err != nil {
			return err
		}
		r.mu.Lock()
		for _, end := range chunk {
			delete(r.open, end.Job)
		}
		r.mu.Unlock()
	}
	return nil
}

// CaughtUp also waits for the jobs that other instances hold.
func (r *reader) CaughtUp(ctx context.Context) (bool, error) {
	left, err := r.client.XRangeN(ctx, r.getStreamKey(), "-", r.end, 1).Result()
	return err == nil && len(left) == 0, nil // Read reports an outage
}

// Close ends the lease, so that others take what is left without waiting.
func (r *reader) Close() error {
	r.stopRenewing()
	r.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := r.client.Del(ctx, r.prefix+"alive:"+r.instance).Err(); err != nil {
		r.log.Warn("this instance's jobs will wait for take_over_after, or for its restart", "cause", err)
	}
	return nil
}
