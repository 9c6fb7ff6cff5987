package file

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// tailSize is how many bytes are compared to detect that a file was truncated and has grown again.
	tailSize = 256
	// maxWriteDelay bounds the time from storing an intent to the mtime that its write sets.
	maxWriteDelay = 10 * time.Second
)

var errTruncated = errors.New("the file was truncated by another program")

// writeFile is replaced by tests that inject a crash or a rotation.
var writeFile = (*os.File).Write

// An appendFile is an open regular file that contains only whole records, whichever
// of the processes that append to it crashes.
type appendFile struct {
	*os.File
	// identity remains valid after Close.
	identity fs.FileInfo
	// intents is nil for a temporary file, which no restart continues.
	intents intentStore

	// end is the size at which this process last left the file, and tail the bytes before that.
	end      int64
	tail     []byte
	unsynced bool

	// These describe the file's last write that the sink's history no longer holds.
	evictedEnd       int64
	evictedWriteTime time.Time
}

func newAppendFile(file *os.File, info fs.FileInfo, temporary bool) *appendFile {
	f := &appendFile{File: file, identity: info}
	if !temporary {
		f.intents = newIntentStore(file)
	}
	return f
}

// openForAppend also requests read access, except for a pipe, whose writer must not be its reader.
func openForAppend(path string, flags int) (*os.File, error) {
	if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
		if file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|flags, 0o666); err == nil {
			return file, nil
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|flags, 0o666)
}

// withLock waits for the file's lock, removes a torn write, and calls operation with the file's size.
func (f *appendFile) withLock(operation func(size int64) error) error {
	// Without the lock, another process's write in progress would look torn.
	locked := f.intents != nil && lockFile(f.File, true) == nil
	if locked {
		defer unlockFile(f.File)
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	if locked {
		if size, err = f.removeTornWrite(info); err != nil {
			return err
		}
	}
	return operation(size)
}

func (f *appendFile) removeTornWrite(info fs.FileInfo) (size int64, err error) {
	intent, found := loadIntent(f.intents)
	if size = info.Size(); !found || size == intent.End {
		return size, nil
	}
	if offset, torn := intent.findTornWrite(f, info); torn {
		if size, err = offset, truncateFile(f.File, offset); err != nil {
			return 0, err
		}
	}
	return size, f.syncLocked()
}

// append writes whole records, and returns their offset. The caller holds the lock.
// After any error, including errTruncated, no byte of data is in the file.
func (f *appendFile) append(size int64, data []byte, multiline bool) (offset int64, err error) {
	if f.isTruncated(f.File) {
		return 0, errTruncated
	}
	intent := f.beginWrite(size, data, multiline)
	f.unsynced = true
	if n, err := writeFile(f.File, data); err != nil {
		undoWrite(f.File, n)
		return 0, err
	}
	end, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if offset = end - int64(len(data)); offset < size { // the rows may now lack their header
		undoWrite(f.File, len(data))
		f.end = size
		return 0, errTruncated
	}
	f.end, f.tail = end, append(f.tail[:0], data[max(0, len(data)-tailSize):]...)
	f.endWrite(intent)
	return offset, nil
}

func (f *appendFile) beginWrite(size int64, data []byte, multiline bool) writeIntent {
	if f.intents == nil {
		return writeIntent{}
	}
	start := writeStart{Offset: size}
	copy(start.Prefix[:], data)
	intent, found := loadIntent(f.intents)
	if !found || intent.End != size {
		intent = writeIntent{First: start}
	}
	intent.Last, intent.End, intent.Multiline = start, size+int64(len(data)), intent.Multiline || multiline
	intent.MaxModTime = time.Now().Add(maxWriteDelay).UnixNano()
	saveIntent(f.intents, intent)
	return intent
}

// endWrite stores the exact mtime, so that no later edit passes for a torn write.
func (f *appendFile) endWrite(intent writeIntent) {
	if f.intents == nil {
		return
	}
	if info, err := f.Stat(); err == nil {
		intent.MaxModTime = info.ModTime().UnixNano()
		saveIntent(f.intents, intent)
	}
}

// undoWrite removes the byteCount bytes that were last written to a regular file,
// unless another program has written after them.
func undoWrite(file *os.File, byteCount int) {
	end, err := file.Seek(0, io.SeekCurrent)
	if info := statStream(file); err == nil && byteCount > 0 && info != nil && info.Mode().IsRegular() && info.Size() == end {
		_ = truncateFile(file, end-int64(byteCount))
	}
}

// readTail sets end and tail from a file of that size. tail is empty if the file cannot be read.
func (f *appendFile) readTail(size int64) {
	tail := make([]byte, min(size, tailSize))
	n, _ := f.ReadAt(tail, size-int64(len(tail)))
	f.end, f.tail = size, tail[:n]
}

// isTruncated reports whether file, which is f or a later handle, lacks bytes that f had at its last write.
func (f *appendFile) isTruncated(file *os.File) bool {
	var actual [tailSize]byte
	n, err := file.ReadAt(actual[:len(f.tail)], f.end-int64(len(f.tail)))
	if len(f.tail) > 0 && (err == nil || errors.Is(err, io.EOF)) {
		return !bytes.Equal(actual[:n], f.tail)
	}
	info, err := file.Stat()
	return err == nil && info.Size() < f.end
}

// lacksLineEnding reports whether a file of that size ends inside a line.
func (f *appendFile) lacksLineEnding(size int64) bool {
	var last [1]byte
	n, _ := f.ReadAt(last[:], size-1)
	return n == 1 && last[0] != '\n'
}

func (f *appendFile) sync() error {
	if !f.unsynced {
		return nil
	}
	return f.withLock(func(int64) error { return f.syncLocked() })
}

// syncLocked needs the lock, so that no intent ever covers a committed record.
func (f *appendFile) syncLocked() error {
	f.unsynced = false
	err := f.Sync()
	if err == nil && f.intents != nil {
		f.intents.remove()
	}
	return err
}

// repairFile removes a torn write from the file at path, as best it can.
func repairFile(path string) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := openForAppend(path, 0)
	if err != nil {
		return
	}
	defer file.Close()
	f := newAppendFile(file, nil, false)
	_ = f.withLock(func(int64) error { return f.syncLocked() })
}
