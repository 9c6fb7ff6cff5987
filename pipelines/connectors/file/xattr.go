//go:build linux || darwin

package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const intentAttribute = "user.pipectl"

// An attributeStore keeps the write intent in an extended attribute of the file.
type attributeStore struct{ file *os.File }

// newIntentStore falls back to a sidecar where the file system has no extended attributes.
func newIntentStore(file *os.File) intentStore {
	if _, err := unix.Fgetxattr(int(file.Fd()), intentAttribute, nil); errors.Is(err, unix.ENOTSUP) {
		return newSidecarStore(file.Name())
	}
	return attributeStore{file}
}

// hasIntent reports whether the file at path has a write intent, without opening it.
func hasIntent(path string) bool {
	_, err := unix.Getxattr(path, intentAttribute, nil)
	return err == nil || errors.Is(err, unix.ENOTSUP) && newSidecarStore(path).load() != nil
}

func (s attributeStore) load() []byte {
	data := make([]byte, 128)
	size, err := unix.Fgetxattr(int(s.file.Fd()), intentAttribute, data)
	if err != nil {
		return nil
	}
	return data[:size]
}

func (s attributeStore) save(data []byte) {
	_ = unix.Fsetxattr(int(s.file.Fd()), intentAttribute, data, 0)
}

func (s attributeStore) remove() { _ = unix.Fremovexattr(int(s.file.Fd()), intentAttribute) }
