package config

import (
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/schema"
)

// A Test is one item of tests. A list of expected records that is nil was not given.
type Test struct {
	Name              string                            `yaml:"name" required:"true" doc:"What the test shows."`
	Source            string                            `yaml:"source" doc:"The source that the input stands for, such as kafka or file-2, or a stream's name. Defaults to the first."`
	Input             []Input                           `yaml:"input" required:"true" doc:"The records that the source brings, in order."`
	Replies           []schema.Entry[[]pipelines.Reply] `yaml:"replies" doc:"Mock responses for the http and lookup steps, by each step's id."`
	Expect            []Expected                        `yaml:"expect" doc:"All the records that come out of the steps of the main chain."`
	ExpectSinks       []schema.Entry[[]Expected]        `yaml:"expect_sinks" doc:"All the records that a sink gets, after its when and its interceptors, by the sink's id."`
	ExpectDeadLetters []ExpectedDeadLetter              `yaml:"expect_dead_letters" doc:"All the records that go to dead_letter. Unset, there must be none."`
	ExpectError       string                            `yaml:"expect_error" doc:"A part of the error with which a record stops the pipeline, or fails its job."`
	AnyOrder          bool                              `yaml:"any_order" default:"false" doc:"Accept the expected records in any order."`
	Node              *schema.Node
}

// An Input is a record that a test's source brings.
type Input struct {
	Source    string                            `yaml:"source" doc:"The source of this record, or a stream's name. Defaults to the test's."`
	Key       pipelines.Literal                 `yaml:"key" doc:"The key. Unset, the record has none."`
	Value     pipelines.Literal                 `yaml:"value" doc:"The value, as expressions see it. null is a tombstone."`
	Raw       *string                           `yaml:"raw" doc:"Instead of value: its JSON as text, which need not be valid."`
	Headers   []schema.Entry[pipelines.Literal] `yaml:"headers" doc:"The headers."`
	Timestamp *pipelines.Instant                `yaml:"timestamp" doc:"Epoch milliseconds or RFC 3339. Defaults to that of the record before, and at first to 2024-01-01T00:00:00Z."`
	Meta      InputMeta                         `yaml:"meta" doc:"Where the record comes from."`
	Node      *schema.Node
}

// InputMeta is what a test may say of an input's origin.
type InputMeta struct {
	Topic  string `yaml:"topic" doc:"For a kafka source. Defaults to its first topic."`
	Path   string `yaml:"path" doc:"For a file source. Defaults to its first path."`
	Method string `yaml:"method" doc:"For a job: the method that was called. Defaults to POST for an http source."`
	JobID  string `yaml:"job_id" doc:"For a job. Defaults to job-1, job-2 and so on."`
	Node   *schema.Node
}

// Expected describes one record. What it leaves out is not compared.
type Expected struct {
	Key       pipelines.Literal                 `yaml:"key" doc:"The key, or null for none."`
	Value     pipelines.Literal                 `yaml:"value" doc:"The whole value, or null for a tombstone."`
	Headers   []schema.Entry[pipelines.Literal] `yaml:"headers" doc:"Some of the headers. One that is null must be absent."`
	Timestamp *pipelines.Instant                `yaml:"timestamp" doc:"Epoch milliseconds or RFC 3339."`
	Where     *expression.Expr                  `yaml:"where" doc:"A condition that the record meets. At a sink, meta.target is its topic or path."`
	Node      *schema.Node
}

// ExpectedDeadLetter describes one dead letter.
type ExpectedDeadLetter struct {
	Error string `yaml:"error" doc:"A part of the record's error."`
	Step  string `yaml:"step" doc:"The id of the step that failed."`
	Expected
}

// RepliesFor returns the replies that the test gives a step.
func (t *Test) RepliesFor(id string) []pipelines.Reply {
	if i := slices.IndexFunc(t.Replies, func(e schema.Entry[[]pipelines.Reply]) bool { return e.Name == id }); i >= 0 {
		return t.Replies[i].Value
	}
	return nil
}

// FindSource returns the source that has that id, or the first of the stream of that name, or nil.
func FindSource(p *pipelines.Pipeline, name string) *pipelines.Node {
	if i := slices.IndexFunc(p.Sources, func(n *pipelines.Node) bool { return n.ID == name || n.Stream == name }); i >= 0 {
		return p.Sources[i]
	}
	return nil
}

// checkTests looks up what the tests name only if the pipeline is complete.
func checkTests(p *pipelines.Pipeline, tests []Test, complete bool) error {
	var errs []error
	for i := range tests {
		t := &tests[i]
		if first := slices.IndexFunc(tests, func(other Test) bool { return other.Name == t.Name }); first < i && t.Name != "" {
			errs = append(errs, t.Node.Get("name").Errorf("the test at %s has the same name", tests[first].Node.Position()))
		}
		errs = append(errs, t.checkInput(), t.checkExpectations())
		if complete {
			errs = append(errs, t.checkNames(p), t.checkReplies(p))
		}
	}
	return schema.Join(errs...)
}

func (t *Test) checkInput() error {
	var errs []error
	for _, in := range t.Input {
		switch {
		case in.Raw != nil && in.Value.IsSet():
			errs = append(errs, in.Node.Get("raw").Errorf("a record has a value or its raw JSON, not both"))
		case in.Raw == nil && !in.Value.IsSet() && in.Node.Clean():
			errs = append(errs, in.Node.Errorf("an input record needs a value; a tombstone has value: null"))
		}
	}
	return schema.Join(errs...)
}

func (t *Test) checkExpectations() error {
	all := slices.Clone(t.Expect)
	for _, sink := range t.ExpectSinks {
		all = append(all, sink.Value...)
	}
	for _, letter := range t.ExpectDeadLetters {
		all = append(all, letter.Expected)
	}
	var errs []error
	for _, expected := range all {
		errs = append(errs, expected.Where.CheckCondition())
	}
	switch records := t.Expect != nil || len(t.ExpectSinks) > 0 || t.ExpectDeadLetters != nil; {
	case records && t.ExpectError != "":
		errs = append(errs, t.Node.Get("expect_error").Errorf("a run that fails has no settled output, so a test expects either records or an error"))
	case !records && t.ExpectError == "" && t.Node.Clean():
		errs = append(errs, t.Node.Errorf("this test checks nothing; it needs expect, expect_sinks, expect_dead_letters or expect_error"))
	}
	return schema.Join(errs...)
}

func (t *Test) checkNames(p *pipelines.Pipeline) error {
	var sources, sinks []string
	for _, source := range p.Sources {
		if sources = append(sources, source.ID); source.Stream != "" && !slices.Contains(sources, source.Stream) {
			sources = append(sources, source.Stream)
		}
	}
	for _, sink := range p.Sinks {
		sinks = append(sinks, sink.ID)
	}
	var errs []error
	if t.Source != "" {
		errs = append(errs, checkID(t.Node.Get("source"), "source", sources))
	}
	for _, in := range t.Input {
		if in.Source != "" {
			errs = append(errs, checkID(in.Node.Get("source"), "source", sources))
		}
	}
	for _, sink := range t.ExpectSinks {
		errs = append(errs, checkID(sink.Key, "sink", sinks))
	}
	if len(t.ExpectDeadLetters) > 0 && p.DeadLetter == nil {
		errs = append(errs, t.Node.Get("expect_dead_letters").Errorf("the pipeline has no dead_letter, so a failed record stops it; use expect_error"))
	}
	return schema.Join(errs...)
}

func (t *Test) checkReplies(p *pipelines.Pipeline) error {
	var (
		ids  []string
		errs []error
	)
	for _, n := range p.StepsAndInterceptors() {
		if mockable, ok := n.Step.(pipelines.Mockable); ok {
			_, err := mockable.NewMock(t.RepliesFor(n.ID))
			ids, errs = append(ids, n.ID), append(errs, err)
		}
	}
	for _, replies := range t.Replies {
		errs = append(errs, checkID(replies.Key, "step that takes replies", ids))
	}
	return schema.Join(errs...)
}

func checkID(at *schema.Node, what string, ids []string) error {
	switch {
	case slices.Contains(ids, at.Text):
		return nil
	case len(ids) == 0:
		return at.Errorf("the pipeline has no %s", what)
	default:
		return at.Errorf("no %s has the id %q; the ids are: %s", what, at.Text, strings.Join(ids, ", "))
	}
}
