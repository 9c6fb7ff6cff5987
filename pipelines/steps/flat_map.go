package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// FlatMap is the flat_map step.
var FlatMap = pipelines.DefineStep(pipelines.Doc{
	Name: "flat_map",
	Text: "Makes one record for each item of a list. Each has the item as its value, and the key, headers and " +
		"timestamp of the original. An empty list drops the record, and a nil item makes a tombstone. " +
		"A list that may be missing needs a default: `value.items ?? []`.",
	Example: `flat_map: words(value)`,
}, newFlatMap)

func newFlatMap(_ *pipelines.Builder, list *expression.Expr) (pipelines.Step, error) {
	return pipelines.TransformFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		items := list.Bind(w.Scope)
		var whole *record.Record
		var part record.Record
		emit := func(item record.Value) {
			part = *whole // afresh, since later steps may have changed the last one
			part.Value, part.SubSequence = item, w.NextSubSequence()
			next(&part)
		}
		return func(r *record.Record) error {
			whole = r
			return items.Each(r, emit)
		}
	}), nil
}
