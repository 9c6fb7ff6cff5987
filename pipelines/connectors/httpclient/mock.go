package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

// NewMock implements [pipelines.Mockable]. Only the transport changes, so the request
// is built, and the response is decoded, as in a run.
func (c *caller) NewMock(replies []pipelines.Reply) (pipelines.Step, error) {
	var errs []error
	for _, response := range replies {
		if response.Key.IsSet() {
			errs = append(errs, response.Key.Node.Errorf("key is for a lookup's rows; an http step's mock response is selected by url and method"))
		}
		if response.URL != "" && !strings.HasPrefix(response.URL, "/") && !webScheme.MatchString(response.URL) {
			errs = append(errs, response.Node.Get("url").Errorf("a mock response's url starts with http:// or https://, or with / to match any host"))
		}
	}
	mocks := *c
	mocks.rejectionBudget = new(atomic.Int64)
	mocks.rejectionBudget.Store(math.MaxInt64) // a mocked status is about the record that gets it
	mocks.client = &http.Client{Transport: &mockTransport{replies: replies, allowed: c.guard.allowed, url: c.urlNode}}
	return mockCaller{&mocks}, schema.Join(errs...)
}

// A mockCaller is no Service, and so reads no certificate.
type mockCaller struct{ pipelines.AsyncProcessor }

// Bind reports an outage as a plain transient error, which a test does not retry.
func (m mockCaller) Bind(w *pipelines.Worker, slot int) pipelines.CallFunc {
	send := m.AsyncProcessor.Bind(w, slot)
	return func(ctx context.Context, call *pipelines.Call) error {
		err := send(ctx, call)
		if result := &call.Results[0]; pipelines.ClassOf(result.Err) == pipelines.OutageError {
			result.Err = pipelines.Transient(result.Err)
		}
		return err
	}
}

type mockTransport struct {
	replies []pipelines.Reply
	allowed hostRules
	url     *schema.Node
}

// A missingMockError is a request for which the test has no mock response.
type missingMockError string

func (u missingMockError) Error() string {
	return "the test has no mock response for " + string(u) + "; add one under replies, by this step's id"
}

// newMissingMockError returns nil unless err is caused by a missing mock response.
func newMissingMockError(err error) error {
	if gap, ok := errors.AsType[missingMockError](err); ok {
		return pipelines.Fatal(gap)
	}
	return nil
}

func (t *mockTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.allowed.checkHost(request.URL) == rejected {
		return nil, newHostError(request)
	}
	path := request.URL.RequestURI()
	whole := request.URL.Scheme + "://" + request.URL.Host + path
	for _, response := range t.replies {
		if cmp.Or(response.Method, request.Method) != request.Method || response.URL != "" && response.URL != path && response.URL != whole {
			continue
		}
		body := response.Value.Value().Data
		if body == nil && response.Value.IsSet() {
			body = null.Data
		}
		return &http.Response{
			Request: request, StatusCode: cmp.Or(response.Status, http.StatusOK),
			Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
		}, nil
	}
	return nil, missingMockError(request.Method + " " + t.url.Conceal(whole))
}
