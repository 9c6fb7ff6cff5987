package idl

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxFileSize = 4 << 20
	maxFiles    = 1000
)

// Load reads a file and those that it includes, which are looked for beside the
// including file and then in includeDirs. An error inside a file is a [schema.Error].
func Load(path string, includeDirs []string) (*Document, error) {
	return newLoader(readFile, includeDirs).load(path)
}

func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return os.ReadFile(path)
}

type loader struct {
	read        func(path string) ([]byte, error)
	includeDirs []string
	// loaded contains nil for a file whose includes are still being read.
	loaded map[string]*Document
}

func newLoader(read func(string) ([]byte, error), includeDirs []string) *loader {
	return &loader{read: read, includeDirs: includeDirs, loaded: map[string]*Document{}}
}

func (l *loader) load(path string) (*Document, error) {
	path = filepath.Clean(path)
	switch doc, seen := l.loaded[path]; {
	case doc != nil:
		return doc, nil
	case seen:
		return nil, fmt.Errorf("%s includes itself recursively", path)
	case len(l.loaded) == maxFiles:
		return nil, fmt.Errorf("more than %d files are included", maxFiles)
	}
	text, err := l.read(path)
	if err != nil {
		return nil, err
	}
	l.loaded[path] = nil
	doc, err := parse(path, string(text))
	if err != nil {
		return nil, err
	}
	for _, include := range doc.includes {
		if err := l.include(doc, include); err != nil {
			return nil, err
		}
	}
	if err := resolve(doc); err != nil {
		return nil, err
	}
	l.loaded[path] = doc
	return doc, nil
}

func (l *loader) include(doc *Document, name token) error {
	dirs := slices.Concat([]string{filepath.Dir(doc.path)}, l.includeDirs)
	if filepath.IsAbs(name.text) {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		included, err := l.load(filepath.Join(dir, name.text))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return name.place(err)
		}
		prefix := strings.TrimSuffix(filepath.Base(name.text), filepath.Ext(name.text))
		if other := doc.included[prefix]; other != nil && other != included {
			return name.errorf("%s is included under the name %q already", other.path, prefix)
		}
		doc.included[prefix] = included
		return nil
	}
	return name.errorf("%q is neither beside this file nor in include_dirs", name.text)
}
