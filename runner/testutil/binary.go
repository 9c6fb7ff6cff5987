// Package testutil contains the fixtures of tests that run the pipectl binary:
// processes, assertions, Kafka topics, job queues and fake servers.
// Only tests import it.
package testutil

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// The exit statuses of pipectl.
const (
	StatusOK       = 0
	StatusFailed   = 1
	StatusBadInput = 2
)

// Binary returns the path of pipectl, built from this checkout.
func Binary(t *testing.T) string {
	t.Helper()
	return Build(t, "cmd/pipectl")
}

// builds maps a package to the function that builds it once for this process.
var builds sync.Map

// Build returns the path of the binary of pkg, a directory relative to the
// repository root. It honors GOFLAGS, and the -race flag of go test.
//
// The test processes of all packages share the binary. The first one links it
// under a file lock; for the others, go build finds it up to date.
func Build(t *testing.T, pkg string) string {
	t.Helper()
	root := RepositoryRoot(t)
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) { return buildBinary(root, pkg) }))
	path, err := build.(func() (string, error))()
	RequireNoError(t, err)
	return path
}

func buildBinary(root, pkg string) (string, error) {
	if err := trackSources(root); err != nil {
		return "", err
	}
	// With its profile, all of pipectl's dependencies would be compiled a second time.
	args := []string{"build", "-C", root, "-pgo=off", "-buildvcs=false"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
		// The race detector would otherwise add a second to every command.
		if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
			return "", err
		}
	}
	flagsHash := sha256.Sum256(fmt.Append(nil, args, os.Getenv("GOFLAGS")))
	path := filepath.Join(root, ".test-bin", fmt.Sprintf("%x", flagsHash[:4]), filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if output, err := exec.Command("go", append(args, "-o", path, "./"+pkg)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build ./%s: %w\n%s", pkg, err, output)
	}
	return path, nil
}

// trackSources opens every source directory. go test invalidates a cached result when a
// directory that the test opened changes, and cannot otherwise know what the binary is built from.
func trackSources(root string) error {
	for _, dir := range []string{"cmd", "runner", "plugins", "pipelines", "schema"} {
		err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "python") {
				return fs.SkipDir
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RepositoryRoot returns the nearest directory at or above the working directory that contains go.mod.
func RepositoryRoot(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	RequireNoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod at or above the working directory")
	return ""
}
