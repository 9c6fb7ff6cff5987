package file

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/file/csv"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A testPool simulates one process's sink. It polls only when the test calls for it.
type testPool struct {
	*filePool
	directory fixture
}

func newTestPool(f fixture, template string, replace bool) testPool {
	var s style
	if strings.HasSuffix(template, ".csv") {
		s.table = &csv.Style{Separator: ','}
	}
	pattern := newOutputPattern(template, f.join)
	return testPool{newFilePool(&pipelines.Pipeline{}, &outputs{}, s, pattern, replace), f}
}

// appendValues takes values that start with a brace for JSON, and others for text.
func (p testPool) appendValues(name string, values ...string) {
	p.directory.Helper()
	encode := p.style.encoder(expression.NewScope())
	records := make([]record.Record, len(values))
	for i, value := range values {
		if records[i].Value = record.TextValue(value); value[0] == '{' {
			records[i].Value.Format = record.JSON
		}
		p.directory.requireNoError(encode(&records[i]))
	}
	p.directory.requireNoError(p.append(p.directory.join(name), [][]record.Record{records}, new([]byte)))
}

// writeValues writes values to the file, without committing them.
func (p testPool) writeValues(name string, values ...string) {
	p.directory.Helper()
	p.appendValues(name, values...)
	p.directory.requireNoError(p.open[p.directory.join(name)].writePending())
}

// kill closes the files as a crash would.
func (p testPool) kill() {
	for _, o := range p.open {
		if o.file != nil {
			o.file.Close()
		}
	}
	p.temporaries.manifest.Close()
}

func (f fixture) join(name string) string { return filepath.Join(f.path, name) }

// expectEntries compares all the names in a directory, including hidden ones.
func (f fixture) expectEntries(directory string, expected ...string) {
	f.Helper()
	entries, err := os.ReadDir(f.join(directory))
	f.requireNoError(err)
	var actual []string
	for _, entry := range entries {
		actual = append(actual, entry.Name())
	}
	if !slices.Equal(actual, expected) {
		f.Errorf("directory %q has %q, expected %q", directory, actual, expected)
	}
}

// interceptWrites replaces writeFile until restore is called or the test ends.
func interceptWrites(t *testing.T, write func(*os.File, []byte) (int, error)) (restore func()) {
	writeFile, restore = write, func() { writeFile = (*os.File).Write }
	t.Cleanup(restore)
	return restore
}
