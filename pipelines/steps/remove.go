package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// Remove is the remove step.
var Remove = pipelines.DefineStep(pipelines.Doc{
	Name: "remove",
	Text: "Deletes fields of the value, headers or the key, in order. What is not there is passed over, " +
		"and so are the fields of a tombstone. A name that repeats is deleted everywhere.",
	Example: `remove: [value.user.email, headers.authorization]`,
}, newRemove)

func newRemove(b *pipelines.Builder, config *[]expression.Path) (pipelines.Step, error) {
	paths := *config
	if len(paths) == 0 {
		return nil, b.Node.Errorf("remove needs a path, such as value.user.email")
	}
	var errs []error
	for i := range paths {
		errs = append(errs, paths[i].CheckRemovable())
	}
	return pipelines.TransformFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		return func(r *record.Record) error {
			original := *r
			for i := range paths {
				if err := paths[i].Remove(w.Scope, r); err != nil {
					*r = original
					return err
				}
			}
			next(r)
			return nil
		}
	}), schema.Join(errs...)
}
