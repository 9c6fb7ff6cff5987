// Package console writes a run's standard error: its log, and on a terminal its progress.
package console

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// unfolded is how many lines of a kind are written before folding begins.
	unfolded = 3
	// samplingPeriod is how often a sampled kind of line is written. A period without any ends the sampling.
	samplingPeriod = 10 * time.Second
)

// A SamplingHandler is a log handler that samples repeated warnings and errors, writing one line
// for each period: the latest, with the number of occurrences.
//
// Lines are of one kind if they have the same message and name the same components. Those
// that name a record come from log and audit steps, and are never sampled.
type SamplingHandler struct {
	slog.Handler
	// names contains what WithAttrs has named.
	names string
	folds *samplerState
}

type samplerState struct {
	// mu is held while a sampled line is written, so that none follows Flush.
	mu    sync.Mutex
	kinds map[string]*sampleWindow
}

type sampleWindow struct {
	seen, held int
	latest     slog.Record
	handler    slog.Handler
	timer      *time.Timer
}

// NewSamplingHandler returns a handler that writes to next.
func NewSamplingHandler(next slog.Handler) *SamplingHandler {
	return &SamplingHandler{Handler: next, folds: &samplerState{kinds: map[string]*sampleWindow{}}}
}

// WithAttrs implements [slog.Handler].
func (f *SamplingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	names := f.names
	for _, a := range attrs {
		names += findName(a)
	}
	return &SamplingHandler{f.Handler.WithAttrs(attrs), names, f.folds}
}

// WithGroup implements [slog.Handler].
func (f *SamplingHandler) WithGroup(name string) slog.Handler {
	return &SamplingHandler{f.Handler.WithGroup(name), f.names, f.folds}
}

// findName returns "" for a detail that may differ between repeats.
func findName(a slog.Attr) string {
	switch a.Key {
	case "pipeline", "source", "step", "interceptor", "sink", "plugin", "topic", "column", "gap":
		return "\x00" + a.Value.String()
	default:
		return ""
	}
}

// Handle implements [slog.Handler].
func (f *SamplingHandler) Handle(ctx context.Context, line slog.Record) error {
	if line.Level >= slog.LevelWarn {
		kind, trail := line.Message+f.names, false
		for a := range line.Attrs {
			kind, trail = kind+findName(a), trail || a.Key == "record"
		}
		if !trail && f.folds.suppress(kind, line, f.Handler) {
			return nil
		}
	}
	return f.Handler.Handle(ctx, line)
}

// suppress reports whether it has taken the line.
func (all *samplerState) suppress(kind string, line slog.Record, handler slog.Handler) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.kinds[kind]
	if f == nil {
		f = &sampleWindow{}
		f.timer = time.AfterFunc(samplingPeriod, func() { all.endPeriod(kind, f) })
		all.kinds[kind] = f
	}
	if f.seen++; f.seen <= unfolded {
		return false
	}
	f.held, f.latest, f.handler = f.held+1, line.Clone(), handler
	return true
}

func (all *samplerState) endPeriod(kind string, f *sampleWindow) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if f.held == 0 {
		delete(all.kinds, kind)
		return
	}
	f.write()
	f.timer.Reset(samplingPeriod)
}

func (f *sampleWindow) write() {
	if f.held > 0 {
		f.latest.AddAttrs(slog.Int("times", f.held))
		f.held = 0
		_ = f.handler.Handle(context.Background(), f.latest) // as a Logger does
	}
}

// Flush writes the lines that are held.
func (f *SamplingHandler) Flush() {
	all := f.folds
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(all.kinds)) {
		all.kinds[kind].timer.Stop()
		all.kinds[kind].write()
	}
	clear(all.kinds)
}
