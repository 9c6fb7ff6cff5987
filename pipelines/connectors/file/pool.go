package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// maxOpenFiles is how many files one sink holds open.
	maxOpenFiles = 128
	// pollInterval is the longest that records stay buffered, or a rotation goes unnoticed.
	pollInterval = 100 * time.Millisecond
)

// A filePool contains the outputs of one sink, which the writers of all its
// pipeline's sources share.
type filePool struct {
	pipeline *pipelines.Pipeline
	outputs  *outputs
	style    style
	replace  bool
	pattern  outputPattern

	background     sync.WaitGroup
	stopBackground context.CancelFunc

	mu   sync.Mutex
	open map[string]*output
	// evicted contains the outputs that were closed since the last flush, which must check them once more.
	evicted     []*output
	uses        uint64
	history     writeHistory
	temporaries temporaryFiles
	// changed contains the directories with entries that are not durable yet.
	changed map[string]bool
	// failure is the first failed write. No later flush succeeds, for any source.
	failure error
	// isFailureReported is set once a writer has got failure, which close then does not repeat.
	isFailureReported bool
}

func newFilePool(p *pipelines.Pipeline, o *outputs, s style, pattern outputPattern, replace bool) *filePool {
	return &filePool{
		pipeline: p, outputs: o, style: s, replace: replace, pattern: pattern,
		open: map[string]*output{}, changed: map[string]bool{}, temporaries: temporaryFiles{manifestDirectory: pattern.baseDirectory},
	}
}

// startBackground starts the cleanup after an earlier crash, and the polling. Later calls do nothing.
func (p *filePool) startBackground() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopBackground != nil {
		return
	}
	var ctx context.Context
	ctx, p.stopBackground = context.WithCancel(context.Background())
	p.background.Go(func() { p.pattern.cleanUpAfterCrash(p.replace) })
	p.background.Go(func() {
		ticker := time.NewTicker(pollInterval)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				p.poll(now)
			case <-ctx.Done():
				return
			}
		}
	})
}

// poll writes buffered records, and repeats those that a rotation has destroyed while no record came.
func (p *filePool) poll(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.evict(now)
	for _, o := range p.open {
		if p.failure != nil || len(o.pending) == 0 && len(p.history.chunks) == 0 {
			continue
		}
		// Repeated records may be committed already, so they cannot wait for a flush.
		file := o.file
		if p.fail(o, o.writePending()); p.failure == nil && o.file != file {
			p.fail(o, o.flush())
			p.syncDirectories()
		}
	}
}

// fail keeps the first error that is not nil.
func (p *filePool) fail(o *output, err error) {
	p.failure = cmp.Or(p.failure, newWriteError(o.path, err))
}

func (p *filePool) reportFailure() error {
	p.isFailureReported = p.failure != nil
	return p.failure
}

// check returns an error if path is not writable, as far as that is detectable without creating it.
func (p *filePool) check(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a directory")
	case isInput(p.pipeline, info):
		return errors.New("this pipeline also reads it")
	case p.replace && !info.Mode().IsRegular():
		return errors.New("only a regular file can be replaced")
	}
	return nil
}

// isInUse reports whether a canonical path is an output of this process, or an input of the pipeline.
func (p *filePool) isInUse(path string) bool {
	info, _ := os.Stat(path)
	return p.outputs.isClaimed(path) || isInput(p.pipeline, info)
}

// append adds runs of encoded records to the file at path, which it creates if need be.
func (p *filePool) append(path string, runs [][]record.Record, scratch *[]byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.getOutput(path)
	if p.failure != nil {
		return p.reportFailure()
	}
	if err := o.add(runs, scratch); err != nil {
		return newWriteError(path, err)
	}
	if len(o.pending) >= minWriteSize || o.stream != nil {
		p.fail(o, o.writePending())
	}
	return p.reportFailure()
}

func (p *filePool) getOutput(path string) *output {
	o := p.open[path]
	if o == nil {
		if len(p.open) >= maxOpenFiles {
			p.evictOutput()
		}
		o = &output{pool: p, path: path}
		p.open[path] = o
	}
	p.uses++
	o.lastUse = p.uses
	return o
}

// evictOutput closes the least recently used output.
func (p *filePool) evictOutput() {
	o := slices.MinFunc(slices.Collect(maps.Values(p.open)), func(a, b *output) int { return cmp.Compare(a.lastUse, b.lastUse) })
	delete(p.open, o.path)
	if p.fail(o, cmp.Or(o.writePending(), o.closeFile())); o.file != nil && !p.replace {
		p.evicted = append(p.evicted, o)
	}
}

// markDirectoryDirty marks the directories that creating path will change.
func (p *filePool) markDirectoryDirty(path string) {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if _, err := os.Lstat(path); err == nil {
			return
		}
		p.changed[parent] = true
	}
}

// flush makes all that was appended durable.
func (p *filePool) flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil {
		return p.reportFailure()
	}
	for _, o := range p.evicted {
		p.fail(o, cmp.Or(o.flush(), o.closeFile()))
	}
	p.evicted = nil
	for _, o := range p.open {
		if p.fail(o, o.flush()); o.file != nil {
			o.committedEnd = o.file.end
		}
	}
	p.syncDirectories()
	return p.reportFailure()
}

func (p *filePool) syncDirectories() {
	for directory := range p.changed {
		syncDirectory(directory)
	}
	clear(p.changed)
}

// close renames the temporary files if all went well, and else removes them.
func (p *filePool) close(succeeded bool) error {
	if p.stopBackground != nil {
		p.stopBackground()
		p.background.Wait()
	}
	defer p.temporaries.removeAll()
	wasReported := p.isFailureReported
	_ = p.flush() // its error is p.failure
	for _, o := range p.open {
		p.fail(o, o.closeFile())
	}
	switch {
	case p.failure == nil && succeeded:
		return p.temporaries.renameAll()
	case wasReported && !succeeded:
		return nil
	default:
		return p.failure
	}
}

// syncDirectory is best effort: Windows and some file systems cannot sync a directory.
func syncDirectory(path string) {
	if directory, err := os.Open(path); err == nil {
		_ = directory.Sync()
		directory.Close()
	}
}

// newWriteError returns nil if err is nil.
func newWriteError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
}
