package steps

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// Set is the set step.
var Set = pipelines.DefineStep(pipelines.Doc{
	Name: "set",
	Text: "Assigns to `key`, `value`, a field such as `value.a.b`, a header such as `headers.x`, or `timestamp`. " +
		"Assignments happen in order, so each sees those before it. Missing parents are created, and the rest of " +
		"the value keeps its order and digits. `timestamp` takes a time, text that spells one, or epoch milliseconds. " +
		"Setting a field of a tombstone is a record error.",
	Example: `set:
  key: value.user.id
  value.total: value.qty * value.price
  headers.origin: meta.id`,
}, newSet)

type assignment struct {
	path  expression.Path
	value expression.Shape
}

// assignments is the set step.
type assignments []assignment

func newSet(b *pipelines.Builder, config *[]schema.Entry[expression.Shape]) (pipelines.Step, error) {
	if len(*config) == 0 {
		return nil, b.Node.Errorf("set needs a path and an expression, such as: {value.total: value.qty * value.price}")
	}
	step := make(assignments, len(*config))
	var errs []error
	for i, entry := range *config {
		step[i].value = entry.Value
		errs = append(errs, step[i].path.UnmarshalNode(entry.Key))
	}
	return step, schema.Join(errs...)
}

// SetsTimestamp implements [pipelines.TimestampSetter].
func (step assignments) SetsTimestamp() bool {
	return slices.ContainsFunc(step, func(a assignment) bool { return a.path.IsTimestamp() })
}

func (step assignments) Bind(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
	results := make([]*expression.Evaluator, len(step))
	for i := range step {
		results[i] = step[i].value.Bind(w.Scope)
	}
	return func(r *record.Record) error {
		original := *r
		for i, result := range results {
			value, err := result.TypedValue(r)
			if err == nil {
				err = step[i].path.Set(w.Scope, r, value)
			}
			if err != nil {
				*r = original
				return err
			}
		}
		next(r)
		return nil
	}
}
