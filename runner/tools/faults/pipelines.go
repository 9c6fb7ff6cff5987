//go:build unix

package main

import (
	_ "embed"
	"fmt"

	"github.com/pipectl/pipectl/runner/tools/faults/checker"
)

//go:embed pipelines.yaml
var pipelineFile []byte

// The windows, in milliseconds. They are short, so that most commits close some.
const windowSize, windowAdvance, windowGrace = 600, 200, 300

var windowVariables = []string{
	fmt.Sprintf("WINDOW_SIZE=%dms", windowSize),
	fmt.Sprintf("WINDOW_ADVANCE=%dms", windowAdvance),
	fmt.Sprintf("WINDOW_GRACE=%dms", windowGrace),
}

// windowInputs are the topics of the two sources of the windows pipeline. Its model numbers their partitions consecutively.
var windowInputs = [...]string{"windows-in", "windows-second-in"}

const windowPartitions = len(windowInputs) * partitions

// A pipeline is one of those in pipelines.yaml. Its name is also its group's.
type pipeline struct {
	name        string
	inputTopics []string
	model       model
}

type model interface {
	Observe(key, value string) error
	Checkpoint() checker.Checkpoint
}

func (p pipeline) getOutputTopic() string { return p.name + "-out" }

// models know what each pipeline was fed, and what it has written.
type models struct {
	forward, wordcount *checker.Counts
	windows            *checker.Windows
}

func newModels() models {
	return models{checker.Sequences(), checker.Totals(), checker.Hopping(windowSize, windowAdvance, windowGrace, windowPartitions)}
}

func (l models) listPipelines() []pipeline {
	return []pipeline{
		{"forward", []string{"forward-in"}, l.forward},
		{"wordcount", []string{"wordcount-in"}, l.wordcount},
		{"windows", windowInputs[:], l.windows},
	}
}
