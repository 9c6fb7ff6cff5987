//go:build unix

package file

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// lockCommands contains F_OFD_SETLK and F_OFD_SETLKW. Such a lock belongs to one open
// file, so it also excludes the other sinks of this process. Unlike flock, it does
// not deadlock with a parent such as `flock out.csv pipectl run`.
var lockCommands = map[string]struct{ try, wait int }{"linux": {37, 38}, "darwin": {90, 91}}[runtime.GOOS]

// lockFile takes an exclusive advisory lock on file, which must be writable.
func lockFile(file *os.File, wait bool) error {
	if wait {
		return setLock(file, lockCommands.wait, unix.F_WRLCK)
	}
	return setLock(file, lockCommands.try, unix.F_WRLCK)
}

func unlockFile(file *os.File) { _ = setLock(file, lockCommands.try, unix.F_UNLCK) }

func setLock(file *os.File, command int, lockType int16) error {
	if command == 0 {
		return errors.ErrUnsupported
	}
	for {
		if err := unix.FcntlFlock(file.Fd(), command, &unix.Flock_t{Type: lockType}); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func truncateFile(file *os.File, size int64) error { return file.Truncate(size) }

// hasLinks reports whether the open file that info describes still has a name.
func hasLinks(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 0
}
