package pipelinetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/record"
)

// verify returns the failures of a run that ended with err.
func (f *fixture) verify(err error) []string {
	t := f.test
	byRecord := (len(f.readers) == 0 || f.readers[0].wasRead) && pipelines.ClassOf(err) == pipelines.Unclassified
	switch position := t.Node.Get("expect_error").Position(); {
	case err == nil && t.ExpectError != "":
		return []string{fmt.Sprintf("%s: expected an error with %q, but there was none", position, t.ExpectError)}
	case err == nil:
		return f.compareAll()
	case !byRecord || t.ExpectError == "":
		return []string{err.Error()}
	case !strings.Contains(err.Error(), t.ExpectError):
		return []string{fmt.Sprintf("%s: expected an error with %q, but it is\n  %v", position, t.ExpectError, err)}
	default:
		return nil
	}
}

func (f *fixture) compareAll() (failures []string) {
	t := f.test
	if t.Expect != nil {
		c := comparison{noun: "record", at: t.Node.Get("expect"), anyOrder: t.AnyOrder}
		failures = c.failures(toDeadLetters(t.Expect), f.output.records)
	}
	for _, sink := range t.ExpectSinks {
		c := comparison{noun: sink.Name + " record", at: sink.Key, anyOrder: t.AnyOrder}
		failures = append(failures, c.failures(toDeadLetters(sink.Value), f.sinks[sink.Name].records)...)
	}
	// Stages send their dead letters concurrently, so those have no order of their own.
	slices.SortStableFunc(f.deadLetters.records, func(a, b record.Record) int {
		return cmp.Or(cmp.Compare(f.findInputIndex(a), f.findInputIndex(b)), cmp.Compare(a.SubSequence, b.SubSequence))
	})
	c := comparison{noun: "dead letter", at: t.Node.Get("expect_dead_letters"), anyOrder: t.AnyOrder}
	return append(failures, c.failures(t.ExpectDeadLetters, f.deadLetters.records)...)
}

// toDeadLetters lets one comparison serve both: a record is a dead letter whose error is not compared.
func toDeadLetters(records []config.Expected) (letters []config.ExpectedDeadLetter) {
	for _, expected := range records {
		letters = append(letters, config.ExpectedDeadLetter{Expected: expected})
	}
	return letters
}

// findInputIndex tells which input a record came from.
func (f *fixture) findInputIndex(r record.Record) int {
	return slices.IndexFunc(f.inputs, func(in input) bool {
		return in.record.Offset == r.Offset && in.record.SourcePartition.Name == r.SourcePartition.Name
	})
}

// listHints names the usual mistakes that may lie behind a failure.
func (f *fixture) listHints() (hints []string) {
	hasOpenWindows := func(n *pipelines.Node) bool { return n.Written.Has("window") && !n.Type.Boundedness.Ends() }
	if slices.ContainsFunc(f.pipeline.StatefulSteps(), hasOpenWindows) && len(f.output.records) < len(f.test.Expect) {
		hints = append(hints, "hint: a window stays open until a later input record is past its end and its grace")
	}
	for i, in := range f.test.Input {
		if v := in.Value.Value(); !f.inputs[i].isText && v.Format == record.Text && strings.HasPrefix(string(v.Data), "{") && json.Valid(v.Data) {
			return append(hints, fmt.Sprintf("hint: the value at %s is text; without its quotes it would be a mapping", in.Value.Node.Position()))
		}
	}
	return hints
}
