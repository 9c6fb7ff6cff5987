package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// A Loader turns pipeline files into pipelines. It reads those files and the
// definitions that they name, such as a Thrift IDL, and does no other I/O.
type Loader struct {
	Catalog schema.Catalog
	// Variable looks up ${NAME}.
	Variable func(name string) (string, bool)
}

// A Document is a pipeline with the tests that its file declares.
type Document struct {
	*pipelines.Pipeline
	Tests []Test
}

// Load reads files, and the YAML files directly inside directories. It reports
// all their validation errors at once.
func (l Loader) Load(paths ...string) (loaded []*pipelines.Pipeline, _ error) {
	documents, err := l.LoadDocuments(paths...)
	for _, document := range documents {
		loaded = append(loaded, document.Pipeline)
	}
	return loaded, err
}

// LoadDocuments is [Loader.Load] with the tests.
func (l Loader) LoadDocuments(paths ...string) ([]Document, error) {
	var (
		loaded []Document
		errs   []error
		names  = map[string]*schema.Node{}
	)
	for _, path := range paths {
		files, err := listPipelineFiles(path)
		errs = append(errs, err)
		for _, file := range files {
			found, err := l.loadFile(file, names)
			loaded, errs = append(loaded, found...), append(errs, err)
		}
	}
	if err := schema.Join(errs...); err != nil {
		return nil, err
	}
	return loaded, nil
}

func listPipelineFiles(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, describeReadError(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, describeReadError(path, err)
	}
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if IsYAML(name) && !entry.IsDir() && name[0] != '.' {
			files = append(files, filepath.Join(path, name))
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: the directory holds no .yaml or .yml file", path)
	}
	return files, nil
}

func describeReadError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// loadFile adds to names, which holds where each pipeline's name was given.
func (l Loader) loadFile(file string, names map[string]*schema.Node) ([]Document, error) {
	src, err := readAtMost(file, schema.MaxFileSize+1)
	if err != nil {
		return nil, describeReadError(file, err)
	}
	documents, err := schema.Parse(file, src, l.Variable)
	if len(documents) == 0 && err == nil {
		return nil, fmt.Errorf("%s: the file holds no pipeline", file)
	}
	errs := []error{err}
	var loaded []Document
	for i, document := range documents {
		var config Pipeline
		errs = append(errs, schema.Decode(document, &config, l.Catalog))
		p := &pipelines.Pipeline{Name: config.Name, Named: document.Has("name"), Position: document.Position(), Dir: filepath.Dir(file)}
		if p.Named {
			errs = append(errs, claimName(names, "pipeline", p.Name, document.Get("name")))
		} else {
			p.Name = appendNumber(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), i+1)
		}
		complete, err := assemble(p, &config)
		errs = append(errs, err, checkTests(p, config.Tests, complete))
		loaded = append(loaded, Document{p, config.Tests})
	}
	return loaded, schema.Join(errs...)
}

func readAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// IsYAML tells whether a file is named as pipeline files are.
func IsYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}
