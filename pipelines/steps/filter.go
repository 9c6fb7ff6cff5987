package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Filter is the filter step.
var Filter = pipelines.DefineStep(pipelines.Doc{
	Name: "filter",
	Text: "Keeps the records for which an expression is true. Any result but true or false is a record error, " +
		"so give a flag that may be missing a default: `value.active ?? false`.",
	Example: `filter: value.status == "paid"`,
}, newFilter)

func newFilter(_ *pipelines.Builder, condition *expression.Expr) (pipelines.Step, error) {
	return pipelines.FilterFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		keeps := condition.Bind(w.Scope)
		return func(r *record.Record) error {
			keep, err := keeps.Bool(r)
			if keep {
				next(r)
			}
			return err
		}
	}), condition.CheckCondition()
}
