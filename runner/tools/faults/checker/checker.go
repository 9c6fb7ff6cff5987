// Package checker checks the committed output of the fault harness's pipelines.
// It imports only the standard library, so that it cannot share a bug with the engine.
package checker

import (
	"fmt"
	"maps"
	"strconv"
	"sync"
)

// Counts follows one pipeline. For each key it holds how often that was fed,
// and the last number that the output gave for it. It is safe for concurrent use.
type Counts struct {
	// consecutive says that the output must give every number, not only rising ones.
	consecutive bool

	mu        sync.Mutex
	fed, seen map[string]int64
}

// Sequences checks a copy of records whose values count from 1 for each key.
func Sequences() *Counts {
	l := Totals()
	l.consecutive = true
	return l
}

// Totals checks running counts of keys.
func Totals() *Counts {
	return &Counts{fed: map[string]int64{}, seen: map[string]int64{}}
}

// Feed notes one more input for key, before it is sent, and returns how many there have been.
func (l *Counts) Feed(key string) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.fed[key]++
	return l.fed[key]
}

// Observe takes the next committed record of the output, and says what is wrong with it.
func (l *Counts) Observe(key, value string) error {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return fmt.Errorf("corrupt: key %q has the value %q", key, value)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch last := l.seen[key]; {
	case n > l.fed[key]:
		return fmt.Errorf("counted twice: key %q has reached %d, but was fed %d times", key, n, l.fed[key])
	case n == last:
		return fmt.Errorf("written twice: key %q has %d again", key, n)
	case n < last:
		return fmt.Errorf("written twice or gone back: key %q has %d after %d", key, n, last)
	case l.consecutive && n > last+1:
		return fmt.Errorf("lost or out of order: key %q has %d after %d", key, n, last)
	}
	l.seen[key] = n
	return nil
}

// A Checkpoint is all that had been fed at one moment.
type Checkpoint struct {
	// Total is the number of inputs before the checkpoint.
	Total int64
	// CheckReached says what the output still lacks of them. Once nothing more is fed,
	// nil means that the output is exact.
	CheckReached func() error
}

// Checkpoint returns the present moment's.
func (l *Counts) Checkpoint() Checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	fed, total := maps.Clone(l.fed), int64(0)
	for _, n := range fed {
		total += n
	}
	return Checkpoint{total, func() error { return l.reached(fed) }}
}

func (l *Counts) reached(fed map[string]int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	behind, first := 0, ""
	for key, n := range fed {
		if l.seen[key] < n {
			if behind++; behind == 1 || key < first {
				first = key
			}
		}
	}
	if behind == 0 {
		return nil
	}
	return fmt.Errorf("lost or stuck: %d of %d keys are behind, such as %q at %d of %d", behind, len(fed), first, l.seen[first], fed[first])
}
