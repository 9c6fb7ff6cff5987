//go:build unix

package compatibility

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// pluginPipeline uses the handlers and the interceptor of examples/plugins. Its
// requests are deterministic: timestamps are set, and each commit has one input record.
const pluginPipeline = `
name: released
plugins:
  demo: {command: [%s], config: {greeting: hi}}
commit_records: 1
sources: [stdin: {}]
steps:
  - set: {timestamp: 1700000000000, key: value.key, headers.trace: value.trace}
  - flat_map: value.items
  - plugin: {name: demo, handler: produce, concurrency: 1}
  - map: {key: 'string(key ?? "none")', trace: 'string(headers.trace ?? "none")', text: value, at: timestamp}
sinks:
  - stdout: {}
    interceptors: [plugin: {name: demo, handler: wrap}]
  - when: value.key == "none"
    plugin: {name: demo, handler: consume, concurrency: 1}
    interceptors: [map: '""']
dead_letter: {file: {path: dead.jsonl}}
`

const pluginInput = `{"key":"k","trace":"t","items":["a","né",7]}
{"items":["b"]}`

const expectedPluginOutput = `{"topic":"stdout","value":"{\"key\":\"k\",\"trace\":\"t\",\"text\":\"hi a\",\"at\":\"2023-11-14T22:13:20Z\"}"}
{"topic":"stdout","value":"{\"key\":\"k\",\"trace\":\"t\",\"text\":\"hi né\",\"at\":\"2023-11-14T22:13:20Z\"}"}
{"topic":"stdout","value":"{\"key\":\"k\",\"trace\":\"t\",\"text\":\"hi 7\",\"at\":\"2023-11-14T22:13:20Z\"}"}
{"topic":"stdout","value":"{\"key\":\"none\",\"trace\":\"none\",\"text\":\"hi b\",\"at\":\"2023-11-14T22:13:20Z\"}"}
`

// The released SDKs are represented by transcripts of their gRPC calls. The
// replay responds only to the exact requests that the SDK was recorded with, so
// a change to the requests fails this test until it is recorded again, which
// runs this build against the real released plugins.
func TestRunsPluginsOfReleasedSDKs(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"go", "python"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			transcript, err := filepath.Abs("testdata/plugin-" + language + ".jsonl")
			testutil.RequireNoError(t, err)
			if *releaseDir != "" {
				testutil.RequireNoError(t, os.WriteFile(transcript, nil, 0o666))
				runPluginPipeline(t, append([]string{transcript}, getReleasedPluginCommand(t, language)...))
				recorded := testutil.SortLines(testutil.ReadText(t, transcript))
				testutil.RequireNoError(t, os.WriteFile(transcript, []byte(recorded), 0o666))
			}
			runPluginPipeline(t, []string{transcript})
		})
	}
}

func getReleasedPluginCommand(t *testing.T, language string) []string {
	if language == "go" {
		return []string{filepath.Join(*releaseDir, "example-plugin")}
	}
	return []string{
		"/usr/bin/env", "PYTHONPATH=" + filepath.Join(*releaseDir, "plugins/python/src"),
		testutil.RequireEnv(t, "PIPECTL_TEST_PYTHON"), filepath.Join(*releaseDir, "examples/plugins/example.py"),
	}
}

// runPluginPipeline runs pluginPipeline with this test binary as its plugin; see servePlugin for args.
func runPluginPipeline(t *testing.T, args []string) {
	executable, err := os.Executable()
	testutil.RequireNoError(t, err)
	command := fmt.Sprintf("%q", executable)
	for _, arg := range args {
		command += fmt.Sprintf(", %q", arg)
	}
	path := testutil.WritePipeline(t, fmt.Sprintf(pluginPipeline, command))
	p := testutil.Start(t, "run", path)
	p.WriteLine(t, pluginInput)
	testutil.RequireNoError(t, p.Input.Close())
	var output strings.Builder
	_, err = p.Output.WriteTo(&output)
	testutil.RequireNoError(t, err)
	p.ExpectExit(t, testutil.StatusOK, "the value is empty")
	if strings.Contains(p.Log.String(), notRecorded) {
		t.Fatal(&p.Log)
	}
	testutil.ExpectText(t, output.String(), expectedPluginOutput)
	deadLetters := testutil.ReadText(t, filepath.Join(filepath.Dir(path), "dead.jsonl"))
	if strings.Count(deadLetters, "\n") != 1 || !strings.Contains(deadLetters, "the value is empty") {
		t.Errorf("expected one dead letter from the handler consume, got:\n%s", deadLetters)
	}
}
