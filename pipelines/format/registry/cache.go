package registry

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

const (
	// failureLife spares the registry a request for each bad record, and is short
	// because one of its servers may not have heard of a new schema yet.
	failureLife = time.Second
	maxFailures = 1024
)

// A cache is read without a lock. The zero cache is empty.
type cache[K comparable, V any] struct {
	known atomic.Pointer[map[K]V]
	// filling is held while a value is made, which may take as long as an outage.
	filling  sync.Mutex
	failures map[K]failure
}

type failure struct {
	err error
	at  time.Time
}

func (c *cache[K, V]) entries() map[K]V {
	if known := c.known.Load(); known != nil {
		return *known
	}
	return nil
}

// get returns the value of key, which build makes if there is none.
func (c *cache[K, V]) get(key K, build func(K) (V, error)) (V, error) {
	if value, ok := c.entries()[key]; ok {
		return value, nil
	}
	return c.refresh(key, func(V) bool { return true }, build)
}

// refresh is get, but also replaces a value that is not fresh.
func (c *cache[K, V]) refresh(key K, fresh func(V) bool, build func(K) (V, error)) (V, error) {
	c.filling.Lock()
	defer c.filling.Unlock()
	value, ok := c.entries()[key]
	if ok && fresh(value) {
		return value, nil
	}
	if failed := c.failures[key]; time.Since(failed.at) < failureLife {
		return value, failed.err
	}
	value, err := build(key)
	switch {
	case err == nil:
		known := map[K]V{}
		maps.Copy(known, c.entries())
		known[key] = value
		c.known.Store(&known)
	case pipelines.ClassOf(err) == pipelines.Unclassified:
		if c.failures == nil || len(c.failures) == maxFailures {
			c.failures = map[K]failure{}
		}
		c.failures[key] = failure{err, time.Now()}
	}
	return value, err
}
