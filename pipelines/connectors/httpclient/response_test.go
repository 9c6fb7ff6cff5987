package httpclient

import (
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// secretURL has a secret in each URL component that errors must omit.
const secretURL = "url: 'http://u:secret@a.example/secret?secret&v={{ value }}', "

func echoValue(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.FormValue("v")) }

func respondWithStatus(w http.ResponseWriter, r *http.Request) {
	status, _ := strconv.Atoi(r.FormValue("v"))
	w.Header().Set("Retry-After", "7")
	w.WriteHeader(status)
	fmt.Fprint(w, "secret")
}

func TestResponseFormats(t *testing.T) {
	r := newFixture(t, secretURL+"into: value", echoValue)
	r.expect("\uFEFF{\n \"n\": 9007199254740993\n}\n", `{"n":9007199254740993}`)
	r.expect("<secret>", "!not valid JSON")
	r.expect("", "!not valid JSON")

	r = newFixture(t, secretURL+"into: value, format: bytes", echoValue)
	r.expect("\x89PNG\r\n\x00\xff", "\x89PNG\r\n\x00\xff")
	r.expect("", "")

	newFixture(t, secretURL, echoValue).expect("kept", "kept")

	r = newFixture(t, "url: 'http://a.example/?v={{ value.a }}', into: value.b.c", echoValue)
	if got, err := r.callWith(record.Value{Data: []byte(`{"a":1}`), Format: record.JSON}); got != `{"a":1,"b":{"c":1}}` {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestResponseSizeCountsAfterDecompression(t *testing.T) {
	const step = asText + secretURL + "max_reply_size: 1KiB"
	full := strings.Repeat("a", 1024)
	for _, handler := range []http.HandlerFunc{echoValue, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, r.FormValue("v"))
		packed.Close()
	}} {
		r := newFixture(t, step, handler)
		r.expect(full, full)
		r.expect(full+"a", "!larger than max_reply_size, which is 1KiB")
	}
	endless := newFixture(t, step, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, full)
		}
	})
	endless.expect("", "!larger than max_reply_size")
}

func TestStatuses(t *testing.T) {
	r := newFixture(t, secretURL+"into: value, retry_statuses: 423, ok_statuses: 410", respondWithStatus)
	r.expect("204", "null")
	r.expect("410", "null")
	for _, status := range []string{"304", "400", "403", "404", "413"} {
		r.expect(status, "!GET http://a.example: the response is "+status)
	}
	for _, status := range []string{"401", "408", "423", "429", "500", "503"} {
		_, err := r.call(status)
		expectErrorClass(t, err, pipelines.TransientError, status)
		if wait := pipelines.RetryDelayOf(err); wait != 7*time.Second {
			t.Errorf("%s asks for %s", status, wait)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	at := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for text, expected := range map[string]time.Duration{
		"": 0, "soon": 0, "-1": 0, "NaN": 0, "1.5": 1500 * time.Millisecond, "99999999999999999999": maxRetryAfter,
		at(time.Minute): time.Minute, at(-time.Minute): 0, at(48 * time.Hour): maxRetryAfter,
	} {
		byOwnClock := parseRetryAfter(http.Header{"Retry-After": {text}}, now)
		byService := parseRetryAfter(http.Header{"Retry-After": {text}, "Date": {at(0)}}, time.Now())
		if byOwnClock != expected || byService != expected {
			t.Errorf("%q: got %s and %s, expected %s", text, byOwnClock, byService, expected)
		}
	}
}

func TestOnlyALiteralHostHasOutages(t *testing.T) {
	for step, fault := range map[string]pipelines.ErrorClass{secretURL: pipelines.OutageError, "url: '{{ value }}', allow_hosts: '*'": pipelines.TransientError} {
		r := newFixture(t, step, echoValue)
		r.server.Close()
		_, err := r.call("http://secret.example/")
		expectErrorClass(t, err, fault, "refused")
	}
}

func TestMalformedResponsesAreTransientErrors(t *testing.T) {
	r := newFixture(t, asText+secretURL, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(conn, r.FormValue("v"))
		conn.Close()
	})
	for response, expected := range map[string]string{
		"": "connection closed", "secret\r\n\r\n": "not valid HTTP", "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nsecret": "connection closed",
	} {
		_, err := r.call(response)
		expectErrorClass(t, err, pipelines.TransientError, expected)
	}
}

func TestTimeoutCoversTheWholeResponse(t *testing.T) {
	r := newFixture(t, asText+secretURL+"timeout: 300ms", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("v") == "begun" {
			_ = http.NewResponseController(w).Flush()
		}
		<-r.Context().Done()
	})
	for _, stage := range []string{"silent", "begun"} {
		_, err := r.call(stage)
		expectErrorClass(t, err, pipelines.TransientError, "timed out after 300ms")
	}
}

func TestConnectionsAreReusedAtFullConcurrency(t *testing.T) {
	const concurrency = 128
	var (
		all   sync.WaitGroup
		peers sync.Map
	)
	r := newFixture(t, fmt.Sprint(secretURL, "concurrency: ", concurrency), func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		all.Done()
		all.Wait()
		respondWithStatus(w, r)
	})
	for _, status := range []string{"200", "503", "200"} {
		all.Add(concurrency)
		var calls sync.WaitGroup
		for range concurrency {
			calls.Go(func() { _, _ = r.call(status) })
		}
		calls.Wait()
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	if connections != concurrency {
		t.Errorf("there were %d connections", connections)
	}
}

func TestTLS(t *testing.T) {
	newServer := func() *httptest.Server {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Proto, " ", len(r.TLS.PeerCertificates))
		}))
		s.EnableHTTP2, s.TLS, s.Config.ErrorLog = true, &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
		s.StartTLS()
		return s
	}
	server, file := newServer(), filepath.Join(t.TempDir(), "all.pem")
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	requireNoError(t, err)
	requireNoError(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))

	r := newFixtureOn(t, fmt.Sprintf(asText+"url: '{{ value }}', allow_hosts: '*', tls: {ca: %q, cert: %[1]q, key: %[1]q}", file), server)
	r.expect("https://example.com", "HTTP/2.0 1")
	r.expect("https://secret.example", "!for another host")

	_, err = newFixtureOn(t, "url: https://example.com", newServer()).call("")
	expectErrorClass(t, err, pipelines.OutageError, "unknown authority")
}

func TestUnresolvedNameIsLeftOut(t *testing.T) {
	if reason, _ := describeTransportError(&net.OpError{Op: "dial", Err: &net.DNSError{Name: "secret.example"}}); reason != "the host's name cannot be resolved" {
		t.Error(reason)
	}
}
