package file

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pipectl/pipectl/schema"
)

// A sink's history is bounded by both of these.
const (
	maxHistorySize schema.Size = 16 << 20
	maxHistoryAge              = time.Minute
)

// chunkOverhead is roughly the memory that a writtenChunk takes beside its data.
const chunkOverhead = 80

// A writtenChunk is the whole records of one write.
type writtenChunk struct {
	file      *appendFile
	offset    int64
	data      []byte
	writtenAt time.Time
}

func (c writtenChunk) endOffset() int64 { return c.offset + int64(len(c.data)) }

// A writeHistory contains a sink's latest writes, oldest first, so that those which
// a rotation destroys can be repeated.
type writeHistory struct {
	chunks []writtenChunk
	size   schema.Size
	// spare is the buffer of an evicted chunk, or nil.
	spare []byte
}

func (h *writeHistory) add(chunk writtenChunk) {
	h.chunks = append(h.chunks, chunk)
	h.size += schema.Size(cap(chunk.data) + chunkOverhead)
	h.evict(chunk.writtenAt)
}

// evict keeps the latest chunk whatever its size.
func (h *writeHistory) evict(now time.Time) {
	for len(h.chunks) > 0 {
		oldest := h.chunks[0]
		if (h.size <= maxHistorySize || len(h.chunks) == 1) && now.Sub(oldest.writtenAt) <= maxHistoryAge {
			return
		}
		oldest.file.evictedEnd, oldest.file.evictedWriteTime = oldest.endOffset(), oldest.writtenAt
		h.size -= schema.Size(cap(oldest.data) + chunkOverhead)
		h.spare = oldest.data[:0]
		h.chunks[0], h.chunks = writtenChunk{}, h.chunks[1:]
	}
}

// takeBuffer returns an empty buffer for about size bytes.
func (h *writeHistory) takeBuffer(size int) (buffer []byte) {
	if buffer, h.spare = h.spare, nil; cap(buffer) < size || cap(buffer) > 2*size {
		buffer = make([]byte, 0, size+size/8)
	}
	return buffer
}

func (h *writeHistory) listChunks(file *appendFile) (chunks []writtenChunk) {
	for _, chunk := range h.chunks {
		if chunk.file == file {
			chunks = append(chunks, chunk)
		}
	}
	return chunks
}

// findRotatedCopy looks for a copy of path such as out.csv.1 or old/out-2024.csv.gz,
// and returns the offset up to which that has the chunks.
func findRotatedCopy(path string, chunks []writtenChunk, exclude func(path string) bool) (copiedEnd int64, found bool) {
	if len(chunks) == 0 {
		return 0, false
	}
	directory, name := filepath.Split(path)
	pattern := escapeGlob(strings.TrimSuffix(name, filepath.Ext(name))) + "[^a-zA-Z0-9]*"
	beside, _ := filepath.Glob(filepath.Join(escapeGlob(directory), pattern))
	below, _ := filepath.Glob(filepath.Join(escapeGlob(directory), "*", pattern))
	earliest := chunks[0].writtenAt.Add(-time.Second) // an mtime may be rounded down
	for _, candidate := range append(beside, below...) {
		info, err := os.Lstat(candidate)
		if err == nil && candidate != path && info.Mode().IsRegular() && info.ModTime().After(earliest) && !exclude(candidate) {
			copiedEnd = max(copiedEnd, measureCopy(candidate, chunks))
		}
	}
	return copiedEnd, copiedEnd > chunks[0].offset
}

// measureCopy returns the offset up to which the file at path has the chunks, or 0 if it has other bytes.
func measureCopy(path string, chunks []writtenChunk) (offset int64) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	var content io.Reader = file
	if decompress := findDecompressor(path); decompress != nil {
		content, err = decompress(file)
	} else {
		offset, err = file.Seek(chunks[0].offset, io.SeekStart)
	}
	if err != nil {
		return 0
	}
	for _, chunk := range chunks {
		if _, err := io.CopyN(io.Discard, content, chunk.offset-offset); err != nil {
			break
		}
		actual := make([]byte, len(chunk.data))
		n, _ := io.ReadFull(content, actual)
		if !bytes.HasPrefix(chunk.data, actual[:n]) {
			return 0
		}
		offset = chunk.offset + int64(n)
	}
	return offset
}
