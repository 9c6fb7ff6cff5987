package file

import (
	"io/fs"
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// lockedByte is beyond any content, because Windows blocks readers of a locked range.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: math.MaxInt32} }

// lockFile takes an exclusive lock on file.
func lockFile(file *os.File, wait bool) error {
	flags := uint32(windows.LOCKFILE_EXCLUSIVE_LOCK)
	if !wait {
		flags |= windows.LOCKFILE_FAIL_IMMEDIATELY
	}
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, lockedByte())
}

func unlockFile(file *os.File) {
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
}

// truncateFile goes by name, because a handle in append mode cannot truncate.
func truncateFile(file *os.File, size int64) error { return os.Truncate(file.Name(), size) }

// hasLinks is always true, because Windows does not delete an open file.
func hasLinks(fs.FileInfo) bool { return true }
