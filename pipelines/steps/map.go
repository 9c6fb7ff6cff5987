package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Map is the map step.
var Map = pipelines.DefineStep(pipelines.Doc{
	Name: "map",
	Text: "Replaces the value with the result of an expression, or of a nested mapping of expressions. " +
		"Fields keep the order in which they are written. A result of nil makes a tombstone.",
	Example: `map:
  id: value.id
  country: upper(value.user.country)
  total: value.qty * value.price`,
}, newMap)

func newMap(_ *pipelines.Builder, shape *expression.Shape) (pipelines.Step, error) {
	return pipelines.TransformFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		result := shape.Bind(w.Scope)
		return func(r *record.Record) error {
			value, err := result.TypedValue(r)
			if err != nil {
				return err
			}
			r.Value = value
			next(r)
			return nil
		}
	}), nil
}
