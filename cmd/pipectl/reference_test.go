package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/schema"
)

// repository is the root of the module, as seen from this package.
const repository = "../.."

const regenerate = "go test ./cmd/pipectl -run TestGeneratedDocs -update"

var update = flag.Bool("update", false, "rewrite the generated docs, and the expected output in scripts")

func TestGeneratedDocs(t *testing.T) {
	document, err := buildJSONSchema()
	testutil.RequireNoError(t, err)
	for name, expected := range map[string]string{
		"pipeline.schema.json": string(document),
		"reference/pipeline.md": page("The pipeline file",
			"A file contains one or more pipelines, separated by `---`. Their parts are [sources](sources.md), [steps](steps.md) "+
				"and [sinks](sinks.md). Editors can use the [JSON Schema](../pipeline.schema.json).\n",
			reference(t, schema.Variant{Config: reflect.TypeFor[config.Pipeline]()}), components(t, pipelines.SectionGroup)),
		"reference/sources.md": page("Sources",
			"Each item of a [pipeline](pipeline.md)'s `sources` names one of these.\n",
			index(pipelines.SourceGroup), components(t, pipelines.SourceGroup)),
		"reference/steps.md": page("Steps",
			"Each item of a [pipeline](pipeline.md)'s `steps` names one of these, and may have an `id`.\n",
			index(pipelines.StepGroup), components(t, pipelines.StepGroup)),
		"reference/sinks.md": page("Sinks",
			"Each item of a [pipeline](pipeline.md)'s `sinks` names one of these, and may have an `id` and a `when`. "+
				"Any of them can be the `dead_letter`.\n",
			index(pipelines.SinkGroup), components(t, pipelines.SinkGroup)),
	} {
		path := filepath.Join(repository, "docs", name)
		if *update {
			testutil.RequireNoError(t, os.WriteFile(path, []byte(expected), 0o666))
		}
		if got := testutil.ReadText(t, path); got != expected {
			t.Errorf("docs/%s is stale; run: %s", name, regenerate)
		}
	}
}

func page(title string, parts ...string) string {
	return fmt.Sprintf("<!-- Generated from the components' declarations by: %s -->\n\n# %s\n\n%s", regenerate, title, strings.Join(parts, "\n"))
}

var cell = strings.NewReplacer("|", `\|`, "\n", " ").Replace

// reference is a variant's doc, what it takes, and its example.
func reference(t *testing.T, v schema.Variant) string {
	manual, err := schema.ManualOf(v.Config)
	testutil.RequireNoError(t, err)
	parts := []string{strings.TrimSpace(v.Doc), manual.Takes}
	if manual.Fields != nil {
		table := "| Field | Type | Default | Meaning |\n|---|---|---|---|"
		for _, f := range manual.Fields {
			table += fmt.Sprintf("\n| `%s` | %s | %s | %s |", f.Path, cell(f.Type), cell(f.Default), cell(f.Doc))
		}
		parts = append(parts, table)
	}
	if v.Example != "" {
		parts = append(parts, "```yaml\n"+v.Example+"\n```")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n") + "\n"
}

// index is a table of a group's components, each with its first sentence.
func index(group string) string {
	var table strings.Builder
	table.WriteString("| Name | Summary |\n|---|---|\n")
	for _, v := range catalog[group] {
		fmt.Fprintf(&table, "| [`%s`](#%[1]s) | %s |\n", v.Name, cell(v.Summary()))
	}
	return table.String()
}

func components(t *testing.T, group string) string {
	var sections []string
	for _, v := range catalog[group] {
		v.Example = formatNestedExample(group, v)
		sections = append(sections, "## "+v.Name+"\n\n"+reference(t, v))
	}
	return strings.Join(sections, "\n")
}
