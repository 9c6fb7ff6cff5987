package redis

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/redis/go-redis/v9"
)

// listChunkSize keeps each call short, since Redis serves one at a time.
const listChunkSize = 500

// List implements [jobstore.Store]. It scans the keys, so that jobs pay for no index.
func (s *Store) List(ctx context.Context, state jobstore.State, limit int) ([]jobstore.Status, error) {
	var ids []string
	keys := s.client.Scan(ctx, 0, s.getJobKey("*"), listChunkSize).Iterator()
	for key := range keys.Vals(ctx) {
		ids = append(ids, strings.TrimPrefix(key, s.getJobKey("")))
	}
	if err := keys.Err(); err != nil {
		return nil, err
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	var found []jobstore.Status
	for chunk := range slices.Chunk(slices.Compact(ids), listChunkSize) {
		entries, err := s.getEntries(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if found = jobstore.AppendListed(found, e.Status, state); len(found) == limit {
				return found, nil
			}
		}
	}
	return found, nil
}

// GetRequest implements [jobstore.Store].
func (s *Store) GetRequest(ctx context.Context, id string) ([]byte, error) {
	data, err := s.client.HGet(ctx, s.getJobKey(id), "request").Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return data, err
}

// Retry implements [jobstore.Store].
func (s *Store) Retry(ctx context.Context, id string) error {
	e, err := s.getEntry(ctx, id)
	if err != nil {
		return err
	}
	if err := e.Requeue(); err != nil {
		return err
	}
	if queued, err := s.runScript(ctx, retryScript, id, e.Encode()).Bool(); err != nil || queued {
		return err
	}
	return jobstore.ErrNotFailed
}

// Remove implements [jobstore.Store].
func (s *Store) Remove(ctx context.Context, id string) error {
	e, err := s.getEntry(ctx, id)
	if err != nil {
		return err
	}
	if removed, err := s.runScript(ctx, removeScript, id, e.KeyHash).Bool(); err != nil || removed {
		return err
	}
	return jobstore.ErrUnfinished
}
