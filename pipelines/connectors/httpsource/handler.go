package httpsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	statusPath = "/jobs/"
	// maxIdempotencyKey is in bytes.
	maxIdempotencyKey = 255
)

type handler struct {
	*config
	jobs    *queue.Queue
	origins http.CrossOriginProtection
}

// A jsonResponse has a body that is sent as JSON.
type jsonResponse struct {
	code int
	body any
}

func newErrorResponse(code int, format string, args ...any) *jsonResponse {
	return &jsonResponse{code, map[string]string{"error": fmt.Sprintf(format, args...)}}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response := h.route(w, r)
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	if response.code == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	// The wait for the queue is not the peer's. These fail only if the peer has gone.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(h.IdleTimeout))
	w.WriteHeader(response.code)
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	_ = out.Encode(response.body)
}

func (h *handler) route(w http.ResponseWriter, r *http.Request) *jsonResponse {
	id, asksStatus := strings.CutPrefix(r.URL.Path, statusPath)
	switch {
	case !h.acceptsHost(r.Host):
		return newErrorResponse(http.StatusForbidden, "the Host header is not listed in the source's hosts")
	case h.origins.Check(r) != nil:
		return newErrorResponse(http.StatusForbidden, "cross-origin requests are not allowed")
	case !h.Auth.acceptsToken(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return newErrorResponse(http.StatusUnauthorized, "the bearer token is missing or wrong")
	case asksStatus && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		return h.getJobStatus(r.Context(), id)
	case asksStatus:
		w.Header().Set("Allow", "GET, HEAD")
		return newErrorResponse(http.StatusMethodNotAllowed, "method %.20s is not allowed on /jobs/ID; use GET", r.Method)
	case r.URL.Path != h.Path:
		return newErrorResponse(http.StatusNotFound, "path not found")
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", "POST")
		return newErrorResponse(http.StatusMethodNotAllowed, "method %.20s is not allowed on this path; use POST", r.Method)
	}
	return h.postJob(w, r)
}

func (h *handler) getJobStatus(ctx context.Context, id string) *jsonResponse {
	status, err := h.jobs.Status(context.WithoutCancel(ctx), id)
	if err != nil {
		return newQueueErrorResponse(err)
	}
	return &jsonResponse{http.StatusOK, status}
}

func (h *handler) postJob(w http.ResponseWriter, r *http.Request) *jsonResponse {
	job := queue.Job{Method: r.Method, IdempotencyKey: r.Header.Get("Idempotency-Key")}
	if len(job.IdempotencyKey) > maxIdempotencyKey {
		return newErrorResponse(http.StatusBadRequest, "Idempotency-Key is longer than %d bytes", maxIdempotencyKey)
	}
	var rejected *jsonResponse
	if job.Value, rejected = h.readValue(w, r); rejected != nil {
		return rejected
	}
	for _, name := range h.Headers {
		values := r.Header.Values(name)
		if strings.EqualFold(name, "Host") { // net/http keeps it apart
			values = []string{r.Host}
		}
		for _, value := range values {
			job.Headers = append(job.Headers, record.Header{Name: name, Value: record.TextValue(value).Data})
		}
	}
	// The request's context also ends when a peer merely closes its sending half.
	id, err := h.jobs.Enqueue(context.WithoutCancel(r.Context()), job)
	if err != nil {
		return newQueueErrorResponse(err)
	}
	w.Header().Set("Location", statusPath+id)
	return &jsonResponse{http.StatusAccepted, map[string]string{"id": id}}
}

func newQueueErrorResponse(err error) *jsonResponse {
	code := http.StatusServiceUnavailable
	switch {
	case errors.Is(err, queue.ErrNotFound):
		code = http.StatusNotFound
	case errors.Is(err, queue.ErrKeyReused):
		code = http.StatusUnprocessableEntity
	}
	return newErrorResponse(code, "%v", err)
}
