package checker

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// Windows follows a pipeline that counts and sums in hopping windows, and gives
// each one's final result. Times are milliseconds. It is safe for concurrent use.
type Windows struct {
	size, advance, grace int64

	mu sync.Mutex
	// watermarks has the highest time that each input partition was fed.
	watermarks []int64
	// pending holds the windows that have not come out yet, and seen the others.
	pending map[window]result
	seen    map[window]bool
	events  int64
}

type window struct {
	key   string
	start int64
}

func (w window) String() string { return fmt.Sprintf("the window of key %q from %d", w.key, w.start) }

type result struct{ Count, Sum int64 }

// Hopping checks windows over an input with that many partitions.
func Hopping(size, advance, grace int64, partitions int) *Windows {
	return &Windows{
		size: size, advance: advance, grace: grace,
		watermarks: make([]int64, partitions), pending: map[window]result{}, seen: map[window]bool{},
	}
}

// Feed notes an event before it is sent, in the order of its partition.
func (l *Windows) Feed(partition int, key string, time, amount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events++
	l.watermarks[partition] = max(l.watermarks[partition], time)
	for start := time - time%l.advance; start+l.size > time; start -= l.advance {
		if w := (window{key, start}); !l.isExpired(w, l.watermarks[partition]) {
			l.pending[w] = result{l.pending[w].Count + 1, l.pending[w].Sum + amount}
		}
	}
}

func (l *Windows) isExpired(w window, watermark int64) bool {
	return w.start+l.size <= watermark-l.grace
}

// Observe takes the next committed record of the output, and says what is wrong with it.
func (l *Windows) Observe(key, value string) error {
	var got struct {
		Start int64
		result
	}
	if err := json.Unmarshal([]byte(value), &got); err != nil {
		return fmt.Errorf("corrupt: key %q has the value %q", key, value)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	w := window{key, got.Start}
	switch expected, known := l.pending[w]; {
	case l.seen[w]:
		return fmt.Errorf("written twice: %s", w)
	case !known:
		return fmt.Errorf("unexpected: %s has only late events, or none", w)
	case !l.isExpired(w, slices.Min(l.watermarks)):
		return fmt.Errorf("closed early: %s, with the watermarks at %v", w, l.watermarks)
	case got.result != expected:
		return fmt.Errorf("wrong: %s has %+v, not %+v", w, got.result, expected)
	}
	delete(l.pending, w)
	l.seen[w] = true
	return nil
}

// Checkpoint returns the present moment's, which is reached when every window that is over has come out.
func (l *Windows) Checkpoint() Checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	low := slices.Min(l.watermarks)
	return Checkpoint{l.events, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		for w := range l.pending {
			if l.isExpired(w, low) {
				return fmt.Errorf("lost or stuck: %s, with the lowest watermark at %d", w, low)
			}
		}
		return nil
	}}
}

// Closed is the number of results so far.
func (l *Windows) Closed() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.seen)
}
