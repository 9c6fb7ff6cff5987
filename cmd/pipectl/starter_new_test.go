package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// requirePython returns an interpreter that has the SDK.
func requirePython(t *testing.T) string {
	t.Helper()
	python := os.Getenv("PIPECTL_TEST_PYTHON")
	switch {
	case python != "":
	case os.Getenv("CI") != "":
		t.Fatal("PIPECTL_TEST_PYTHON is not set; see .ci/python")
	default:
		t.Skip("needs PIPECTL_TEST_PYTHON; see .ci/python")
	}
	return python
}

// runCommand runs a program in a directory, and returns its standard output and standard error.
func runCommand(t *testing.T, dir string, expected int, command ...string) (string, string) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(cmd.Environ(), "KAFKA_BROKERS=", "GOFLAGS=")
	status, err := testutil.GetExitStatus(cmd.Run())
	testutil.RequireNoError(t, err)
	if status != expected {
		t.Fatalf("%q ended with status %d, expected %d:\n%s%s", command, status, expected, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

// runStarterCommands makes a starter, and pastes the commands that it prints into a shell.
func runStarterCommands(t *testing.T, flags ...string) (string, string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("needs sh")
	}
	dir := t.TempDir()
	printed, _ := runCommand(t, dir, statusOK, append([]string{"pipectl", "new", "plugin", "it's new/plugin"}, flags...)...)
	_, commands, _ := strings.Cut(printed, "\n\n")
	return runCommand(t, dir, 0, "sh", "-ec", commands)
}

func TestStarterInGo(t *testing.T) {
	t.Parallel()
	stdout, _ := runStarterCommands(t)
	testutil.ExpectContains(t, "\n"+stdout, "\nHI\nPASS\n", "\n1 passed\n")
}

func TestStarterInPython(t *testing.T) {
	t.Parallel()
	requirePython(t)
	stdout, stderr := runStarterCommands(t, "--python")
	testutil.ExpectContains(t, stdout, "\nHI\n")
	testutil.ExpectContains(t, stderr, "Ran 1 test", "\nOK\n")
}

func TestStarterOverwritesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte("mine"), 0o666))
	testutil.RequireNoError(t, os.Mkdir(filepath.Join(dir, "sdk"), 0o777))

	_, stderr := runCommand(t, dir, statusBadInput, "pipectl", "new", "plugin", ".")
	testutil.ExpectText(t, stderr, ". already contains main.go, sdk, so nothing was written; name another directory\n")
	if entries, err := os.ReadDir(dir); len(entries) != 2 {
		t.Errorf("the directory contains %v (%v)", entries, err)
	}

	// Files with other names are no conflict.
	testutil.RequireNoError(t, os.Remove(filepath.Join(dir, "sdk")))
	runCommand(t, dir, statusOK, "pipectl", "new", "plugin", ".", "--python")
	testutil.ExpectText(t, testutil.ReadText(t, filepath.Join(dir, "main.go")), "mine")

	_, stderr = runCommand(t, dir, statusFailed, "pipectl", "new", "plugin", "main.go")
	testutil.ExpectContains(t, stderr, "cannot write the plugin", "main.go")
}

func TestStarterUsage(t *testing.T) {
	t.Parallel()
	_, stderr := runCommand(t, t.TempDir(), statusBadInput, "pipectl", "new", "plugin")
	testutil.ExpectContains(t, stderr, "new plugin needs one directory")
	_, stderr = runCommand(t, t.TempDir(), statusBadInput, "pipectl", "new", "widget")
	testutil.ExpectContains(t, stderr, `one of pipeline, plugin, not "widget"`)
}
