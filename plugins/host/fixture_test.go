//go:build unix

package host_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A fixture is a directory that contains a pipeline, ./probe, and the probe's journal.
type fixture struct {
	*testing.T
	dir string
}

// Pieces of pipelines.
const (
	pluginProbe       = "\nplugins: {p: {command: ./probe}}"
	pluginStdio       = "\nsources: [stdin: {format: text}]\nsinks: [stdout: {}]"
	pluginObeys       = "\nsteps: [plugin: {name: p, handler: obey}]"
	pluginDeadLetters = "\ndead_letter: {file: {path: dead.jsonl}}"
)

// newFixture also checks that no process outlives the test.
func newFixture(t *testing.T, yaml string) *fixture {
	t.Helper()
	probe := testutil.Build(t, "plugins/host/testdata/probe")
	r := &fixture{t, t.TempDir()}
	testutil.RequireNoError(t, os.Symlink(probe, r.path("probe")))
	r.write("p.yaml", yaml)
	t.Cleanup(func() {
		for _, pid := range r.journal("start") {
			testutil.WaitUntil(t, "process "+pid+" is gone", func() bool { return hasExited(pid) })
		}
	})
	return r
}

// hasExited counts a zombie as exited, since not every container reaps orphans.
func hasExited(pid string) bool {
	if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil {
		return strings.Contains(string(stat), ") Z ")
	}
	return exec.Command("/bin/sh", "-c", `kill -0 "$0"`, pid).Run() != nil
}

func (r *fixture) path(name string) string { return filepath.Join(r.dir, name) }

func (r *fixture) write(name, text string) {
	r.Helper()
	testutil.RequireNoError(r.T, os.WriteFile(r.path(name), []byte(text), 0o777))
}

// read returns "" for a file that does not exist.
func (r *fixture) read(name string) string {
	text, _ := os.ReadFile(r.path(name))
	return string(text)
}

// journal returns the rest of each line that starts with word.
func (r *fixture) journal(word string) (found []string) {
	for line := range strings.Lines(r.read("journal")) {
		if first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); first == word {
			found = append(found, rest)
		}
	}
	return found
}

// handled returns the offsets that the handler obey has seen.
func (r *fixture) handled() (offsets []string) {
	for _, line := range r.journal("handle") {
		offsets = append(offsets, strings.Fields(line)[0])
	}
	return offsets
}

func (r *fixture) expectJournal(word string, expected ...string) {
	r.Helper()
	if got := r.journal(word); !slices.Equal(got, expected) {
		r.Fatalf("the journal has %s %q, expected %q", word, got, expected)
	}
}

func (r *fixture) waitForText(file, text string) {
	r.Helper()
	testutil.WaitUntil(r.T, file+" holds "+text, func() bool { return strings.Contains(r.read(file), text) })
}

// start runs the pipeline from another directory and in a process group of its own,
// with its output in the files out and log.
func (r *fixture) start(input io.Reader, flags ...string) *exec.Cmd {
	r.Helper()
	cmd := exec.CommandContext(r.Context(), testutil.Binary(r.T), append([]string{"run", r.path("p.yaml")}, flags...)...)
	out, err := os.Create(r.path("out"))
	testutil.RequireNoError(r.T, err)
	defer out.Close()
	log, err := os.Create(r.path("log"))
	testutil.RequireNoError(r.T, err)
	defer log.Close()
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = input, out, log, &syscall.SysProcAttr{Setpgid: true}
	testutil.RequireNoError(r.T, cmd.Start())
	r.Cleanup(func() { _ = cmd.Wait() })
	return cmd
}

// startOpen is start with an input that does not end.
func (r *fixture) startOpen(input string) *exec.Cmd {
	r.Helper()
	reader, writer, err := os.Pipe()
	testutil.RequireNoError(r.T, err)
	defer reader.Close()
	r.Cleanup(func() { writer.Close() })
	_, err = writer.WriteString(input)
	testutil.RequireNoError(r.T, err)
	return r.start(reader)
}

// wait returns the log.
func (r *fixture) wait(cmd *exec.Cmd, expected int) string {
	r.Helper()
	defer time.AfterFunc(testutil.Timeout, func() { _ = cmd.Process.Kill() }).Stop()
	status, err := testutil.GetExitStatus(cmd.Wait())
	testutil.RequireNoError(r.T, err)
	if status != expected {
		r.Fatalf("the exit status is %d, expected %d:\n%.5000s", status, expected, r.read("log"))
	}
	return r.read("log")
}

// run returns the log.
func (r *fixture) run(input string, status int, flags ...string) string {
	r.Helper()
	return r.wait(r.start(strings.NewReader(input), flags...), status)
}

func (r *fixture) expectOutput(expected string) {
	r.Helper()
	if got := r.read("out"); got != expected {
		r.Fatalf("the output is %.1000q, expected %.1000q; the log:\n%.5000s", got, expected, r.read("log"))
	}
}

// expectDeadLetters checks the number of dead letters, and a part of each.
func (r *fixture) expectDeadLetters(parts ...string) {
	r.Helper()
	deadLetters := slices.Collect(strings.Lines(r.read("dead.jsonl")))
	if len(deadLetters) != len(parts) {
		r.Fatalf("the dead letters are %.1000q, expected %d", deadLetters, len(parts))
	}
	for i, part := range parts {
		testutil.ExpectContains(r.T, deadLetters[i], part)
	}
}
