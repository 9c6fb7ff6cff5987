package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/schema"
)

// A pattern is one item of a source's paths.
type pattern struct {
	glob string
	at   *schema.Node
}

// UnmarshalNode checks the pattern's syntax.
func (p *pattern) UnmarshalNode(n *schema.Node) error {
	if n.Kind != schema.Scalar || n.Text == "" {
		return n.Errorf("this must be a path, such as orders.jsonl or logs/*.log")
	}
	if err := checkLocalPath(n.Text); err != nil {
		return n.Errorf("%w", err)
	}
	if strings.Contains(n.Text, "**") {
		return n.Errorf("** is not supported; write one * for each level of directories")
	}
	if _, err := filepath.Match(n.Text, ""); err != nil {
		return n.Errorf("this is not a valid pattern; a literal [ is written [[]")
	}
	p.glob, p.at = filepath.Clean(n.Text), n
	return nil
}

// Describe presents a pattern in the reference.
func (*pattern) Describe() schema.Description {
	return schema.Description{Name: "path", JSONSchema: map[string]any{"type": []string{"string", "number", "boolean"}}}
}

// A match is a file that a pattern has found.
type match struct {
	// name is relative to the pipeline's file if the pattern is, so that
	// positions do not depend on the working directory.
	name string
	path string
	info fs.FileInfo
}

// find returns the files that p matches, sorted: one at least, or an error.
func (p pattern) find(dir string) ([]match, error) {
	if filepath.IsAbs(p.glob) {
		dir = ""
	}
	// A name that exists is taken as it is, even one such as "orders[1].jsonl".
	written := filepath.Join(dir, p.glob)
	info, err := os.Stat(written)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a directory; to read its files, write %s", written, filepath.Join(p.glob, "*"))
	case err == nil:
		return []match{{filepath.ToSlash(p.glob), written, info}}, nil
	case !strings.ContainsAny(p.glob, "*?["):
		return nil, newReadError(written, err)
	}

	matches, err := p.expand(dir)
	if len(matches) == 0 && err == nil {
		return nil, fmt.Errorf("no file matches %s", written)
	}
	return matches, err
}

// expand omits directories and, as a shell does, hidden files.
func (p pattern) expand(dir string) ([]match, error) {
	paths, err := filepath.Glob(filepath.Join(escapeGlob(dir), p.glob))
	if err != nil {
		return nil, err
	}
	slices.Sort(paths)
	var matches []match
	for _, path := range paths {
		if isHidden(path) && !isHidden(p.glob) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, newReadError(path, err)
		}
		if !info.IsDir() {
			matches = append(matches, match{getRelativeName(dir, path), path, info})
		}
	}
	return matches, nil
}

func getRelativeName(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && dir != "" {
		path = relative
	}
	return filepath.ToSlash(path)
}

func escapeGlob(path string) string {
	if runtime.GOOS != "windows" {
		path = strings.ReplaceAll(path, `\`, `\\`)
	}
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

// canonical returns the same path for all paths to one file, as far as the file exists.
func canonical(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(canonical(parent), filepath.Base(path))
	}
	return path
}

func newReadError(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", path, withoutPath(err))
}

// withoutPath drops the system call and the path, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
