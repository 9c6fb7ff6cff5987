package file

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// minWriteSize is how much an output buffers, so that locking and checking its file cost little.
	minWriteSize = 128 << 10
	// maxHeaderSize is how much of a table is read to learn its columns.
	maxHeaderSize = 1 << 20
	// maxWriteAttempts bounds how often one write follows a file that keeps changing.
	maxWriteAttempts = 20
)

var errUnstablePath = fmt.Errorf("it was moved, deleted or truncated during each of %d attempts", maxWriteAttempts)

// An output is one path that a sink appends to, whichever file is there. The pool's mutex guards it.
type output struct {
	pool                *filePool
	path, canonicalPath string
	lastUse             uint64

	// At most one of these is set: stream for a pipe or a device. Neither is after a rotation.
	file   *appendFile
	stream *os.File
	isOpen bool

	// layout is nil until the output is known to be a table with a header.
	layout *csv.Layout
	// pending contains whole records that are not written yet, in that layout.
	pending []byte
	// multiline is set once a record has held a line break.
	multiline bool

	// These are the file's sizes at the last flush, and when it was last seen intact.
	committedEnd, verifiedEnd int64
	verifiedAt                time.Time
}

// add buffers runs of encoded records, using scratch to format them.
func (o *output) add(runs [][]record.Record, scratch *[]byte) (err error) {
	if o.layout == nil && (!o.isOpen || o.pool.style.table != nil) {
		if err := o.open(o.pool.style.header(runs[0])); err != nil {
			return err
		}
	}
	lines, recordCount := (*scratch)[:0], 0
	for _, run := range runs {
		if lines, err = appendLines(lines, o.layout, run); err != nil {
			return err
		}
		recordCount += len(run)
	}
	o.multiline = o.multiline || bytes.Count(lines, []byte("\n")) != recordCount
	if len(o.pending) == 0 && len(lines) >= max(minWriteSize, cap(lines)/2) { // too large to copy
		o.pending, *scratch = lines, o.pool.history.takeBuffer(len(lines))
	} else {
		o.pending, *scratch = append(o.pending, lines...), lines
	}
	return nil
}

// open makes the output ready for records. A table that has no header yet gets this one.
func (o *output) open(header []byte) (err error) {
	for range maxWriteAttempts {
		// The directory may be removed, or the file truncated, at any moment.
		if err = o.tryOpen(header); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errTruncated) {
			break
		}
	}
	return err
}

func (o *output) tryOpen(header []byte) error {
	if !o.isOpen {
		if err := o.openFile(); err != nil {
			return err
		}
	}
	if table := o.pool.style.table; o.stream != nil && table != nil {
		o.layout = table.Layout(header)
		return o.pool.outputs.writeStream(o.stream, header)
	} else if o.stream != nil {
		return nil
	}
	return o.file.withLock(func(size int64) error {
		o.file.readTail(size)
		o.committedEnd, o.verifiedEnd, o.verifiedAt = size, size, time.Now()
		if o.pool.style.table == nil {
			return nil
		}
		return o.loadLayout(size, header)
	})
}

func (o *output) openFile() (err error) {
	if err := o.pool.check(o.path); err != nil {
		return err
	}
	o.canonicalPath = canonical(o.path)
	o.pool.markDirectoryDirty(o.canonicalPath)
	if err := os.MkdirAll(filepath.Dir(o.path), 0o777); err != nil {
		return err
	}
	if err := o.pool.outputs.claim(o.canonicalPath, o.pool); err != nil {
		return err
	}
	var file *os.File
	var info fs.FileInfo
	if o.pool.replace {
		file, err = o.pool.temporaries.open(o.canonicalPath)
	} else {
		file, err = openForAppend(o.path, os.O_CREATE)
	}
	if err == nil {
		info, err = file.Stat()
	}
	switch {
	case err != nil:
		file.Close()
		o.pool.outputs.release(o.canonicalPath)
		return err
	case info.Mode().IsRegular():
		o.file = newAppendFile(file, info, o.pool.replace)
	default:
		o.stream = file
	}
	o.isOpen = true
	return nil
}

// loadLayout runs under the file's lock, so that all who share the file agree on one header.
func (o *output) loadLayout(size int64, header []byte) error {
	head, err := io.ReadAll(io.NewSectionReader(o.file, 0, min(size, maxHeaderSize)))
	if err != nil {
		return fmt.Errorf("its header cannot be read: %w", withoutPath(err))
	}
	if first, _ := cutLine(head); !utf8.Valid(first) {
		return errors.New("its header is not UTF-8, as the new rows would be")
	}
	layout := o.pool.style.table.Layout(head)
	if layout == nil && header != nil {
		if _, err := o.file.append(size, header, true); err != nil {
			return err
		}
		layout = o.pool.style.table.Layout(header)
	} else if layout != nil && o.file.lacksLineEnding(size) && layout.EndsInsideQuotes(io.NewSectionReader(o.file, 0, size)) {
		return errors.New("it ends inside a quoted cell, which would enclose the new rows; complete or remove its last row")
	}
	if len(o.pending) > 0 {
		if o.pending, err = layout.Convert(o.pending, o.layout); err != nil {
			return err
		}
	}
	o.layout = layout
	return nil
}

// writePending returns when all records so far are in the file that is at the path.
func (o *output) writePending() error {
	for range maxWriteAttempts {
		if err := o.checkRotation(); err != nil || len(o.pending) == 0 {
			return err
		}
		if !o.isOpen { // the new file continues the columns of the rotated one
			if err := o.open(o.pool.style.repeatHeader(o.layout)); err != nil {
				return err
			}
		}
		if o.stream != nil {
			lines := o.pending
			o.pending = lines[:0]
			return o.pool.outputs.writeStream(o.stream, lines)
		}
		err := o.file.withLock(o.appendPending)
		if errors.Is(err, errTruncated) && !o.pool.replace {
			err = o.abandonFile(fileTruncated)
		}
		if err != nil {
			return err
		}
	}
	return errUnstablePath
}

func (o *output) appendPending(size int64) error {
	if o.file.lacksLineEnding(size) && !o.layout.EndsRowsWithCR() {
		offset, err := o.file.append(size, []byte("\n"), false)
		if err != nil {
			return err
		}
		size = offset + 1
	}
	offset, err := o.file.append(size, o.pending, o.multiline)
	if err != nil {
		return err
	}
	if !o.pool.replace {
		o.pool.history.add(writtenChunk{o.file, offset, o.pending, time.Now()})
	}
	o.pending = nil
	return nil
}

// flush returns when all records so far are durable in a file that was still intact after the fsync.
func (o *output) flush() error {
	for range maxWriteAttempts {
		if err := o.writePending(); err != nil || o.file == nil || !o.file.unsynced {
			return err
		}
		if err := o.file.sync(); err != nil {
			return err
		}
	}
	return errUnstablePath
}

// closeFile syncs first, because a later flush cannot.
func (o *output) closeFile() error {
	if !o.isOpen {
		return nil
	}
	o.isOpen = false
	defer o.pool.outputs.release(o.canonicalPath)
	if o.stream != nil {
		return o.stream.Close()
	}
	return cmp.Or(o.file.sync(), o.file.Close())
}
