package runner

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/pipectl/pipectl/pipelines"
)

// A stateDirectory is one pipeline's directory on the local disk.
type stateDirectory struct {
	path string
	// lock is nil until the directory is needed.
	lock  *flock.Flock
	claim func() (string, error)
}

// StateDirectory returns the path of a pipeline's state directory. root is
// [Options.StateDir].
func StateDirectory(root string, p *pipelines.Pipeline) string {
	if root == "" {
		root = filepath.Join(p.Dir, ".pipectl")
	}
	return filepath.Join(root, p.Name)
}

func newStateDirectory(root string, p *pipelines.Pipeline) *stateDirectory {
	d := &stateDirectory{path: StateDirectory(root, p)}
	d.claim = sync.OnceValues(d.createAndLock)
	return d
}

func (d *stateDirectory) createAndLock() (string, error) {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return "", fmt.Errorf("cannot create the state directory; choose another with --state-dir: %w", err)
	}
	d.lock = flock.New(filepath.Join(d.path, "lock"))
	if locked, err := d.lock.TryLock(); err != nil {
		return "", fmt.Errorf("cannot lock the state directory: %w", err)
	} else if !locked {
		return "", fmt.Errorf("another process is using the state directory %s; give each its own with --state-dir", d.path)
	}
	return d.path, nil
}

// getInstanceName returns the name that is kept in the directory. Under that name a
// restart takes over its predecessor's partitions and transaction at once,
// instead of waiting for them to time out.
func (d *stateDirectory) getInstanceName() (string, error) {
	if _, err := d.claim(); err != nil {
		return "", err
	}
	file := filepath.Join(d.path, "instance")
	stored, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if name := strings.TrimSpace(string(stored)); name != "" {
		return name, nil
	}
	// Losing this file costs only a slower restart, so it is not synced.
	name := strings.ToLower(rand.Text()[:16])
	return name, os.WriteFile(file, []byte(name+"\n"), 0o600)
}

func (d *stateDirectory) release() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Unlock()
}
