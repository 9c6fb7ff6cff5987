package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A tree contains the content of files, by their slash-separated paths.
type tree map[string][]byte

// A ConflictError reports that some of a starter's files exist already.
type ConflictError struct {
	Dir string
	// Names are those of the files and directories in Dir that the starter would have made.
	Names []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("%s already contains %s, so nothing was written; name another directory", e.Dir, strings.Join(e.Names, ", "))
}

// write puts all of the files in dir, or none.
func (t tree) write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := t.checkNoConflicts(dir); err != nil {
		return err
	}
	for name, content := range t {
		if err := create(filepath.Join(dir, name), content); err != nil {
			for _, top := range t.listTopLevel() {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, top)))
			}
			return err
		}
	}
	return nil
}

// listTopLevel returns the files and directories at the top of the tree.
func (t tree) listTopLevel() (names []string) {
	for name := range t {
		top, _, _ := strings.Cut(name, "/")
		names = append(names, top)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkNoConflicts looks only at the top of the tree: a directory that exists is somebody's, whatever it holds.
func (t tree) checkNoConflicts(dir string) error {
	var taken []string
	for _, top := range t.listTopLevel() {
		switch _, err := os.Lstat(filepath.Join(dir, top)); {
		case err == nil:
			taken = append(taken, top)
		case !errors.Is(err, fs.ErrNotExist):
			return err
		}
	}
	if taken != nil {
		return &ConflictError{Dir: dir, Names: taken}
	}
	return nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o666)
}
