package testutil

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue"
)

// A Queue is the fixture for an http source with a job queue, on disk or in Redis.
type Queue struct {
	*testing.T
	PipelineName, Dir string
	// RedisURL is a URL, or empty for the disk.
	RedisURL string
}

func NewQueue(t *testing.T, redis string) *Queue {
	return &Queue{T: t, PipelineName: "test-" + strings.ToLower(rand.Text()[:10]), Dir: t.TempDir(), RedisURL: redis}
}

func ForEachQueueStore(t *testing.T, test func(*Queue)) {
	t.Parallel()
	t.Run("disk", func(t *testing.T) { t.Parallel(); test(NewQueue(t, "")) })
	t.Run("redis", func(t *testing.T) { t.Parallel(); test(NewQueue(t, RequireRedis(t))) })
}

func RequireRedis(t *testing.T) string {
	return RequireEnv(t, "PIPECTL_TEST_REDIS")
}

// WritePipeline writes a pipeline whose http source and queue have further options.
func (q *Queue) WritePipeline(source, options, rest string) string {
	if q.RedisURL != "" {
		options = "redis: '" + q.RedisURL + "', " + options
	}
	if !strings.Contains(rest, "sinks:") {
		rest += "\nsinks: [stdout: {}]"
	}
	if source != "" {
		source = ", " + source
	}
	path := filepath.Join(q.Dir, "p.yaml")
	yaml := "name: " + q.PipelineName + "\nsources: [http: {listen: '127.0.0.1:0', queue: {" + options + "}" + source + "}]\n" + rest
	RequireNoError(q.T, os.WriteFile(path, []byte(yaml), 0o666))
	return path
}

// NoTakeOverOption is the option with which only a restart finds an instance's jobs.
func (q *Queue) NoTakeOverOption() string {
	if q.RedisURL == "" {
		return ""
	}
	return "take_over_after: 1h"
}

// RunCommand runs a command to its end.
func (q *Queue) RunCommand(status int, args ...string) *Service {
	q.Helper()
	p := StartProgram(q.T, Binary(q.T), args...)
	p.WaitForExit(status)
	return p
}

func (q *Queue) Serve(path string, flags ...string) *Service {
	q.Helper()
	p := StartProgram(q.T, Binary(q.T), append([]string{"run", path}, flags...)...)
	p.WaitUntilListening()
	return p
}

type JobResponse struct {
	queue.Status
	Code   int
	Header http.Header
}

// TryRequest takes headers as names and values in turn.
func (p *Service) TryRequest(method, path, body string, headers ...string) (JobResponse, error) {
	request, err := http.NewRequestWithContext(p.T.Context(), method, p.URL+path, strings.NewReader(body))
	if err != nil {
		return JobResponse{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := p.Client.Do(request)
	if err != nil {
		return JobResponse{}, err
	}
	defer response.Body.Close()
	result := JobResponse{Code: response.StatusCode, Header: response.Header}
	return result, json.NewDecoder(response.Body).Decode(&result.Status)
}

func (p *Service) ExpectStatus(code int, method, path, body string, headers ...string) JobResponse {
	p.T.Helper()
	result, err := p.TryRequest(method, path, body, headers...)
	if err != nil || result.Code != code {
		p.T.Fatalf("%s %s %q got %d %q (%v), expected %d", method, path, headers, result.Code, result.Error, err, code)
	}
	return result
}

func (p *Service) PostJob(body string, headers ...string) string {
	p.T.Helper()
	return p.ExpectStatus(http.StatusAccepted, "POST", "/", body, headers...).ID
}

func (p *Service) WaitForJobState(id string, state queue.State, headers ...string) (status queue.Status) {
	p.T.Helper()
	WaitUntil(p.T, "job "+id+" is "+string(state), func() bool {
		status = p.ExpectStatus(http.StatusOK, "GET", "/jobs/"+id, "", headers...).Status
		return status.State == state
	})
	return status
}
