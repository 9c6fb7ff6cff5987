//go:build unix

package file

import (
	"bufio"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pipectl/pipectl/runner"
)

func TestNamedPipeIsFollowedAndLeft(t *testing.T) {
	f := newFixture(t)
	all := f.load("sources: [file: {paths: pipe}]\nsinks: [stdout: {}]\ncommit_interval: 10m")
	path := filepath.Join(f.path, "pipe")
	f.requireNoError(syscall.Mkfifo(path, 0o600))
	printed, stdout := io.Pipe()
	stop, done := make(chan struct{}), make(chan error)
	go func() {
		done <- runner.Run(t.Context(), all, runner.Options{Log: slog.New(slog.DiscardHandler), Stdout: stdout, Stop: stop})
	}()

	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	f.requireNoError(err)
	defer pipe.Close()
	fmt.Fprintln(pipe, "a")
	if line, err := bufio.NewReader(printed).ReadString('\n'); line != "a\n" {
		t.Errorf("got %q, %v", line, err)
	}
	close(stop)
	if err := <-done; err == nil {
		t.Error("a file that was left unfinished counts as a success")
	}
}
