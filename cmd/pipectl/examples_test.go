package main

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/testutil"
)

var examples = filepath.Join(repository, "examples")

// They are loaded together, which also shows that their names differ.
func TestExamplesAreValid(t *testing.T) {
	unset := func(string) (string, bool) { return "", false }
	_, err := config.Loader{Catalog: catalog, Variable: unset}.Load(examples)
	testutil.RequireNoError(t, err)
}

// The tests of an example that has a plugin are run where that is built.
func TestExamplesPassTheirTests(t *testing.T) {
	t.Parallel()
	for _, path := range exampleFiles(t) {
		if text := testutil.ReadText(t, path); !strings.Contains(text, "\ntests:\n") {
			t.Errorf("%s has no tests", path)
		} else if !strings.Contains(text, "\nplugins:\n") {
			runCommand(t, ".", statusOK, "pipectl", "test", path)
		}
	}
}

func exampleFiles(t *testing.T) (paths []string) {
	testutil.RequireNoError(t, filepath.WalkDir(examples, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".yaml" && strings.Contains(testutil.ReadText(t, path), "\nsources:") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func runExample(t *testing.T, name string) string {
	t.Helper()
	p := testutil.Start(t, "run", filepath.Join(examples, name), "--once", "--state-dir", t.TempDir())
	output, err := io.ReadAll(p.Output)
	testutil.RequireNoError(t, err)
	if err := p.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &p.Log)
	}
	return string(output)
}

func TestForwardExample(t *testing.T) {
	t.Parallel()
	testutil.ExpectText(t, runExample(t, "forward.yaml"), `{"topic":"forward-out","key":"ann","shop":"web","value":{"order":1}}
{"topic":"forward-out","key":"ann","shop":"web","value":{"order":2}}
{"topic":"forward-out","key":"ann","shop":"web","value":{"order":3}}
`)
}

func TestSumExample(t *testing.T) {
	t.Parallel()
	testutil.ExpectText(t, runExample(t, "sum.yaml"), "sum 4\nsum 9\nsum 12\n")
}

func TestWordcountExample(t *testing.T) {
	t.Parallel()
	counts := map[string]int{}
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(testutil.ReadText(t, filepath.Join(examples, "words.txt")), -1) {
		counts[strings.ToLower(word)]++
	}
	var expected strings.Builder
	for word, count := range counts {
		fmt.Fprintln(&expected, word, count)
	}
	testutil.ExpectText(t, testutil.SortLines(runExample(t, "wordcount.yaml")), testutil.SortLines(expected.String()))
}

func TestTimeExamples(t *testing.T) {
	t.Parallel()
	testutil.ExpectText(t, runExample(t, "time/hits.yaml"), `{"hour":"2026-01-31T12:00:00Z","path":"/","requests":2,"errors":0}
{"hour":"2026-01-31T12:00:00Z","path":"/cart","requests":1,"errors":0}
{"hour":"2026-01-31T13:00:00Z","path":"/cart","requests":2,"errors":1}
`)
	testutil.ExpectContains(t, runExample(t, "time/sessions.yaml"),
		`{"user":"u1","plan":"team","from":"2026-01-31T09:00:00Z","to":"2026-01-31T09:20:00Z","clicks":2,"landing":"/"}`, `"u3","plan":"none"`)
}
