package console

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"sync"
)

// NewHandler returns a handler that writes lines of text, or of JSON.
func NewHandler(w io.Writer, level slog.Level, asJSON bool) slog.Handler {
	if !asJSON {
		return slog.NewTextHandler(w, &slog.HandlerOptions{Level: level})
	}
	return slog.NewJSONHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Value.Kind() == slog.KindDuration {
			a.Value = slog.StringValue(a.Value.String()) // not bare nanoseconds
		}
		return a
	}})
}

const recentLines = 50

// Recent keeps the latest warnings and errors.
type Recent struct {
	mu    sync.Mutex
	lines []json.RawMessage
}

// Handler returns the handler that fills r.
func (r *Recent) Handler() slog.Handler { return NewHandler(r, slog.LevelWarn, true) }

// Write takes one whole line.
func (r *Recent) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = slices.Insert(r.lines[:min(len(r.lines), recentLines-1)], 0, bytes.Clone(line))
	return len(line), nil
}

// Lines returns the newest first.
func (r *Recent) Lines() []json.RawMessage {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines)
}
