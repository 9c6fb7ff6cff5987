package testutil

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// An Upstream is an HTTP server that counts the requests of each job, and blocks those to /slow until Release.
type Upstream struct {
	URL     string
	Release func()
	mu      sync.Mutex
	Calls   map[string]int
}

func NewUpstream(t *testing.T) *Upstream {
	released := make(chan struct{})
	u := &Upstream{Release: sync.OnceFunc(func() { close(released) }), Calls: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.mu.Lock()
		u.Calls[r.FormValue("job")]++
		u.mu.Unlock()
		if r.URL.Path == "/slow" {
			<-released
		}
		_, _ = io.WriteString(w, "{}")
	}))
	t.Cleanup(server.Close)
	t.Cleanup(u.Release)
	u.URL = server.URL
	return u
}

// FormatStep returns the YAML of an http step that requests the path in a job's value.
func (u *Upstream) FormatStep(concurrency string) string {
	return "steps: [http: {url: '" + u.URL + "/{{ value }}?job={{ meta.job_id }}', timeout: 10m, concurrency: " + concurrency + "}]"
}

func (u *Upstream) CountCalls(id string) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.Calls[id]
}

func (u *Upstream) WaitForCalls(t *testing.T, id string, n int) {
	t.Helper()
	WaitUntil(t, "job "+id+" has called", func() bool { return u.CountCalls(id) == n })
}

// An HTTPRecorder records the request bodies that it accepts. Respond receives the
// number of earlier requests with the same body, and returns a status code.
type HTTPRecorder struct {
	Respond func(w http.ResponseWriter, body string, seen int) int

	mu       sync.Mutex
	seen     map[string]int
	accepted []string
}

func (s *HTTPRecorder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	body := string(data)
	s.mu.Lock()
	seen := s.seen[body]
	if s.seen == nil {
		s.seen = map[string]int{}
	}
	s.seen[body]++
	s.mu.Unlock()

	status := s.Respond(w, body, seen)
	if status == http.StatusOK {
		s.mu.Lock()
		s.accepted = append(s.accepted, body)
		s.mu.Unlock()
	}
	w.WriteHeader(status)
}

func (s *HTTPRecorder) ExpectAccepted(t *testing.T, expected ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.accepted, expected) {
		t.Errorf("the service accepted %q, expected %q", s.accepted, expected)
	}
}

func StartHTTPRecorder(t *testing.T, respond func(http.ResponseWriter, string, int) int) (*HTTPRecorder, string) {
	s := &HTTPRecorder{Respond: respond}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return s, server.URL
}
