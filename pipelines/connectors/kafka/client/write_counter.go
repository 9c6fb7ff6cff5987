package client

import (
	"maps"
	"slices"
	"sync"
)

// A WriteCounter counts, for each topic, the commits of this process that wrote to it.
type WriteCounter struct {
	mu      sync.Mutex
	commits map[string]int
}

func newWriteCounter() (*WriteCounter, error) { return &WriteCounter{commits: map[string]int{}}, nil }

func (w *WriteCounter) add(topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, topic := range topics {
		w.commits[topic]++
	}
}

// CountCommits returns the number of commits that wrote to topic.
func (w *WriteCounter) CountCommits(topic string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.commits[topic]
}

// ListTopics returns the topics that any commit wrote to.
func (w *WriteCounter) ListTopics() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.commits))
}
