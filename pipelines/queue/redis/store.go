// Package redis stores a job queue in Redis, where several instances can share it.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/pipectl/pipectl/schema"
)

// connectionCount bounds the requests that can share one of Redis's fsyncs.
const connectionCount = 64

// ParseURL returns the client options for queue.redis. Its error never quotes url.
func ParseURL(url schema.Secret) (*redis.Options, error) {
	options, err := redis.ParseURL(string(url))
	if err != nil { // its text may quote the password
		return nil, errors.New("expected a URL such as redis://user:password@host:6379/0, with any special character in the password %-escaped")
	}
	options.PoolSize = cmp.Or(options.PoolSize, connectionCount)
	// One retry replaces a stale connection; every script is safe to repeat.
	options.MaxRetries, options.DialerRetries = 1, 1
	options.Protocol, options.DisableIdentity, options.ContextTimeoutEnabled = 2, true, true
	return options, nil
}

// Config locates one queue.
type Config struct {
	Client           *redis.Options
	Options          *jobstore.Options
	Pipeline, Source string
}

// A Store keeps each job in a hash, and the ids of the unfinished ones in
// a stream. A consumer group records which instance has taken which.
type Store struct {
	client  *redis.Client
	options *jobstore.Options
	// prefix starts every key.
	prefix string
	// instance is this process's name in the group.
	instance string
	log      *slog.Logger
}

func newStore(config Config, log *slog.Logger, mustBeDurable bool) *Store {
	logging.Disable() // it writes to the standard error what it also returns
	options := *config.Client
	if mustBeDurable {
		// A restart or a failover may bring other settings.
		options.OnConnect = checkDurability
	}
	return &Store{
		client: redis.NewClient(&options), options: config.Options, prefix: "pipectl:{" + config.Pipeline + ":" + config.Source + "}:",
		log: log.With("redis", options.Addr),
	}
}

// Close implements [jobstore.Store].
func (s *Store) Close() error { return s.client.Close() }

func (s *Store) getStreamKey() string       { return s.prefix + "queue" }
func (s *Store) getJobKey(id string) string { return s.prefix + "job:" + id }

func (s *Store) runScript(ctx context.Context, script *redis.Script, args ...any) *redis.Cmd {
	return script.Run(ctx, s.client, []string{s.prefix}, args...)
}

// Open opens the queue for the instance of that name. It waits for a Redis that cannot be
// reached, and rejects one that is unsuitable.
func Open(ctx context.Context, config Config, instance string, log *slog.Logger) (*Store, error) {
	s := newStore(config, log, !config.Options.AcceptDataLoss)
	s.instance = instance
	err := s.retryWithBackoff(ctx, func() error {
		err := s.checkVersion(ctx)
		if errors.As(err, &unsuitableError{}) {
			return backoff.Permanent(err)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenAdmin opens the queue for `pipectl jobs`. It neither waits nor checks durability.
func OpenAdmin(ctx context.Context, config Config, log *slog.Logger) (jobstore.Admin, error) {
	s := newStore(config, log, false)
	if err := s.checkVersion(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("the queue in Redis at %s: %w", config.Client.Addr, err), s.Close())
	}
	return s, nil
}

// CountUnfinished implements [jobstore.Store].
func (s *Store) CountUnfinished(ctx context.Context) (uint64, error) {
	count, err := s.client.XLen(ctx, s.getStreamKey()).Result()
	return uint64(count), err
}

func (s *Store) checkVersion(ctx context.Context) error {
	version, err := s.client.Get(ctx, s.prefix+"version").Result()
	switch {
	case errors.Is(err, redis.Nil):
		return nil
	case redis.HasErrorPrefix(err, "MOVED"):
		return unsuitableError{errCluster}
	case err == nil && version != jobstore.FormatVersion:
		return unsuitableError{jobstore.NewVersionError(version)}
	}
	return err
}

// retryWithBackoff repeats call until it succeeds or ctx ends.
func (s *Store) retryWithBackoff(ctx context.Context, call func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 20*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, call() },
		backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { s.log.Warn("waiting for Redis", "cause", err) }))
	return err
}

// Add implements [jobstore.Store].
func (s *Store) Add(ctx context.Context, job *jobstore.EncodedJob) (string, error) {
	e := jobstore.Entry{Status: job.Status, KeyHash: job.KeyHash}
	response, err := s.runScript(ctx, addScript, e.ID, e.Encode(), job.Request, job.KeyHash, job.Fingerprint, s.options.MaxJobs).Text()
	switch {
	case redis.IsOOMError(err), err != nil && strings.Contains(err.Error(), "OOM command not allowed"):
		return "", fmt.Errorf("%w: Redis has reached its maxmemory", jobstore.ErrFull)
	case err != nil:
		return "", err
	case response == "full":
		return "", jobstore.NewMaxJobsError(s.options.MaxJobs)
	}
	id, fingerprint := jobstore.CutKeyHolder(response)
	if fingerprint != job.Fingerprint {
		return "", jobstore.ErrKeyReused
	}
	return id, nil
}

// GetStatus implements [jobstore.Store].
func (s *Store) GetStatus(ctx context.Context, id string) (jobstore.Status, error) {
	e, err := s.getEntry(ctx, id)
	if err != nil {
		return jobstore.Status{}, err
	}
	return e.Status, nil
}

func (s *Store) getEntry(ctx context.Context, id string) (*jobstore.Entry, error) {
	found, err := s.getEntries(ctx, []string{id})
	if err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, jobstore.ErrNotFound
	}
	return found[0], nil
}

// getEntries leaves out the jobs that do not exist.
func (s *Store) getEntries(ctx context.Context, ids []string) ([]*jobstore.Entry, error) {
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	response, err := s.runScript(ctx, statusScript, args...).StringSlice()
	if err != nil {
		return nil, err
	}
	var found []*jobstore.Entry
	for job := range slices.Chunk(response, 3) {
		e, err := jobstore.DecodeEntry(job[0], []byte(job[1]))
		if err != nil {
			return nil, err
		}
		if job[2] != "" {
			e.State = jobstore.Running
		}
		found = append(found, e)
	}
	return found, nil
}
