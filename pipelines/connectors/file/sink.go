package file

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// Sink writes to files.
var Sink = pipelines.DefineSink(pipelines.Doc{
	Name: "file",
	Text: "Appends each record's value to a file, as one line. " +
		"Text is written as it is, JSON compactly, and a tombstone as `null`; JSON that is not valid is a record error. " +
		"A table has its header once, and its cells are never formulas: see [Files](../files.md). " +
		"Directories are created, a path without interpolation is created even if no record comes, and every commit syncs the files. " +
		"A file that is rotated or deleted is created again, and a restart removes a record that a crash left partially written. " +
		"Several sinks may append to one file, but not to one that their own pipeline reads.\n\n" +
		"With `format: bytes`, each record becomes a whole file instead, which contains its value's exact bytes. " +
		"The file appears at once and complete, in the place of any that had its path. A tombstone is a record error.\n\n" + envelopeDoc,
	Example: `file:
  path: out/{{ value.country }}.jsonl`,
}, newSink)

var literalExtension = regexp.MustCompile(`\.\w+$`)

type sinkConfig struct {
	Path    expression.Template `yaml:"path" required:"true" doc:"The local file. An interpolated value must be part of one path segment: not empty, not . or .., and without a slash or a control character."`
	Format  fileFormat          `yaml:"format" enum:"json,jsonl,csv,tsv,text,bytes" doc:"json and jsonl quote text, so that every line is JSON; text takes the quotes off a JSON string; csv and tsv make a row of each mapping; bytes writes one file for each record. Defaults to the format of the extension."`
	Replace bool                `yaml:"replace" default:"false" doc:"Write to a temporary file, and rename it atomically over the file when the pipeline succeeds. Every source must be bounded."`
	writeOptions
}

type sink struct {
	path     *expression.Template
	style    style
	replace  bool
	resolve  func(path string) string
	pipeline *pipelines.Pipeline
	at       *schema.Node

	// files is set by Start.
	files *filePool
}

func newSink(b *pipelines.Builder, config *sinkConfig) (pipelines.Sink, error) {
	s := &sink{path: &config.Path, replace: config.Replace, resolve: b.Path, pipeline: b.Pipeline, at: b.Node.Get("path")}
	// The extension is taken as it is written: data never picks a format.
	written := s.at.Text
	format := config.Format.orByExtension(written)
	endless := slices.IndexFunc(b.Sources(), func(s *pipelines.Node) bool { return !s.Type.Boundedness.Ends() })
	_, literal := config.Path.Literal()
	switch whole := format == formatBytes; {
	case written == "" || strings.HasSuffix(written, "/"):
		return nil, s.at.Errorf("the path must end with a file's name")
	case whole && literal:
		return nil, s.at.Errorf("format: bytes writes one file for each record, so the path must interpolate a name, as in images/{{ key }}.png")
	case whole && config.Replace:
		return nil, b.Node.Get("replace").Errorf("format: bytes replaces each record's file atomically, so replace does not apply")
	case checkLocalPath(written) != nil:
		return nil, s.at.Errorf("%w", checkLocalPath(written))
	case !whole && checkSinkName(written) != nil:
		return nil, s.at.Errorf("%w", checkSinkName(written))
	case config.Replace && endless >= 0:
		return nil, b.Node.Get("replace").Errorf("replace waits for the end of the input, and the source at %s never ends", b.Sources()[endless].Position)
	case format == formatText:
		format = config.Format // an unknown extension leaves each value as what it is
	}
	var err error
	s.style, err = newStyle(b, format, config.writeOptions)
	s.style.rejectsJSON = format == "" && isMarkup(written)
	return s, err
}

// checkTarget fails if inserted data gives a path an extension that its content would belie.
func (s *sink) checkTarget(target string) error {
	if s.style.format == formatBytes {
		return nil
	}
	if s.style.format == "" && s.style.format.orByExtension(target).isTable() {
		return errors.New("the value interpolated in the path ends with .csv or .tsv, but data never picks a format; set `format`, or end the path with an extension")
	}
	return checkSinkName(target)
}

// Start only checks the path: nothing is created until all pipelines have started.
func (s *sink) Start(_ context.Context, env *pipelines.Env) error {
	s.files = newFilePool(s.pipeline, shared[outputs](env), s.style, newOutputPattern(s.at.Text, s.resolve), s.replace || s.style.format == formatBytes)
	if path, ok := s.path.Literal(); ok {
		path = s.resolve(path)
		return s.wrapError(newWriteError(path, s.files.check(path)))
	}
	return nil
}

func (s *sink) Stop(_ context.Context, end pipelines.StopReason) error {
	err := s.files.close(end == pipelines.Finished)
	if err == nil && s.replace && end == pipelines.Interrupted {
		err = errors.New("the run was stopped before the end of its input, so nothing was replaced")
	}
	return s.wrapError(err)
}

func (s *sink) Open(context.Context, *pipelines.Env, pipelines.Reader) (pipelines.Writer, error) {
	s.files.startBackground()
	w := &fileWriter{sink: s}
	if path, ok := s.path.Literal(); ok {
		if err := w.append(path, [][]record.Record{nil}); err != nil {
			return nil, s.wrapError(err)
		}
	}
	if s.style.format == formatBytes {
		return wholeWriter{w}, nil
	}
	return w, nil
}

// wrapError points an error at the path. The engine does so for those of a Writer.
func (s *sink) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return s.at.Errorf("%w", err)
}

// A fileWriter serves one source. Its sink owns the files, which outlive it.
type fileWriter struct {
	*sink
	lines []byte
}

func (s *sink) BindTarget(_ context.Context, worker *pipelines.Worker) pipelines.Apply {
	if path, ok := s.path.Literal(); ok {
		return func(r *record.Record) error {
			r.Target = path
			return nil
		}
	}
	// A literal extension was checked when the file was loaded.
	if literalExtension.MatchString(s.at.Text) {
		return bindTarget(s.path, worker.Scope, nil)
	}
	return bindTarget(s.path, worker.Scope, s.checkTarget)
}

func (w *fileWriter) Encoder(_ context.Context, worker *pipelines.Worker) pipelines.Apply {
	return w.style.encoder(worker.Scope)
}

func (w *fileWriter) Write(_ context.Context, records []record.Record) error {
	for target, share := range byTarget(records) {
		if err := w.append(target, share); err != nil {
			return err
		}
	}
	return nil
}

func (w *fileWriter) append(target string, runs [][]record.Record) error {
	return w.files.append(w.resolve(target), runs, &w.lines)
}

// byTarget returns, for each target, the runs of neighbouring records that go there.
func byTarget(records []record.Record) map[string][][]record.Record {
	shares := map[string][][]record.Record{}
	for len(records) > 0 {
		target, n := records[0].Target, 1
		for n < len(records) && records[n].Target == target {
			n++
		}
		shares[target] = append(shares[target], records[:n])
		records = records[n:]
	}
	return shares
}

func (w *fileWriter) Flush(context.Context) error { return w.files.flush() }
func (*fileWriter) Close() error                  { return nil }
