package steps

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// Fail is the fail step.
var Fail = pipelines.DefineStep(pipelines.Doc{
	Name: "fail",
	Text: "Fails each record that reaches it, with a message. The record goes to `dead_letter`, or else stops the " +
		"pipeline. It is most useful in a branch of `switch`. What the template inserts appears in the log.",
	Example: `fail: "order {{ value.id }} has no items"`,
}, newFail)

func newFail(_ *pipelines.Builder, message *expression.Template) (pipelines.Step, error) {
	return pipelines.TransformFunc(func(w *pipelines.Worker, _ pipelines.Emit) pipelines.Apply {
		fill := message.BindEscaped(w.Scope, appendOneLine)
		return func(r *record.Record) error {
			line, err := fill(r)
			if err != nil {
				return err
			}
			return errors.New(string(line))
		}
	}), nil
}

// appendOneLine keeps a record from forging lines where the error is printed.
func appendOneLine(dst, inserted []byte) ([]byte, error) {
	if text := string(inserted); strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.AppendQuote(dst, text), nil
	}
	return append(dst, inserted...), nil
}
