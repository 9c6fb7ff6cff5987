package file

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// Source reads files.
var Source = pipelines.DefineSource(pipelines.Doc{
	Name: "file",
	Text: "Reads files, and ends: one record for each line, each row of a table, or each item of a JSON list. " +
		"A row becomes a JSON object whose values are text, unless `types` says otherwise. A `.gz`, `.zst` or `.bz2` file is decompressed. [Files](../files.md) has the details.\n\n" +
		"`meta.path` is the file's path, as seen from the pipeline's file, and `meta.line` counts lines, or a list's items, from 1. " +
		"No position is stored: every run reads all of its files.",
	Example: `file:
  paths: [orders.jsonl, archive/*.jsonl.gz]`,
}, newSource)

type sourceConfig struct {
	Paths  []pattern  `yaml:"paths" required:"true" doc:"Files, or patterns with *, ? and [a-z], read in this order. A pattern's matches are sorted by name and omit hidden files. Each item must match, and each file is read once."`
	Format fileFormat `yaml:"format" enum:"json,jsonl,csv,tsv,text,bytes" doc:"json is a document, or one value a line; jsonl is only the latter; bytes makes each whole file one record. Defaults to the format of the extension: .json, .jsonl or .ndjson, .csv, .tsv, and else text."`
	readOptions
}

type source struct {
	sourceConfig
	id, dir  string
	at       *schema.Node
	pipeline *pipelines.Pipeline

	// These are set by Start, and have an item for each file.
	inputs []*input
	files  []fs.FileInfo

	// read counts bytes.
	read atomic.Int64
}

func newSource(b *pipelines.Builder, config *sourceConfig) (pipelines.Source, error) {
	for _, p := range config.Paths {
		if err := checkSourceName(p.glob); err != nil && config.Format == "" {
			return nil, p.at.Errorf("%w", err)
		}
	}
	return &source{sourceConfig: *config, id: b.ID, dir: b.Pipeline.Dir, at: b.Node, pipeline: b.Pipeline}, config.validate(b.Node)
}

// FormatOf implements [pipelines.PathSource].
func (s *source) FormatOf(path string) string { return string(s.Format.orByExtension(path)) }

func (*source) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Boundedness: pipelines.BoundedBatch, Replayable: true, LacksTimestamps: true}
}

// Start finds the files, so that a missing one fails the run before any record.
func (s *source) Start(context.Context, *pipelines.Env) error {
	seen, fields := map[string]bool{}, fieldsRead(s.pipeline, s)
	for _, p := range s.Paths {
		matches, err := p.find(s.dir)
		if err != nil {
			return p.at.Errorf("%w", err)
		}
		for _, m := range matches {
			if path := canonical(m.path); !seen[path] {
				seen[path] = true
				if err := s.add(m, fields); err != nil {
					return p.at.Errorf("%w", err)
				}
			}
		}
	}
	if !slices.ContainsFunc(s.inputs, func(in *input) bool { return in.format.isTable() }) {
		return rejectTableOptions(s.at)
	}
	return nil
}

func (s *source) add(m match, fields readFields) error {
	if err := checkSourceName(m.path); err != nil && s.Format == "" {
		return err
	}
	// Opening a named pipe would wait for its writer, and closing it would break it.
	if m.info.Mode().IsRegular() {
		file, err := os.Open(m.path)
		if err != nil {
			return newReadError(m.path, err)
		}
		file.Close()
	}
	s.files = append(s.files, m.info)
	s.inputs = append(s.inputs, &input{
		readOptions: s.readOptions, name: m.name, rank: int32(len(s.inputs)),
		format: s.Format.orByExtension(m.path), byExtension: s.Format == "",
		stream: !m.info.Mode().IsRegular(),
		open:   func() (io.ReadCloser, error) { return s.openContent(m.path) },
		fields: fields,
	})
	return nil
}

func (*source) Stop(context.Context, pipelines.StopReason) error { return nil }

func (s *source) Open(context.Context, *pipelines.Env, pipelines.Checkpoint) (pipelines.Reader, error) {
	return newReader(s.at.Position().String()+": ", s.inputs), nil
}

func (s *source) reads(file fs.FileInfo) bool {
	return slices.ContainsFunc(s.files, func(own fs.FileInfo) bool { return os.SameFile(own, file) })
}

func (s *source) openContent(path string) (io.ReadCloser, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	file := countedFile{opened, &s.read}
	decompress := findDecompressor(path)
	// With format: bytes, pipelines that copy files rely on getting other compressions as they are.
	if decompress == nil || s.Format == formatBytes && lowerExtension(path) != ".gz" {
		return file, nil
	}
	content, err := decompress(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}
