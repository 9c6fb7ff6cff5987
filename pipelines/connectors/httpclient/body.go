package httpclient

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

type body struct {
	data        []byte
	contentType string
}

// bindBody returns one worker's function for making a record's body.
func (t *requestTemplate) bindBody(scope *expression.Scope) func(*record.Record) (body, error) {
	switch {
	case t.form.IsSet():
		evaluator := t.form.Bind(scope)
		return func(r *record.Record) (body, error) { return bindFormBody(evaluator.Value(r)) }
	case t.body.IsSet():
		evaluator := t.body.Bind(scope)
		return func(r *record.Record) (body, error) { return bindPlainBody(evaluator.Value(r)) }
	case t.method == http.MethodPost, t.method == http.MethodPut, t.method == http.MethodPatch:
		return func(r *record.Record) (body, error) { return bindPlainBody(r.Value.Plain(&scope.Arena)) }
	default:
		return func(*record.Record) (body, error) { return body{}, nil }
	}
}

func bindPlainBody(v record.Value, err error) (body, error) {
	switch {
	case v.Format == record.JSON:
		return body{v.Data, "application/json"}, err
	case utf8.Valid(v.Data):
		return body{v.Data, "text/plain; charset=utf-8"}, err
	default:
		return body{v.Data, "application/octet-stream"}, err
	}
}

var errForm = errors.New("form must be a mapping of names to values")

// bindFormBody takes an expression's result, and keeps its order and its numbers' digits.
func bindFormBody(fields record.Value, err error) (body, error) {
	if err != nil || fields.Format != record.JSON || jsontext.Value(fields.Data).Kind() != '{' {
		return body{}, cmp.Or(err, errForm)
	}
	var form []byte
	for name, field := range expression.Members(fields.Data) {
		if field[0] != '[' {
			form = appendPair(form, name, field)
			continue
		}
		for item := range expression.Items(field) {
			form = appendPair(form, name, item)
		}
	}
	return body{form, "application/x-www-form-urlencoded"}, nil
}

// appendPair takes valid JSON for the value, and omits null.
func appendPair(form, name, value []byte) []byte {
	switch value[0] {
	case 'n':
		return form
	case '"':
		value, _ = jsontext.AppendUnquote(nil, value)
	}
	if len(form) > 0 {
		form = append(form, '&')
	}
	return append(form, url.QueryEscape(string(name))+"="+url.QueryEscape(string(value))...)
}
