package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// writePythonPipeline writes a pipeline whose plugin, py, is the Python SDK's test plugin.
func writePythonPipeline(t *testing.T, config, yaml string) string {
	t.Helper()
	t.Parallel()
	script, err := filepath.Abs(filepath.Join(repository, "plugins", "python", "tests", "sample_plugin.py"))
	testutil.RequireNoError(t, err)
	head := fmt.Sprintf("plugins: {py: {command: [%q, %q], config: %s}}\nsources: [stdin: {format: text}]\n", requirePython(t), script, config)
	path := filepath.Join(t.TempDir(), "p.yaml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(head+yaml), 0o666))
	return path
}

func TestStarterPythonFailsOnlyTheInvalidRecord(t *testing.T) {
	for _, handler := range []string{"obey", "obey_all"} {
		t.Run(handler, func(t *testing.T) {
			path := writePythonPipeline(t, "{}", "steps: [plugin: {name: py, handler: "+handler+"}]\n"+
				"sinks: [stdout: {}]\ndead_letter: {file: {path: dead.jsonl}}")
			p := testutil.Start(t, "run", path)
			p.WriteLine(t, "a\nraise\nretry once\ndrop\ntwice\nz")
			testutil.RequireNoError(t, p.Input.Close())
			for _, line := range []string{"a", "retry once", "twice", "twice", "z"} {
				p.ExpectLine(t, line)
			}
			testutil.RequireNoError(t, p.Wait())
			dead := testutil.ReadText(t, filepath.Join(filepath.Dir(path), "dead.jsonl"))
			testutil.ExpectContains(t, dead, "ValueError at sample_plugin.py:", "as asked")
			if strings.Count(dead, "\n") != 1 {
				t.Errorf("expected one dead letter, got:\n%s", dead)
			}
		})
	}
}

func TestStarterPythonTakesLargeRecordsAndDrains(t *testing.T) {
	p := testutil.Start(t, "run", writePythonPipeline(t, "{}", "steps: [plugin: {name: py, handler: obey}, map: len(value)]\nsinks: [stdout: {}]"))
	p.WriteLine(t, strings.Repeat("x", 5<<20))
	p.ExpectLine(t, fmt.Sprint(5<<20))
	p.SendSignal(t, syscall.SIGTERM)
	p.ExpectExit(t, statusOK, "stopped in good order")
}

func TestStarterPythonRejectsConfig(t *testing.T) {
	path := writePythonPipeline(t, "{limit: hunter2}", "sinks: [plugin: {name: py, handler: obey}]")
	_, log := runCommand(t, ".", statusFailed, "pipectl", "run", path)
	testutil.ExpectContains(t, log, "config: limit takes int, not this string")
	if strings.Contains(log, "hunter2") {
		t.Errorf("the log quotes the config:\n%s", log)
	}
}
