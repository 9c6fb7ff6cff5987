package console

import (
	"io"
	"strings"
	"sync"
)

// A Screen keeps a status line below all that is written to a terminal. It
// needs nothing of the terminal but a carriage return.
type Screen struct {
	terminal io.Writer
	width    func() int

	mu sync.Mutex
	// shown is the width of the status line that is on the screen.
	shown int
	// midLine is set while someone's line is unfinished.
	midLine bool
}

// NewScreen returns a screen whose status line goes to terminal.
func NewScreen(terminal io.Writer, width func() int) *Screen {
	return &Screen{terminal: terminal, width: width}
}

// Above returns a writer that clears the status line before it writes to w.
func (s *Screen) Above(w io.Writer) io.Writer { return above{s, w} }

type above struct {
	screen *Screen
	w      io.Writer
}

func (a above) Write(data []byte) (int, error) {
	s := a.screen
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draw(""); len(data) > 0 {
		s.midLine = data[len(data)-1] != '\n'
	}
	return a.w.Write(data)
}

// show replaces the status line, or with "" takes it away.
func (s *Screen) show(status string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.midLine {
		s.draw(status)
	}
}

func (s *Screen) draw(status string) {
	if status == "" && s.shown == 0 {
		return
	}
	// A line that wrapped could not be taken back.
	line := []rune(status)
	line = line[:min(len(line), max(s.width()-1, 0))]
	_, _ = io.WriteString(s.terminal, "\r"+string(line)+strings.Repeat(" ", max(s.shown-len(line), 0))+"\r")
	s.shown = len(line)
}
