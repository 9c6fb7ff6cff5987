package steps

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Log is the log step.
var Log = pipelines.DefineStep(pipelines.Doc{
	Name: "log",
	Text: "Logs a line for each record, with the record's position, and passes the record on. " +
		"The line holds only as much of the record as the template inserts.",
	Example: `log: "order {{ value.id }} is {{ value.status }}"`,
}, newLog)

func newLog(b *pipelines.Builder, message *expression.Template) (pipelines.Step, error) {
	return pipelines.FilterFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		fill := message.Bind(w.Scope)
		return func(r *record.Record) error {
			line, err := fill(r)
			if err != nil {
				return err
			}
			w.Env.Log.Info(string(line), "step", b.ID, "record", r.Location())
			next(r)
			return nil
		}
	}), nil
}
