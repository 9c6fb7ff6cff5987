package file

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/runner"
)

// A directory is where a test keeps a pipeline and its files.
type fixture struct {
	*testing.T
	path string
}

// newFixture has a name that would break a glob which did not escape it.
func newFixture(t *testing.T) fixture { return fixture{t, filepath.Join(t.TempDir(), "in [brackets]")} }

func (f fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(name, content string) {
	path := filepath.Join(f.path, name)
	f.requireNoError(os.MkdirAll(filepath.Dir(path), 0o777))
	f.requireNoError(os.WriteFile(path, []byte(content), 0o600))
}

func (f fixture) read(name string) string {
	f.Helper()
	data, err := os.ReadFile(filepath.Join(f.path, name))
	f.requireNoError(err)
	return string(data)
}

func (f fixture) expect(name, expected string) {
	f.Helper()
	if got := f.read(name); got != expected {
		f.Errorf("%s contains %q, expected %q", name, got, expected)
	}
}

func (f fixture) tryLoad(yaml string) ([]*pipelines.Pipeline, error) {
	f.write("p.yaml", yaml)
	catalog := pipelines.NewCatalog(Source, Stdin, Sink, Stdout, steps.Filter, steps.Map, steps.FlatMap, steps.Set, steps.Remove)
	return config.Loader{Catalog: catalog}.Load(f.join("p.yaml"))
}

func (f fixture) load(yaml string) []*pipelines.Pipeline {
	f.Helper()
	all, err := f.tryLoad(yaml)
	f.requireNoError(err)
	return all
}

func (f fixture) run(yaml string, stdout io.Writer) error {
	all, err := f.tryLoad(yaml)
	if err != nil {
		return err
	}
	return runner.Run(f.Context(), all, runner.Options{Log: slog.New(slog.DiscardHandler), Stdout: stdout})
}

func gzipped(text string) string {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	fmt.Fprint(w, text)
	w.Close()
	return buffer.String()
}

func TestFilesAreReadInOrderAndOnce(t *testing.T) {
	f := newFixture(t)
	f.write("in/z.log", "z")
	f.write("in/b.JSONL.GZ", gzipped("1\n\n")+gzipped("2\n"))
	f.write("in/a[1].log", "a\n")
	f.write("in/empty.gz", "")
	f.write("in/.hidden", "no")
	f.write("in/folder/c.log", "no")
	p := f.load("sources: [file: {paths: [in/z.log, in/*, 'in/a[1].log']}]\nsinks: [stdout: {}]")[0]
	f.requireNoError(p.Services[0].Start(t.Context(), &pipelines.Env{}))
	r, err := p.Sources[0].Source.Open(t.Context(), nil, nil)
	f.requireNoError(err)
	defer r.Close()

	batch := pipelines.Batch{Limit: 100}
	for err == nil {
		err = r.Read(t.Context(), &batch)
	}
	var got string
	for _, r := range batch.Records {
		got += fmt.Sprintf("%d %s: %s %s\n", r.SourcePartition.Partition, r.Location(), r.Value.Format.Name, r.Value.Data)
	}
	expected := "0 in/z.log, line 1: text z\n1 in/a[1].log, line 1: text a\n" +
		"2 in/b.JSONL.GZ, line 1: json 1\n2 in/b.JSONL.GZ, line 3: json 2\n"
	if got != expected || !errors.Is(err, io.EOF) {
		t.Errorf("got %v after:\n%s", err, got)
	}
}

func TestTruncatedGzipFails(t *testing.T) {
	f := newFixture(t)
	whole := gzipped("a\nb\n")
	f.write("in.gz", whole[:len(whole)-4])
	err := f.run("sources: [file: {paths: in.gz}]\nsinks: [stdout: {}]", io.Discard)
	if err == nil || !strings.HasSuffix(err.Error(), "cannot read in.gz: unexpected EOF") {
		t.Errorf("got %v", err)
	}
}

func TestMoreTargetsThanOpenFiles(t *testing.T) {
	const targets = maxOpenFiles + 2
	for _, replace := range []bool{false, true} {
		f := newFixture(t)
		pool := newTestPool(f, "{{ key }}", replace)
		for _, line := range []string{"first", "second"} {
			for i := range targets {
				pool.appendValues(fmt.Sprint(i), line)
			}
		}
		if len(pool.open) > maxOpenFiles {
			t.Errorf("%d files are open", len(pool.open))
		}
		f.requireNoError(pool.close(true))
		for i := range targets {
			f.expect(fmt.Sprint(i), "first\nsecond\n")
		}
	}
}

func TestLinesNeverInterleave(t *testing.T) {
	const lines = 2000
	f := newFixture(t)
	a, b := strings.Repeat("a", 700)+"\n", strings.Repeat("b", 900)+"\n"
	f.write("a", strings.Repeat(a, lines))
	f.write("b", strings.Repeat(b, lines))
	f.write("out", "unfinished")
	const pipeline = "sources: [file: {paths: a}, file: {paths: b}]\nsinks: [file: {path: out}, stdout: {}]\n"
	var stdout strings.Builder
	f.requireNoError(f.run(pipeline+"---\n"+pipeline, &stdout))

	for name, got := range map[string]string{"stdout": stdout.String(), "out": strings.TrimPrefix(f.read("out"), "unfinished\n")} {
		if strings.Count(got, a) != 2*lines || strings.Count(got, b) != 2*lines || len(got) != 2*lines*len(a+b) {
			t.Errorf("%s does not hold just the whole lines", name)
		}
	}
}

func TestSharedTableHasOneHeader(t *testing.T) {
	f := newFixture(t)
	f.write("ab.csv", "a,b\n"+strings.Repeat("1,2\n", 500))
	f.write("ba.csv", "b,a\n"+strings.Repeat("2,1\n", 500))
	const sources = "sources: [file: {paths: ab.csv}, file: {paths: ba.csv}]\n"
	var stdout strings.Builder
	f.requireNoError(f.run(sources+"sinks: [file: {path: out.csv}, stdout: {format: csv}]\n---\n"+sources+"sinks: [file: {path: out.csv}]", &stdout))
	for got, rows := range map[string]int{stdout.String(): 1000, f.read("out.csv"): 2000} {
		if got != "a,b\n"+strings.Repeat("1,2\n", rows) && got != "b,a\n"+strings.Repeat("2,1\n", rows) {
			t.Errorf("the table of %d rows is %q", rows, got)
		}
	}
}

func TestReplaceKeepsLinkAndPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions and links")
	}
	f := newFixture(t)
	f.write("in", "new\n")
	f.write("real", "old\n")
	f.requireNoError(os.Symlink("real", filepath.Join(f.path, "link")))
	f.requireNoError(f.run("sources: [file: {paths: in}]\nsinks: [file: {path: link, replace: true}]", nil))

	f.expect("real", "new\n")
	info, err := os.Stat(filepath.Join(f.path, "real"))
	f.requireNoError(err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the permissions became %v", info.Mode())
	}
}

func TestClosedOutput(t *testing.T) {
	f := newFixture(t)
	f.write("in", "a\n")
	reader, closed, err := os.Pipe()
	f.requireNoError(err)
	defer closed.Close()
	reader.Close()

	if err := f.run("sources: [file: {paths: in}]\nsinks: [stdout: {}]", closed); !errors.Is(err, ErrOutputClosed) {
		t.Errorf("alone: got %v", err)
	}
	err = f.run("sources: [file: {paths: in}]\nsinks: [stdout: {}, file: {path: out}]", closed)
	if err == nil || errors.Is(err, ErrOutputClosed) {
		t.Errorf("beside a file: got %v", err)
	}
}
