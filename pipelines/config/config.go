// Package config is the pipeline language: it loads and validates YAML files, and builds
// their topologies.
package config

import (
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// Pipeline is one pipeline as it is written.
type Pipeline struct {
	Name           string                 `yaml:"name" doc:"The prefix of internal topics, and the default consumer group. A pipeline that reads Kafka needs one; otherwise it defaults to the file's name."`
	Sources        []Source               `yaml:"sources" required:"true" doc:"Where records come from. Several sources are merged."`
	Steps          []Step                 `yaml:"steps" doc:"What is done to each record, in order."`
	Sinks          []Sink                 `yaml:"sinks" required:"true" doc:"Where records go. Each sink gets every record that matches its when."`
	Streams        []schema.Entry[Stream] `yaml:"streams" doc:"More chains beside the main one, by name. The source stream reads the output of one."`
	DeadLetter     *DeadLetter            `yaml:"dead_letter" doc:"The sink for records that fail. Without one, a failed record stops the pipeline."`
	Guarantee      pipelines.Guarantee    `yaml:"guarantee" default:"exactly_once" enum:"exactly_once,at_least_once" doc:"Whether Kafka transactions are used."`
	CommitInterval time.Duration          `yaml:"commit_interval" min:"1ms" max:"10m" doc:"The time between commits. Unset, it is 100ms, stretched up to 1s while there is a backlog."`
	CommitRecords  int                    `yaml:"commit_records" min:"1" doc:"Also commit after this many records."`
	StateMemory    schema.Size            `yaml:"state_memory" default:"96MiB" min:"1MiB" doc:"The memory for caching state. The rest of it stays on the local disk."`
	Tests          []Test                 `yaml:"tests" doc:"Examples of what goes in and what must come out, which pipectl test runs."`
	Sections       []schema.Choice        `choice:"section"`
}

// Stream is one value of streams.
type Stream struct {
	Sources []Source `yaml:"sources" required:"true" doc:"Where its records come from, as for the main chain."`
	Steps   []Step   `yaml:"steps" doc:"What is done to each of them."`
	Sinks   []Sink   `yaml:"sinks" doc:"Where they go, beside the chains that read this stream."`
	Node    *schema.Node
}

// Source is one item of sources.
type Source struct {
	EventTime    *expression.Expr `yaml:"event_time" doc:"Sets each record's timestamp, and advances the source's watermarks by it: a time, text that spells one, or epoch milliseconds."`
	Interceptors []Step           `yaml:"interceptors" doc:"Stateless steps that see each record as it is read, and may be told each committed position."`
	Component    schema.Choice    `choice:"source"`
}

// Step is one item of steps.
type Step struct {
	ID        string        `yaml:"id" doc:"Names the step in errors, and owns its state. Defaults to the step's kind, after its stream's name and a hyphen."`
	Retry     *Retry        `yaml:"retry" doc:"How a step that waits is retried after a transient error."`
	Component schema.Choice `choice:"step"`
	Node      *schema.Node
}

// Sink is one item of sinks.
type Sink struct {
	When *expression.Expr `yaml:"when" doc:"The sink gets only the records for which this is true."`
	DeadLetter
}

// DeadLetter is a sink that takes every record, as dead_letter does.
type DeadLetter struct {
	ID           string        `yaml:"id" doc:"Names the sink in errors. Defaults to the sink's kind, or in a named stream to STREAM-kind."`
	Retry        *Retry        `yaml:"retry" doc:"How a sink that waits for each record is retried after a transient error."`
	Interceptors []Step        `yaml:"interceptors" doc:"Stateless steps that see each record on its way to the sink, and may be told each outcome."`
	Component    schema.Choice `choice:"sink"`
	Node         *schema.Node
}

// Retry limits the attempts of a [pipelines.AsyncProcessor].
type Retry struct {
	Attempts int `yaml:"attempts" required:"true" min:"1" doc:"The attempts after which a transient error becomes a record error. Without retry there is no limit, but 10 for a job."`
}
