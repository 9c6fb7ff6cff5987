package testutil

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// A Process is a running pipectl with pipes to its standard input and output.
type Process struct {
	*exec.Cmd
	Input       io.WriteCloser
	Output      *bufio.Reader
	CloseOutput func() error
	Log         strings.Builder
}

// TryStart starts pipectl, which is killed when the test ends.
func TryStart(t *testing.T, args ...string) (*Process, error) {
	p := &Process{Cmd: exec.CommandContext(t.Context(), Binary(t), args...)}
	p.Env = append(os.Environ(), "KAFKA_BROKERS=")
	p.Stderr = &p.Log
	stdout, err := p.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.Output, p.CloseOutput = bufio.NewReader(stdout), stdout.Close
	if p.Input, err = p.StdinPipe(); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = p.Wait() })
	return p, p.Start()
}

func Start(t *testing.T, args ...string) *Process {
	t.Helper()
	p, err := TryStart(t, args...)
	RequireNoError(t, err)
	return p
}

func StartPipeline(t *testing.T, yaml string) *Process {
	t.Helper()
	return Start(t, "run", WritePipeline(t, yaml))
}

func (p *Process) WriteLine(t *testing.T, line string) {
	t.Helper()
	_, err := io.WriteString(p.Input, line+"\n")
	RequireNoError(t, err)
}

func (p *Process) ExpectLine(t *testing.T, expected string) {
	t.Helper()
	if got, err := p.Output.ReadString('\n'); got != expected+"\n" {
		t.Fatalf("got the line %q (%v), expected %q", got, err, expected)
	}
}

var startLine = regexp.MustCompile(`.* msg=started .*\n`)

// ExpectExit waits for the process. Its standard error must contain message, or only start-up lines if that is empty.
func (p *Process) ExpectExit(t *testing.T, expected int, message string) {
	t.Helper()
	status, err := GetExitStatus(p.Wait())
	RequireNoError(t, err)
	if got := startLine.ReplaceAllString(p.Log.String(), ""); status != expected || !strings.Contains(got, message) || message == "" && got != "" {
		t.Fatalf("got status %d and %q; expected %d and %q", status, got, expected, message)
	}
}

func (p *Process) SendSignal(t *testing.T, s syscall.Signal) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix signals")
	}
	RequireNoError(t, p.Process.Signal(s))
}

func GetExitStatus(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func WritePipeline(t *testing.T, yaml string) string {
	path := filepath.Join(t.TempDir(), "p.yaml")
	RequireNoError(t, os.WriteFile(path, []byte(yaml), 0o666))
	return path
}

// StartWithLines starts a pipeline that reads these lines as text.
func StartWithLines(t *testing.T, yaml string, lines ...string) *Process {
	p := StartPipeline(t, "sources: [stdin: {format: text}]\n"+yaml)
	p.WriteLine(t, strings.Join(lines, "\n"))
	RequireNoError(t, p.Input.Close())
	return p
}

// Validate runs pipectl validate on yaml, and returns its error message as an error.
// A stdin source and a discard sink are added if yaml has no sources or no sinks.
func Validate(t *testing.T, yaml string) error {
	t.Helper()
	for key, value := range map[string]string{"sources": "[stdin: {}]", "sinks": "[discard: {}]"} {
		if !strings.Contains("\n"+yaml, "\n"+key+":") {
			yaml += "\n" + key + ": " + value
		}
	}
	p := Start(t, "validate", WritePipeline(t, yaml))
	status, err := GetExitStatus(p.Wait())
	RequireNoError(t, err)
	switch status {
	case StatusOK:
		return nil
	case StatusBadInput:
	default:
		t.Fatalf("pipectl validate: unexpected exit status %d:\n%s", status, &p.Log)
	}
	return errors.New(p.Log.String())
}
