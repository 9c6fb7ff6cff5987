package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pipectl/pipectl/runner/testutil"
)

// openTerminal returns a terminal for a program, and what is written to it.
func openTerminal(t *testing.T) (terminal *os.File, screen *testutil.Buffer) {
	control, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, unix.IoctlSetPointerInt(int(control.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(control.Fd()), unix.TIOCGPTN)
	testutil.RequireNoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { terminal.Close() })
	screen = &testutil.Buffer{}
	go func() {
		defer control.Close()
		_, _ = io.Copy(screen, control) // until the terminal is closed
	}()
	return terminal, screen
}

func TestProgressOnATerminal(t *testing.T) {
	t.Parallel()
	upstream := testutil.NewUpstream(t)
	path := testutil.WritePipeline(t, `
sources: [file: {paths: in.txt}]
steps: [switch: [{when: meta.line == 1, steps: [http: {url: '`+upstream.URL+`/slow', timeout: 10m}]}]]
sinks: [discard: {}]`)
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "in.txt"), []byte(strings.Repeat(strings.Repeat("x", 999)+"\n", 20000)), 0o666))
	terminal, screen := openTerminal(t)
	waitFor := func(text string) {
		testutil.WaitUntil(t, "the terminal shows "+text, func() bool { return strings.Contains(screen.String(), text) })
	}
	run := exec.CommandContext(t.Context(), "pipectl", "run", path)
	run.Stdout, run.Stderr = terminal, terminal
	testutil.RequireNoError(t, run.Start())
	waitFor("\rp: reading ")
	upstream.Release()
	testutil.RequireNoError(t, run.Wait())
	waitFor("   \rp: read 20,000, wrote 20,000 in ")
	testutil.WaitUntil(t, "the summary has ended", func() bool { return strings.HasSuffix(screen.String(), "\n") })

	// With the output in a pipe, the terminal gets only the log.
	before := len(screen.String())
	run = exec.CommandContext(t.Context(), "pipectl", "run", path, "--log-level", "warn")
	run.Stdout, run.Stderr = io.Discard, terminal
	testutil.RequireNoError(t, run.Run())
	fmt.Fprint(terminal, "end")
	waitFor("end")
	testutil.ExpectText(t, screen.String()[before:], "end")
}
