package backend

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
)

// A lockedStore lets a query scan temporary state while an operator uses it.
type lockedStore struct {
	mu sync.Mutex
	// store is nil once the session is closed.
	store pipelines.Store
}

// Get returns a copy, since a query's Scan may come at any time.
func (s *lockedStore) Get(key []byte) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, err := s.store.Get(key)
	return bytes.Clone(value), err
}

func (s *lockedStore) Put(ctx context.Context, key, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.Put(ctx, key, value)
}

func (s *lockedStore) Scan(from, to []byte, visit func(key, value []byte) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.store == nil {
		return errors.New("the step has ended")
	}
	return s.store.Scan(from, to, visit)
}

func (s *lockedStore) scanAll(visit func(key, value []byte) error) (visitErr error) {
	err := s.Scan(nil, nil, func(key, value []byte) bool {
		visitErr = visit(key, value)
		return visitErr == nil
	})
	return errors.Join(visitErr, err)
}

func (s *lockedStore) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store = nil
}
