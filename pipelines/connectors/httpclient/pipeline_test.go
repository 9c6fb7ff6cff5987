package httpclient_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPipelineKeepsKeyOrder(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"steps: [set: {key: 'value[:1]'}]\nsinks: [%s]", "steps: [set: {key: 'value[:1]'}, %s]\nsinks: [discard: {}]"} {
		// k1 is slow, until another key has overtaken it, and then fails once.
		overtaken := make(chan struct{})
		service, url := testutil.StartHTTPRecorder(t, func(_ http.ResponseWriter, body string, seen int) int {
			switch {
			case body == "j2":
				close(overtaken)
				return http.StatusAccepted
			case body == "k1" && seen == 0:
				<-overtaken
				return http.StatusServiceUnavailable
			}
			return http.StatusOK
		})
		p := testutil.StartWithLines(t, fmt.Sprintf(place, "http: {url: '"+url+"', method: POST, concurrency: 4}"), "k1", "k2", "j1", "j2")
		p.ExpectExit(t, testutil.StatusOK, "503")
		service.ExpectAccepted(t, "j1", "k1", "k2")
	}
}

func TestPipelineRetriesTransientErrors(t *testing.T) {
	t.Parallel()
	var asked time.Time
	service := &testutil.HTTPRecorder{Respond: func(w http.ResponseWriter, _ string, seen int) int {
		switch seen {
		case 0:
			return http.StatusRequestTimeout
		case 1:
			asked = time.Now()
			w.Header().Set("Retry-After", "1")
			return http.StatusTooManyRequests
		}
		if waited := time.Since(asked); waited < time.Second {
			t.Errorf("retried after only %s", waited)
		}
		return http.StatusOK
	}}
	server := httptest.NewUnstartedServer(service)
	defer server.Close()
	address := server.Listener.Addr().String()
	testutil.RequireNoError(t, server.Listener.Close())

	// The service comes up once an attempt has been rejected.
	path := filepath.Join(t.TempDir(), "p.yaml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte("sources: [generate: {value: '\"a\"', count: 1}]\nsinks: [http: {url: 'http://u:secret@"+address+"/?secret'}]"), 0o666))
	run := exec.CommandContext(t.Context(), testutil.Binary(t), "run", path, "--log-level", "warn")
	stderr, err := run.StderrPipe()
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, run.Start())
	lines := bufio.NewReader(stderr)
	if line, _ := lines.ReadString('\n'); !strings.Contains(line, "refused") || strings.Contains(line, "secret") {
		t.Errorf("the log starts with %q", line)
	}
	server.Listener, err = net.Listen("tcp", address)
	testutil.RequireNoError(t, err)
	server.Start()
	_, _ = io.Copy(io.Discard, lines)
	testutil.RequireNoError(t, run.Wait())
	service.ExpectAccepted(t, "a")
}

func TestPipelineNeverSkipsA401(t *testing.T) {
	t.Parallel()
	rejectSecond := func(times int) func(http.ResponseWriter, string, int) int {
		return func(_ http.ResponseWriter, body string, seen int) int {
			if body == "2" && seen < times {
				return http.StatusUnauthorized
			}
			return http.StatusOK
		}
	}
	service, url := testutil.StartHTTPRecorder(t, rejectSecond(2))
	testutil.StartWithLines(t, "sinks: [http: {url: '"+url+"', concurrency: 1}]\ndead_letter: {discard: {}}", "1", "2", "3").ExpectExit(t, testutil.StatusOK, "401 Unauthorized")
	service.ExpectAccepted(t, "1", "2", "3")

	service, url = testutil.StartHTTPRecorder(t, rejectSecond(99))
	testutil.StartWithLines(t, "sinks: [{http: {url: '"+url+"', concurrency: 1}, retry: {attempts: 2}}]", "1", "2", "3").ExpectExit(t, testutil.StatusFailed, "line 2: after 2 attempts")
	service.ExpectAccepted(t, "1")
}

func TestPipelineDownloadsToFiles(t *testing.T) {
	t.Parallel()
	const image = "\x89PNG\r\n\x1a\n\x00\xff"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, image, r.URL.Path)
	}))
	defer server.Close()
	out := filepath.ToSlash(t.TempDir())
	testutil.StartWithLines(t, `
steps:
  - set: {key: value}
  - http: {url: '`+server.URL+`/{{ key }}', into: value, format: bytes}
sinks: [file: {path: '`+out+`/{{ key }}.png', format: bytes}]
dead_letter: {file: {path: '`+out+`/dead.jsonl'}}`, "a", "gone", "b").ExpectExit(t, testutil.StatusOK, "404")

	for name, expected := range map[string]string{"a.png": image + "/a", "b.png": image + "/b"} {
		if got, err := os.ReadFile(filepath.Join(out, name)); string(got) != expected {
			t.Errorf("%s contains %q (%v)", name, got, err)
		}
	}
	if letters, err := os.ReadFile(filepath.Join(out, "dead.jsonl")); !strings.Contains(string(letters), `"value":"gone"`) {
		t.Errorf("the dead letters are %q (%v)", letters, err)
	}
}
