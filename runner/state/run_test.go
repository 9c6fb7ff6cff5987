package state_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/file"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/pipelines/steps/dedupe"
	"github.com/pipectl/pipectl/runner"
)

func TestSmallStateMemoryGivesTheSameOutput(t *testing.T) {
	const keyCount = 20_000
	directory := t.TempDir()
	writeFile := func(name, content string) (path string) {
		path = filepath.Join(directory, name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	var input strings.Builder
	for i := range 2 * keyCount {
		fmt.Fprintf(&input, "{\"k\":\"user-%d\",\"at\":%d}\n", i*7919%keyCount, 1_700_000_000_000+i)
	}
	writeFile("input.jsonl", input.String())
	loader := config.Loader{Catalog: pipelines.NewCatalog(file.Source, file.Stdout, aggregate.Step, dedupe.Step)}

	for name, step := range map[string]string{
		"final":    "aggregate: {by: value.k, value: collect(value.at)}",
		"tumbling": "aggregate: {by: value.k, window: {tumbling: 1h, grace: 0s, time: value.at}, value: count()}",
		"session":  "aggregate: {by: value.k, window: {session: 1m, grace: 0s, time: value.at}, value: count()}",
		"dedupe":   "dedupe: {by: value.k, within: 1h, time: value.at}",
	} {
		t.Run(name, func(t *testing.T) {
			run := func(stateMemory string) (output string, spilled bool) {
				var stdout, log bytes.Buffer
				options := runner.Options{StateDir: t.TempDir(), Stdout: &stdout, Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}
				loaded, err := loader.Load(writeFile("pipeline.yaml",
					"state_memory: "+stateMemory+"\nsources: [file: {paths: input.jsonl}]\nsteps: ["+step+"]\nsinks: [stdout: {}]"))
				if err == nil {
					err = runner.Run(t.Context(), loaded, options)
				}
				if left, _ := os.ReadDir(options.StateDir); err != nil || len(left) > 0 {
					t.Fatalf("the run returned %v, and left %v", err, left)
				}
				return stdout.String(), strings.Contains(log.String(), "spills to the disk")
			}
			expected, largeSpilled := run("1GiB")
			actual, smallSpilled := run("1MiB")
			if largeSpilled || !smallSpilled {
				t.Errorf("spilled with 1GiB: %v; with 1MiB: %v", largeSpilled, smallSpilled)
			}
			if rowCount := strings.Count(actual, "\n"); actual != expected || rowCount != keyCount {
				t.Errorf("the %d rows after spilling differ from the %d expected", rowCount, keyCount)
			}
		})
	}
}
