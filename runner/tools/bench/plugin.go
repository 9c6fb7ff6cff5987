package main

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

// These are forward, through a plugin that wraps each value in an object.
var (
	goPlugin     = throughPlugin("plugin", 5_000_000, buildGoPlugin)
	pythonPlugin = throughPlugin("plugin-python", 1_500_000, findPythonPlugin)
)

func throughPlugin(name string, records int, prepare func(context.Context, workspace) ([]string, error)) workload {
	w := forward
	w.name, w.records, w.prepare = name, records, prepare
	w.only, w.baseline = []string{pipectl.name}, &forward
	w.warmup = records / 10 // no JVM takes part
	w.expect = func(t checksum, in *kgo.Record) error {
		wrapped := `{"order":` + string(in.Value) + `}`
		return chainWholeRecord(t, &kgo.Record{Key: in.Key, Value: []byte(wrapped), Timestamp: in.Timestamp})
	}
	return w
}

func buildGoPlugin(ctx context.Context, ws workspace) ([]string, error) {
	binary, err := ws.goBuild(ctx, "./runner/tools/bench/plugin")
	return []string{"PLUGIN=" + binary}, err
}

func findPythonPlugin(ctx context.Context, ws workspace) ([]string, error) {
	python, err := harness.Capture(exec.CommandContext(ctx, filepath.Join(ws.repo, ".ci", "python"), "path"))
	return []string{"PYTHON=" + python, "PLUGIN=" + filepath.Join(ws.repo, "runner", "tools", "bench", "plugin", "plugin.py")}, err
}
