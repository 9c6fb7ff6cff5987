package main

import (
	"bytes"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// wordcount counts in memory and emits the changed totals with each commit.
// One process needs no shuffle, and the output contains all that a changelog would.
type wordcount struct {
	counters map[string]*counter
	changed  []*counter
}

type counter struct {
	word           []byte
	count, emitted int64
}

func (w *wordcount) process(r *kgo.Record, _ func(*kgo.Record)) error {
	for word := range bytes.SplitSeq(r.Value, []byte{' '}) {
		c := w.counters[string(word)]
		if c == nil {
			c = &counter{word: bytes.Clone(word)}
			w.counters[string(word)] = c
		}
		if c.count == c.emitted {
			w.changed = append(w.changed, c)
		}
		c.count++
	}
	r.Recycle()
	return nil
}

func (w *wordcount) flush(emit func(*kgo.Record)) {
	for _, c := range w.changed {
		c.emitted = c.count
		emit(&kgo.Record{Key: c.word, Value: strconv.AppendInt(nil, c.count, 10)})
	}
	w.changed = w.changed[:0]
}
