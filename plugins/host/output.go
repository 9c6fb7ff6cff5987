package host

import (
	"bytes"
)

// maxLine is where a line of a plugin's output is split.
const maxLine = 8 << 10

// A lineWriter calls line for each line that is written to it, but for blank ones.
type lineWriter struct {
	line    func(string)
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		room := rest[:min(len(rest), maxLine-len(w.pending))]
		piece, _, ended := bytes.Cut(room, []byte("\n"))
		w.pending, rest = append(w.pending, piece...), rest[len(piece):]
		if ended {
			rest = rest[1:]
		}
		if ended || len(w.pending) == maxLine {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimRight(w.pending, " \t\r"); len(line) > 0 {
		w.line(string(line))
	}
	w.pending = w.pending[:0]
}
