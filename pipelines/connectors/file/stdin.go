package file

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// Stdin reads the standard input.
var Stdin = pipelines.DefineSource(pipelines.Doc{
	Name: "stdin",
	Text: "Reads the standard input as a `file` source reads a file, and ends with it. " +
		"Each record is emitted as soon as it arrives. A run can have only one such source.",
	Example: `stdin: {format: text}`,
}, func(b *pipelines.Builder, config *stdinConfig) (pipelines.Source, error) {
	if err := rejectTableOptions(b.Node); err != nil && !config.Format.isTable() {
		return nil, err
	}
	return &stdin{stdinConfig: *config, at: b.Node, pipeline: b.Pipeline}, config.validate(b.Node)
})

type stdinConfig struct {
	Format fileFormat `yaml:"format" default:"json" enum:"json,jsonl,csv,tsv,text,bytes" doc:"json is a document, or one value a line; jsonl is only the latter; bytes makes the whole input one record."`
	readOptions
}

type stdin struct {
	stdinConfig
	at       *schema.Node
	pipeline *pipelines.Pipeline
	// file is what the standard input is connected to, or nil.
	file fs.FileInfo
}

// A stdinOwner is the one source of a process that may read the standard input.
// Two would each get some of the lines.
type stdinOwner struct{ atomic.Pointer[stdin] }

func (*stdin) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{Boundedness: pipelines.Bounded, LacksTimestamps: true}
}

func (s *stdin) Start(_ context.Context, env *pipelines.Env) error {
	if owner := shared[stdinOwner](env); !owner.CompareAndSwap(nil, s) {
		return s.at.Errorf("the source at %s reads the standard input already", owner.Load().at.Position())
	}
	s.file = statStream(env.Stdin)
	return nil
}

func (*stdin) Stop(context.Context, pipelines.StopReason) error { return nil }

func (s *stdin) Open(_ context.Context, env *pipelines.Env, _ pipelines.Checkpoint) (pipelines.Reader, error) {
	in := s.input(env.Stdin)
	in.fields = fieldsRead(s.pipeline, s)
	return newReader(s.at.Position().String()+": ", []*input{in}), nil
}

func (s *stdin) reads(file fs.FileInfo) bool { return os.SameFile(s.file, file) }

// ReadLines reads the standard input as lines of any bytes, outside any pipeline.
func ReadLines(stdin io.Reader) pipelines.Reader {
	config := stdinConfig{formatText, readOptions{Encoding: charset{unchecked: true}}}
	return newReader("", []*input{config.input(stdin)})
}

func (c stdinConfig) input(r io.Reader) *input {
	return &input{
		readOptions: c.readOptions, name: "stdin", format: c.Format,
		stream: true,
		open:   func() (io.ReadCloser, error) { return io.NopCloser(r), nil },
	}
}
