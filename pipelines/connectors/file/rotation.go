package file

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// copyTruncateWindow is the time assumed between the end of a copy that cannot be
// found and the truncation that follows it.
const copyTruncateWindow = 2 * time.Second

// A fileState is what another program has done to an output's file.
type fileState int

const (
	fileIntact fileState = iota
	fileMoved
	fileDeleted
	fileTruncated
)

// detectState also works after the file was closed, but then reports a move as a deletion.
func (o *output) detectState() fileState {
	atPath, err := os.Stat(o.path)
	isAtPath := err == nil && os.SameFile(atPath, o.file.identity)
	handle := o.file.File
	if isAtPath && !o.isOpen { // a new file may have reused the inode number
		if handle, err = openForAppend(o.path, 0); err != nil {
			return fileDeleted
		}
		defer handle.Close()
	}
	switch {
	case o.file.isTruncated(handle):
		return fileTruncated
	case isAtPath:
		o.verifiedEnd, o.verifiedAt = o.file.end, time.Now()
		return fileIntact
	}
	if info, err := o.file.Stat(); err == nil && hasLinks(info) {
		return fileMoved
	}
	return fileDeleted
}

// checkRotation closes a file that is no longer intact, and puts the records
// that may have been lost with it before the pending ones.
func (o *output) checkRotation() error {
	if o.file == nil || o.pool.replace {
		return nil
	}
	if state := o.detectState(); state != fileIntact {
		return o.abandonFile(state)
	}
	return nil
}

func (o *output) abandonFile(state fileState) error {
	chunks := o.pool.history.listChunks(o.file)
	safeEnd, isRecoverable := o.findSafeEnd(state, chunks)
	if !isRecoverable {
		return fmt.Errorf("another program deleted or truncated it, and records may be lost that are older than the last %s or %s, which the sink keeps; "+
			"rotate it by renaming, as logrotate does without copytruncate", maxHistorySize, maxHistoryAge)
	}
	var lost [][]byte
	for _, chunk := range chunks {
		if chunk.endOffset() > safeEnd {
			lost = append(lost, chunk.data)
		}
	}
	o.pending = slices.Concat(append(lost, o.pending)...)
	err := o.closeFile()
	o.file = nil
	return err
}

// findSafeEnd returns the offset up to which the file's records need not be written
// again, and whether chunks hold all that follow.
func (o *output) findSafeEnd(state fileState, chunks []writtenChunk) (safeEnd int64, isRecoverable bool) {
	if state == fileMoved { // a compressor may have missed a write that followed the move
		return o.verifiedEnd, true
	}
	if copiedEnd, found := findRotatedCopy(o.canonicalPath, chunks, o.pool.isInUse); found {
		return copiedEnd, true
	}
	safeEnd, isRecoverable = o.committedEnd, o.file.evictedEnd <= o.committedEnd
	if state == fileTruncated {
		windowStart := o.verifiedAt.Add(-copyTruncateWindow)
		if i := slices.IndexFunc(chunks, func(c writtenChunk) bool { return c.writtenAt.After(windowStart) }); i >= 0 {
			safeEnd = min(safeEnd, chunks[i].offset)
		}
		isRecoverable = isRecoverable && o.file.evictedWriteTime.Before(windowStart)
	}
	return safeEnd, isRecoverable
}
