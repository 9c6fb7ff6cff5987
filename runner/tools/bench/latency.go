package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A thousandth of the rate is sent each millisecond.
	pacedRate = 10_000
	// The first records at that rate are not timed, since a JVM compiles again for it.
	pacedUntimed = 5 * pacedRate
	pacedRecords = pacedUntimed + 15*pacedRate
	idleTime     = 5 * time.Second
)

var (
	pacedForward = paced(forward, forward.input, func(*kgo.Record) bool { return true })
	// A count has the timestamp of its latest word, so only a word that comes once can be timed.
	pacedWordcount = paced(wordcount, linesWithProbes, func(out *kgo.Record) bool { return bytes.HasPrefix(out.Key, []byte("#")) })
)

func paced(w workload, input func(dataShape) generator, isProbe func(*kgo.Record) bool) workload {
	w.only, w.input, w.isProbe = []string{pipectl.name, streams.name}, input, isProbe
	w.warmup, w.records, w.recordsFor = w.warmup/3, pacedRecords, nil
	return w
}

// linesWithProbes adds a word of its own to every hundredth line.
func linesWithProbes(s dataShape) generator {
	next, n := lines(s), int64(0)
	return func() *kgo.Record {
		r := next()
		if n++; n%100 == 0 {
			r.Value = strconv.AppendInt(append(r.Value, " #"...), n, 10)
		}
		return r
	}
}

// pace produces n records at a steady rate, and times each probe from its sending to a
// reader of committed output. It then measures the idle subject.
func (h *trialRun) pace(ctx context.Context, n int) (m measurement, err error) {
	reader, err := h.followOutput(ctx)
	if err != nil {
		return m, err
	}
	defer reader.Close()
	start, sent := time.Now(), make([]atomic.Int64, n)
	timed := make(chan []time.Duration)
	go func() { timed <- h.timeProbes(ctx, reader, start, sent) }()

	err = h.feed.produceAtRate(ctx, n, func(i int) {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / pacedRate).Truncate(time.Millisecond)))
		sent[i].Store(int64(time.Since(start)))
	})
	if err == nil {
		err = h.waitUntilIdle(ctx)
	}
	if err == nil {
		m, err = h.idle(ctx)
	}
	reader.Close()
	delays := <-timed
	if err != nil || len(delays) == 0 {
		return m, cmp.Or(err, fmt.Errorf("nothing was timed: -records must be above %d", pacedUntimed))
	}
	slices.Sort(delays)
	m.records, m.median, m.p99 = n, delays[len(delays)/2], delays[len(delays)*99/100]
	return m, nil
}

// timeProbes returns when reader is closed. A record's timestamp gives its index in the input.
func (h *trialRun) timeProbes(ctx context.Context, reader *kgo.Client, start time.Time, sent []atomic.Int64) (delays []time.Duration) {
	first := eventTime(int64(h.warmup) + 1)
	for {
		fetches := reader.PollFetches(ctx)
		if fetches.IsClientClosed() || ctx.Err() != nil {
			return delays
		}
		now := time.Since(start)
		for r := range fetches.RecordsAll() {
			if i := r.Timestamp.Sub(first).Milliseconds(); i >= pacedUntimed && h.workload.isProbe(r) {
				delays = append(delays, now-time.Duration(sent[i].Load()))
			}
		}
	}
}

func (h *trialRun) idle(ctx context.Context) (measurement, error) {
	return h.clock(func() error {
		for start := time.Now(); time.Since(start) < idleTime; {
			if err := h.pause(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}
