package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestComponentExamplesAreValid(t *testing.T) {
	for group, variants := range catalog {
		for _, v := range variants {
			t.Run(group+"/"+v.Name, func(t *testing.T) {
				if v.Doc == "" || !strings.Contains(v.Example, v.Name+":") {
					t.Fatal("a component needs a text, and an example that uses it")
				}
				testutil.RequireNoError(t, validateSnippet(t, formatNestedExample(group, v)))
			})
		}
	}
}

var yamlBlock = regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```")

func TestYAMLInDocsIsValid(t *testing.T) {
	for _, path := range markdownFiles(t) {
		text := testutil.ReadText(t, path)
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
			indent, block := text[at[2]:at[3]], text[at[4]:at[5]]
			block = strings.ReplaceAll("\n"+block, "\n"+indent, "\n")[1:]
			if err := validateBlock(t, block); err != nil {
				t.Errorf("the block at %s:%d:\n%v", path, 1+strings.Count(text[:at[0]], "\n"), err)
			}
		}
	}
}

// A block that is a whole pipeline with tests must pass them.
func TestTestsInDocsPass(t *testing.T) {
	t.Parallel()
	ran := 0
	for _, path := range markdownFiles(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(testutil.ReadText(t, path), -1) {
			if text := "\n" + block[2]; strings.Contains(text, "\ntests:") && strings.Contains(text, "\nsources:") {
				file := filepath.Join(t.TempDir(), filepath.Base(path)+".yaml")
				testutil.RequireNoError(t, os.WriteFile(file, []byte(block[2]), 0o666))
				runCommand(t, ".", statusOK, "pipectl", "test", file)
				ran++
			}
		}
	}
	if ran == 0 {
		t.Error("no block has tests")
	}
}

func TestEveryCommandIsInTheDocs(t *testing.T) {
	page := testutil.ReadText(t, filepath.Join(repository, "docs", "commands.md"))
	for _, cmd := range newRootCommand().Commands() {
		if !regexp.MustCompile("`" + cmd.Name() + "[ `]").MatchString(page) {
			t.Errorf("docs/commands.md lacks %s", cmd.Name())
		}
	}
}

func markdownFiles(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(repository, "*.md"))
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, filepath.WalkDir(filepath.Join(repository, "docs"), func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".md" {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

var startsWithItem = regexp.MustCompile(`^(\s*#.*\n)*\s*- `)

// validateBlock also takes a bare list, which must fit one of the top-level ones.
func validateBlock(t *testing.T, block string) error {
	if !startsWithItem.MatchString(block) {
		return validateSnippet(t, block)
	}
	var failures []string
	for _, key := range listKeys {
		err := validateSnippet(t, key+":\n"+block)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Sprintf("as %s: %v", key, err))
	}
	slices.Sort(failures)
	return errors.New(strings.Join(failures, "\n"))
}

// validateSnippet loads YAML after giving each document the top-level keys
// that it lacks. Variables that have no default are set.
func validateSnippet(t *testing.T, snippet string) error {
	documents := strings.Split(snippet, "\n---\n")
	for i, document := range documents {
		for _, line := range []string{
			fmt.Sprintf("name: snippet-%d", i),
			"kafka: {brokers: embedded}",
			"sources: [stdin: {}]",
			"sinks: [discard: {}]",
		} {
			if key, _, _ := strings.Cut(line, " "); !strings.Contains("\n"+document, "\n"+key) {
				documents[i] += "\n" + line
			}
		}
	}
	path := filepath.Join(t.TempDir(), "snippet.yaml")
	testutil.RequireNoError(t, os.CopyFS(filepath.Dir(path), os.DirFS("testdata/snippets")))                                                       // an IDL is read while configuring
	testutil.RequireNoError(t, os.CopyFS(filepath.Dir(path), os.DirFS(filepath.Join(repository, "pipelines/connectors/kafka/testdata/registry")))) // and so is a schema
	testutil.RequireNoError(t, os.WriteFile(path, []byte(strings.Join(documents, "\n---\n")), 0o666))
	_, err := config.Loader{Catalog: catalog, Variable: func(name string) (string, bool) {
		if strings.Contains(snippet, "${"+name+"}") {
			return "localhost:1", true
		}
		return "", false
	}}.Load(path)
	return err
}
