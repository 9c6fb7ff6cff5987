package file

import (
	"errors"
	"io"
	"os"
	"sync"
)

// outputs prevents conflicting writes by the sinks of one process.
type outputs struct {
	// streamMutex is held for each write to a stream, so that lines never interleave.
	streamMutex sync.Mutex

	mu sync.Mutex
	// claims is keyed by canonical path.
	claims map[string]claim
}

// A claim counts the sinks that append to a file, or names the one that replaces it.
type claim struct {
	appenders int
	replacer  *filePool
}

// writeStream writes whole lines to a pipe, a device or the standard output.
func (o *outputs) writeStream(w io.Writer, lines []byte) error {
	o.streamMutex.Lock()
	defer o.streamMutex.Unlock()
	n, err := w.Write(lines)
	if file, ok := w.(*os.File); ok && err != nil {
		undoWrite(file, n) // the standard output may be redirected to a file
	}
	return err
}

func (o *outputs) isClaimed(path string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.claims[path] != claim{}
}

// claim refuses to share a file that is replaced: one sink's lines would be lost.
// A replacer's claim is permanently; an appender's lasts until it calls release.
func (o *outputs) claim(path string, by *filePool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.claims[path]
	switch {
	case c.replacer != nil && c.replacer != by, by.replace && c.appenders > 0:
		return errors.New("another sink writes to it too, which replace does not allow")
	case by.replace:
		c.replacer = by
	default:
		c.appenders++
	}
	if o.claims == nil {
		o.claims = map[string]claim{}
	}
	o.claims[path] = c
	return nil
}

func (o *outputs) release(path string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.claims[path]
	c.appenders = max(0, c.appenders-1)
	if o.claims[path] = c; c == (claim{}) {
		delete(o.claims, path)
	}
}
