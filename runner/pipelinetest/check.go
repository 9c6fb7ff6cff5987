package pipelinetest

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner"
)

// A check returns a line for each way in which a record is not the expected one.
type check func(*record.Record) []string

func newCheck(expected *config.ExpectedDeadLetter) check {
	var where *expression.Evaluator
	if expected.Where != nil {
		where = expected.Where.Bind(expression.NewScope())
	}
	key, value := decode(expected.Key.Value()), decodeValue(expected.Value.Value())
	return func(r *record.Record) []string {
		var d differences
		// A key's bytes are what counts, so key: 7 fits the text "7".
		if expected.Key.IsSet() && !sameBytes(r.Key.Data, expected.Key.Text().Data) {
			d.compare("key", decode(r.Key), key)
		}
		if expected.Value.IsSet() {
			d.compare("value", decodeValue(r.Value), value)
		}
		for _, header := range expected.Headers {
			d.compare("headers."+header.Name, decodeText(r.Header(header.Name)), decode(header.Value.Text()))
		}
		if expected.Timestamp != nil && r.Timestamp != int64(*expected.Timestamp) {
			d.add("timestamp", showTime(r.Timestamp), showTime(int64(*expected.Timestamp)))
		}
		if expected.Step != "" {
			d.compare("step", decodeText(r.Header(runner.StepHeader)), expected.Step)
		}
		if cause := string(r.Header(runner.ErrorHeader)); !strings.Contains(cause, expected.Error) {
			d.add("error", show(cause), "one with "+show(expected.Error))
		}
		if where != nil {
			if met, err := where.Bool(r); err != nil {
				d = append(d, "where: "+err.Error())
			} else if !met {
				d = append(d, "where: this is false: "+expected.Where.Written())
			}
		}
		return d
	}
}

func sameBytes(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func showTime(milliseconds int64) string {
	return fmt.Sprintf("%d (%s)", milliseconds, time.UnixMilli(milliseconds).UTC().Format(time.RFC3339Nano))
}

// showRecord writes a record as a test would expect it, so that it can be pasted there.
func showRecord(r *record.Record) string {
	var fields, headers []string
	if cause := r.Header(runner.ErrorHeader); cause != nil {
		fields = append(fields, "step: "+show(string(r.Header(runner.StepHeader))), "error: "+show(string(cause)))
	}
	if !r.Key.IsNil() {
		fields = append(fields, "key: "+showValue(r.Key))
	}
	fields = append(fields, "value: "+showValue(r.Value))
	for _, header := range r.Headers {
		if !strings.HasPrefix(header.Name, runner.HeaderPrefix) {
			headers = append(headers, show(header.Name)+": "+showValue(record.Value{Data: header.Value, Format: record.Text}))
		}
	}
	if headers != nil {
		fields = append(fields, "headers: {"+strings.Join(headers, ", ")+"}")
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
