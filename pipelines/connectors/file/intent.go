package file

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A writeIntent describes the writes to a file since its last fsync. It is stored
// before each write, and is the only evidence on which a sink removes bytes: by its
// content, a torn row cannot be told from a user's last line that lacks a line ending.
//
// Its fields are stored in order, little-endian, and fit in an ext4 inode.
type writeIntent struct {
	// First and Last are the starts of the first and of the last write.
	First, Last writeStart
	// End is the file's size when the last write is complete.
	End int64
	// MaxModTime is in Unix nanoseconds. A later mtime means that another program has changed the file.
	MaxModTime int64
	// Multiline is set if a line break may lie inside a record.
	Multiline bool
}

// A writeStart is the offset of a write, and its first bytes, padded with zeros.
type writeStart struct {
	Offset int64
	Prefix [12]byte
}

func (w writeStart) matches(file io.ReaderAt) bool {
	var actual [len(w.Prefix)]byte
	n, _ := file.ReadAt(actual[:len(bytes.TrimRight(w.Prefix[:], "\x00"))], w.Offset)
	return bytes.HasPrefix(w.Prefix[:], actual[:n])
}

// findTornWrite returns the offset of a write that ends inside a record, if there is one.
func (w *writeIntent) findTornWrite(file io.ReaderAt, info fs.FileInfo) (offset int64, found bool) {
	size, start := info.Size(), w.Last
	if size < start.Offset { // a power loss has also discarded earlier writes
		start = w.First
	}
	if size <= start.Offset || size >= w.End || info.ModTime().UnixNano() > w.MaxModTime || !w.First.matches(file) || !start.matches(file) {
		return 0, false
	}
	var last [1]byte
	_, err := file.ReadAt(last[:], size-1)
	return start.Offset, err == nil && (w.Multiline || last[0] != '\n')
}

// An intentStore contains one file's encoded write intent. It is best effort: a file
// that can be appended to must stay writable even if no intent can be stored.
type intentStore interface {
	// load returns nil if nothing is stored.
	load() []byte
	save(data []byte)
	remove()
}

func loadIntent(store intentStore) (intent writeIntent, found bool) {
	data := store.load()
	if data == nil {
		return intent, false
	}
	_, err := binary.Decode(data, binary.LittleEndian, &intent)
	return intent, err == nil
}

func saveIntent(store intentStore, intent writeIntent) {
	data, _ := binary.Append(nil, binary.LittleEndian, intent) // fails only for a type of variable size
	store.save(data)
}

// A sidecarStore is the path of a hidden file beside the output.
type sidecarStore string

func newSidecarStore(path string) sidecarStore {
	directory, name := filepath.Split(canonical(path))
	return sidecarStore(filepath.Join(directory, "."+name+".pipectl"))
}

func (s sidecarStore) load() []byte {
	data, _ := os.ReadFile(string(s))
	return data
}

// save overwrites in place, so that a crash never leaves the sidecar empty.
func (s sidecarStore) save(data []byte) {
	if file, err := os.OpenFile(string(s), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.Write(data)
		file.Close()
	}
}

func (s sidecarStore) remove() { os.Remove(string(s)) }
