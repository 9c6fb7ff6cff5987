package httpclient

import (
	"bytes"
	"io"
	"net/http"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A requestTemplate makes each record's request.
type requestTemplate struct {
	method     string
	url        *urlTemplate
	headers    *headerTemplate
	body, form *expression.Shape
}

// newRequestTemplate returns what it could build beside an error.
func newRequestTemplate(at *schema.Node, config *requestConfig) (*requestTemplate, error) {
	t := &requestTemplate{method: config.Method, body: &config.Body, form: &config.Form}
	given := config.Body.IsSet() || config.Form.IsSet()
	switch {
	case t.method != "":
	case given:
		t.method = http.MethodPost
	default:
		t.method = http.MethodGet
	}

	var urlErr, headersErr, bodyErr error
	t.url, urlErr = newURLTemplate(at.Get("url"), &config.URL)
	t.headers, headersErr = newHeaderTemplate(at, config)
	switch {
	case config.Body.IsSet() && config.Form.IsSet():
		bodyErr = at.Get("form").Errorf("a request has a body or a form, not both")
	case config.Form.IsSet() && (t.method == http.MethodGet || t.method == http.MethodHead):
		bodyErr = at.Get("form").Errorf("a form is sent as the body, which %s has not; put its fields in the URL's query", t.method)
	}
	return t, schema.Join(urlErr, headersErr, bodyErr)
}

// String names the request in errors. It omits the path as well as the
// query, since that of a webhook is its secret.
func (t *requestTemplate) String() string {
	if t.url.fixed == nil {
		return t.method + " to the record's URL"
	}
	return t.method + " " + t.url.fixed.Scheme + "://" + t.url.fixed.Host
}

func (t *requestTemplate) bind(scope *expression.Scope) func(*record.Record) (*http.Request, error) {
	urlOf, headersOf, bodyOf := t.url.bind(scope), t.headers.bind(scope), t.bindBody(scope)
	return func(r *record.Record) (_ *http.Request, err error) {
		request := &http.Request{Method: t.method}
		if request.URL, err = urlOf(r); err != nil {
			return nil, err
		}
		if request.Header, err = headersOf(r); err != nil {
			return nil, err
		}
		request.Host = request.Header.Get("Host")
		body, err := bodyOf(r)
		if err != nil {
			return nil, err
		}
		if len(body.data) > 0 {
			request.ContentLength = int64(len(body.data))
			request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body.data)), nil }
			request.Body, _ = request.GetBody()
			if request.Header.Get("Content-Type") == "" {
				request.Header.Set("Content-Type", body.contentType)
			}
		}
		return request, nil
	}
}
