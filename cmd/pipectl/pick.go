package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
)

// pickPipeline returns the pipeline called name or, if name is empty, the only one in the
// file that the command applies to. needs describes such a pipeline.
func pickPipeline(path, name, needs string, suits func(*pipelines.Pipeline) bool) (*pipelines.Pipeline, error) {
	all, err := load([]string{path})
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(p *pipelines.Pipeline) bool { return !suits(p) })
	var names []string
	for _, p := range all {
		if p.Name == name || name == "" && len(all) == 1 {
			return p, nil
		}
		names = append(names, p.Name)
	}
	if len(all) == 0 {
		return nil, badInputError{fmt.Errorf("%s: no pipeline has %s", path, needs)}
	}
	return nil, badInputError{fmt.Errorf("%s: choose with --pipeline among those that have %s: %s", path, needs, strings.Join(names, ", "))}
}
