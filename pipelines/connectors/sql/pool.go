package sql

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// connectionMaxLifetime bounds how stale a table's constraints and triggers get. It is also
// shorter than the time after which servers and firewalls drop an idle connection.
const connectionMaxLifetime = time.Minute

// A pool contains the connections between calls: at most one for each source.
type pool struct {
	database database

	mu   sync.Mutex
	idle []*session
}

// A session is a connection, and the tables that it has looked up.
type session struct {
	connection
	layouts map[*sink]*layout
	opened  time.Time
}

// getLayout returns marked errors. It must be called outside a transaction.
func (s *session) getLayout(ctx context.Context, owner *sink) (*layout, error) {
	if s.layouts[owner] == nil {
		l, err := s.describe(ctx, owner.table)
		if err != nil {
			return nil, classifyConnectError(owner.pool.database, fmt.Sprintf("table %s", owner.table), err)
		}
		s.layouts[owner] = l
	}
	return s.layouts[owner], nil
}

// checkLayouts returns errStaleLayout if a table has been altered. A value that was
// converted for the old type of a column could be rounded or reinterpreted.
func (s *session) checkLayouts(ctx context.Context, layouts []*layout) error {
	for _, l := range layouts {
		if signature, err := s.readSignature(ctx, l); err != nil {
			return err
		} else if signature != l.signature {
			return errStaleLayout
		}
	}
	return nil
}

// take returns a session, which the caller must put back or close. Its errors are marked.
func (p *pool) take(ctx context.Context, timeout time.Duration) (*session, error) {
	for s := p.pop(); s != nil; s = p.pop() {
		if time.Since(s.opened) < connectionMaxLifetime {
			return s, nil
		}
		s.close()
	}
	c, err := p.connect(ctx, timeout)
	if err != nil {
		return nil, err
	}
	return &session{connection: c, layouts: map[*sink]*layout{}, opened: time.Now()}, nil
}

func (p *pool) connect(ctx context.Context, timeout time.Duration) (connection, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := p.database.connect(ctx)
	if err != nil {
		return nil, classifyConnectError(p.database, "connecting", err)
	}
	return c, nil
}

func (p *pool) pop() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	s := p.idle[0]
	p.idle = p.idle[1:]
	return s
}

func (p *pool) put(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
}

func (p *pool) close() {
	for s := p.pop(); s != nil; s = p.pop() {
		s.close()
	}
}
