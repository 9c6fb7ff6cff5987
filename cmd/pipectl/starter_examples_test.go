package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

var starterExamples = filepath.Join(examples, "plugins")

func TestStarterExamplesInGo(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(t.TempDir(), "plugin.exe")
	runCommand(t, starterExamples, 0, "go", "build", "-o", binary, ".")
	runPluginExamples(t, fmt.Sprintf("[%q]", binary))
}

func TestStarterExamplesInPython(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs(filepath.Join(starterExamples, "example.py"))
	testutil.RequireNoError(t, err)
	runPluginExamples(t, fmt.Sprintf("[%q, %q]", requirePython(t), script))
}

// runPluginExamples runs each example with another command instead of ./plugin.
func runPluginExamples(t *testing.T, command string) {
	example := func(t *testing.T, name string) string {
		return strings.ReplaceAll(testutil.ReadText(t, filepath.Join(starterExamples, name)), "[./plugin]", command)
	}
	run := func(t *testing.T, name string) (string, string) {
		dir := t.TempDir()
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, name), []byte(example(t, name)), 0o666))
		return runCommand(t, dir, statusOK, "pipectl", "run", name, "--once")
	}

	t.Run("their own tests", func(t *testing.T) {
		paths, err := filepath.Glob(filepath.Join(starterExamples, "*.yaml"))
		testutil.RequireNoError(t, err)
		dir := t.TempDir()
		for _, path := range paths {
			name := filepath.Base(path)
			testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, name), []byte(example(t, name)), 0o666))
		}
		runCommand(t, dir, statusOK, "pipectl", "test", ".")
	})
	t.Run("generate", func(t *testing.T) {
		_, log := run(t, "generate.yaml")
		expectConsumed(t, log, "offset 0: hi 0", "offset 1: hi 1", "offset 2: hi 2")
	})
	t.Run("kafka", func(t *testing.T) {
		_, log := run(t, "kafka.yaml")
		expectConsumed(t, log, "offset 0: hello 0", "offset 1: hello 1", "offset 2: hello 2")
	})
	t.Run("intercept", func(t *testing.T) {
		output, log := run(t, "intercept.yaml")
		testutil.ExpectText(t, output, `{"topic":"plugin-wrapped","value":"hello 0"}
{"topic":"plugin-wrapped","value":"hello 1"}
{"topic":"plugin-wrapped","value":"hello 2"}
`)
		testutil.ExpectContains(t, log, "3 acknowledged, 0 failed")
	})
	t.Run("a failed record is where the consumer resumes", func(t *testing.T) {
		k := testutil.NewKafka(t, 1)
		k.ProduceValues("a", "b", "", "d")
		_, consumer, _ := strings.Cut(example(t, "kafka.yaml"), "---\n")
		consumer = strings.NewReplacer("plugin-consumer", k.Group, "plugin-greetings", k.InputTopic, "${KAFKA_BROKERS:-embedded}", k.Brokers).Replace(consumer)
		path := filepath.Join(t.TempDir(), "consumer.yaml")
		testutil.RequireNoError(t, os.WriteFile(path, []byte(consumer), 0o666))

		log := k.RunOnce(path, statusFailed)
		testutil.ExpectContains(t, log, "the value is empty")
		expectConsumed(t, log, "offset 0: a", "offset 1: b")
		k.ExpectCommitted(2)

		testutil.RequireNoError(t, os.WriteFile(path, []byte(consumer+"dead_letter: {discard: {}}\n"), 0o666))
		expectConsumed(t, k.RunOnce(path, statusOK), "offset 3: d")
		k.ExpectCommitted(4)
	})
}

var starterConsumed = regexp.MustCompile(`offset \d+: (h\w+ \d|\w\b)`)

func expectConsumed(t *testing.T, log string, expected ...string) {
	t.Helper()
	if got := starterConsumed.FindAllString(log, -1); !slices.Equal(got, expected) {
		t.Fatalf("the consumer got %q, expected %q:\n%s", got, expected, log)
	}
}

var starterCodeBlock = regexp.MustCompile("(?ms)^```(?:go|python)\n(.*?)^```")

func TestStarterGuideQuotesRealCode(t *testing.T) {
	var code strings.Builder
	for _, pattern := range []string{"examples/plugins/*.go", "examples/plugins/*.py", "plugins/starter/*/*"} {
		paths, err := filepath.Glob(filepath.Join(repository, pattern))
		testutil.RequireNoError(t, err)
		for _, path := range paths {
			if ext := filepath.Ext(path); ext == ".go" || ext == ".py" {
				code.WriteString(testutil.ReadText(t, path))
			}
		}
	}
	blocks := starterCodeBlock.FindAllStringSubmatch(testutil.ReadText(t, filepath.Join(repository, "docs", "plugins.md")), -1)
	if len(blocks) == 0 {
		t.Fatal("the guide has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(code.String(), block[1]) {
			t.Errorf("this block of the guide is in no example or starter:\n%s", block[1])
		}
	}
}
