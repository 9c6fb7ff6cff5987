package file

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	temporaryPrefix = ".pipectl-"
	temporarySuffix = ".tmp"
	manifestSuffix  = ".manifest"
)

// temporaryFiles contains the hidden files that take a sink's output until they are
// renamed to their targets.
type temporaryFiles struct {
	// paths is keyed by target.
	paths map[string]string
	// manifest lists the paths, each ended by a NUL, for the cleanup after a crash.
	// Its lock shows that their owner is alive. It is nil if it could not be created.
	manifest          *os.File
	manifestDirectory string
}

// open opens the temporary file of target. A new one gets the permissions of target.
func (t *temporaryFiles) open(target string) (*os.File, error) {
	if path, ok := t.paths[target]; ok {
		return os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	}
	path := filepath.Join(filepath.Dir(target), temporaryPrefix+rand.Text()+temporarySuffix)
	t.addToManifest(path)
	old, err := os.Stat(target)
	exists, mode := err == nil, os.FileMode(0o666)
	if exists {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	t.paths[target] = path
	if exists {
		_ = file.Chmod(mode) // restores what the umask cleared, where the file system can
	}
	return file, nil
}

// addToManifest is best effort: only the targets' own directories have to be writable.
func (t *temporaryFiles) addToManifest(path string) {
	if t.paths == nil {
		t.paths = map[string]string{}
		t.manifest = createManifest(t.manifestDirectory)
	}
	// A relative path stays valid if the volume is mounted elsewhere at the restart.
	if relative, err := filepath.Rel(canonical(t.manifestDirectory), path); err == nil && t.manifest != nil {
		_, _ = t.manifest.WriteString(relative + "\x00")
	}
}

// createManifest returns a new, locked file, or nil.
func createManifest(directory string) *os.File {
	for {
		path := filepath.Join(directory, temporaryPrefix+rand.Text()+manifestSuffix)
		manifest, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return nil
		}
		_ = lockFile(manifest, true)
		// Before it was locked, a cleanup could have removed it as an orphan.
		if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
			return manifest
		}
		manifest.Close()
	}
}

// renameAll moves the files, which must be synced and closed, to their targets.
func (t *temporaryFiles) renameAll() error {
	directories := map[string]bool{}
	for target, path := range t.paths {
		if err := os.Rename(path, target); err != nil {
			return newWriteError(target, err)
		}
		delete(t.paths, target)
		directories[filepath.Dir(target)] = true
	}
	for directory := range directories {
		syncDirectory(directory)
	}
	return nil
}

// removeAll deletes the files that were not renamed, and the manifest.
func (t *temporaryFiles) removeAll() {
	for _, path := range t.paths {
		os.Remove(path)
	}
	if t.manifest != nil {
		err := os.Remove(t.manifest.Name())
		if t.manifest.Close(); err != nil {
			os.Remove(t.manifest.Name()) // Windows removes only closed files
		}
	}
}

// removeOrphans deletes the temporary files that a manifest lists, if its owner has died.
func removeOrphans(manifestPath string) {
	manifest, err := os.OpenFile(manifestPath, os.O_RDWR, 0)
	if err != nil {
		return
	}
	orphans := temporaryFiles{paths: map[string]string{}, manifest: manifest}
	if lockFile(manifest, false) != nil {
		manifest.Close()
		return
	}
	list, _ := io.ReadAll(manifest)
	directory := canonical(filepath.Dir(manifestPath))
	for path := range strings.SplitSeq(string(list), "\x00") {
		if isTemporary, _ := filepath.Match(temporaryPrefix+"*"+temporarySuffix, filepath.Base(path)); isTemporary {
			orphans.paths[path] = filepath.Join(directory, path)
		}
	}
	orphans.removeAll()
}
