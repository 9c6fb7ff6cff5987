package httpsource_test

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
)

func serveQueueHTTP(t *testing.T, source string) *testutil.Service {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	return q.Serve(q.WritePipeline(source, "", ""))
}

// expectOnly stops the service, which must have run no job but id.
func expectOnly(p *testutil.Service, id, line string, headers ...string) {
	p.T.Helper()
	p.WaitForJobState(id, queue.Done, headers...)
	p.Stop()
	if got := p.Output.String(); got != line+"\n" {
		p.T.Errorf("the output is %q, expected only %q", got, line)
	}
}

func TestQueueHTTPRejectsBadRequests(t *testing.T) {
	s := serveQueueHTTP(t, "path: /in, max_size: 100, max_depth: 2")
	for _, c := range []struct {
		code                     int
		method, path, body, says string
		headers                  []string
	}{
		{404, "POST", "/", "1", "path not found", nil},
		{405, "GET", "/in", "", "POST", nil},
		{405, "OPTIONS", "/in", "", "POST", []string{"Origin", "https://example.com", "Access-Control-Request-Method", "POST"}},
		{405, "DELETE", "/jobs/x", "", "GET", nil},
		{404, "GET", "/jobs/", "", "no such job", nil},
		{400, "POST", "/in", "", "empty", nil},
		{400, "POST", "/in", `{"a":1`, "not JSON: unexpected end of input at byte 6", nil},
		{400, "POST", "/in", "\"\xff\"", "not JSON", nil},
		{400, "POST", "/in", "1 2", "one JSON value", nil},
		{400, "POST", "/in", "[[[]]]", "max_depth", nil},
		{413, "POST", "/in", strings.Repeat("1", 101), "max_size", nil},
		{415, "POST", "/in", "1", "Content-Encoding", []string{"Content-Encoding", "gzip"}},
		{400, "POST", "/in", "1", "255", []string{"Idempotency-Key", strings.Repeat("k", 256)}},
		{403, "POST", "/in", "1", "cross-origin", []string{"Origin", "https://example.com", "Content-Type", "text/plain"}},
		{403, "POST", "/in", "1", "cross-origin", []string{"Origin", "null"}},
		{403, "POST", "/in", "1", "cross-origin", []string{"Sec-Fetch-Site", "same-site"}},
		{403, "POST", "/in", "1", "hosts", []string{"Host", "example.com:80", "Origin", "http://example.com:80", "Sec-Fetch-Site", "same-origin"}},
		{403, "GET", "/jobs/x", "", "hosts", []string{"Host", "localhost.example.com"}},
	} {
		reply := s.ExpectStatus(c.code, c.method, c.path, c.body, c.headers...)
		if !strings.Contains(reply.Error, c.says) || reply.Header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%+v got %+v", c, reply)
		}
	}
	testutil.ExpectContains(t, sendRawRequest(s, "POST /in HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n"+strings.Repeat("1", 255)+"\r\n0\r\n\r\n"), " 413 ")
	expectOnly(s, s.ExpectStatus(http.StatusAccepted, "POST", "/in", "[[]]", "Host", "localhost:1").ID, "[[]]")
}

func dial(p *testutil.Service) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
	testutil.RequireNoError(p.T, err)
	p.T.Cleanup(func() { conn.Close() })
	testutil.RequireNoError(p.T, conn.SetDeadline(time.Now().Add(testutil.Timeout)))
	return conn
}

// sendRawRequest sends text, and reads until the service closes the connection.
func sendRawRequest(p *testutil.Service, text string) string {
	conn := dial(p)
	_, err := io.WriteString(conn, text)
	testutil.RequireNoError(p.T, err)
	reply, err := io.ReadAll(conn)
	testutil.RequireNoError(p.T, err)
	return string(reply)
}

func TestQueueHTTPTakesTextFromNamedHosts(t *testing.T) {
	s := serveQueueHTTP(t, "format: text, hosts: [jobs.example.com]")
	s.ExpectStatus(http.StatusForbidden, "POST", "/", "no", "Host", "example.com")
	expectOnly(s, s.PostJob("{ not JSON", "Host", "JOBS.example.com:8080"), "{ not JSON")
}

func TestQueueHTTPBearerToken(t *testing.T) {
	s := serveQueueHTTP(t, "auth: {bearer: [old-secret, new-secret]}")
	for _, wrong := range []string{"", "Bearer", "Bearer new", "Basic new-secret", "new-secret"} {
		s.ExpectStatus(http.StatusUnauthorized, "POST", "/", "0", "Authorization", wrong)
	}
	id := s.PostJob("1", "Authorization", "Bearer old-secret", "Host", "any.example.com")
	s.ExpectStatus(http.StatusUnauthorized, "GET", "/jobs/"+id, "")
	expectOnly(s, id, "1", "Authorization", "bearer new-secret")
}

func TestQueueHTTPSignature(t *testing.T) {
	s := serveQueueHTTP(t, "auth: {hmac: {secret: key, header: X-Hub-Signature-256}}")
	const header, body = "X-Hub-Signature-256", "[ 1 ]"
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(body))
	signature := "sha256=" + hex.EncodeToString(mac.Sum(nil))
	s.ExpectStatus(http.StatusUnauthorized, "POST", "/", body)
	s.ExpectStatus(http.StatusUnauthorized, "POST", "/", body, header, signature[:21])
	s.ExpectStatus(http.StatusUnauthorized, "POST", "/", "[1]", header, signature)
	s.PostJob(body, header, base64.StdEncoding.EncodeToString(mac.Sum(nil)), "Idempotency-Key", "k")
	expectOnly(s, s.PostJob(body, header, signature, "Idempotency-Key", "k"), "[1]")
}

func TestQueueHTTPClosesIdleConnections(t *testing.T) {
	s := serveQueueHTTP(t, "idle_timeout: 300ms")
	sendRawRequest(s, "")
	sendRawRequest(s, "POST / HT")
	sendRawRequest(s, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
	testutil.ExpectContains(t, sendRawRequest(s, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n1"), " 408 ")
}

func TestQueueHTTPCapsConnections(t *testing.T) {
	s := serveQueueHTTP(t, "max_connections: 1, idle_timeout: 1h")
	first := dial(s)
	sendRawRequest(s, "")
	s.WaitForLog("max_connections")
	testutil.RequireNoError(t, first.Close())
	testutil.WaitUntil(t, "there is room again", func() bool {
		reply, _ := s.TryRequest("POST", "/", "1")
		return reply.Code == http.StatusAccepted
	})
}

func TestQueueHTTPAllowsNetworks(t *testing.T) {
	t.Run("outside", func(t *testing.T) {
		s := serveQueueHTTP(t, "allow_networks: [192.0.2.0/24, '::1'], idle_timeout: 1h")
		sendRawRequest(s, "")
		s.WaitForLog("allow_networks")
	})
	t.Run("inside", func(t *testing.T) { serveQueueHTTP(t, "allow_networks: [192.0.2.1, 127.0.0.0/8]").PostJob("1") })
}

// generateCertificate signs itself, and is written to NAME.pem with its key.
func generateCertificate(q *testutil.Queue, name string) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	testutil.RequireNoError(q.T, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testutil.RequireNoError(q.T, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testutil.RequireNoError(q.T, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	testutil.RequireNoError(q.T, os.WriteFile(filepath.Join(q.Dir, name+".pem"), text, 0o600))
	pair, err := tls.X509KeyPair(text, text)
	testutil.RequireNoError(q.T, err)
	return pair
}

func TestQueueHTTPOverTLS(t *testing.T) {
	t.Parallel()
	q := testutil.NewQueue(t, "")
	path := q.WritePipeline("tls: {cert: server.pem, key: server.pem, client_ca: client.pem}", "", "")
	testutil.ExpectContains(t, q.RunCommand(testutil.StatusFailed, "run", path).Log.String(), "p.yaml:2", "server.pem")
	roots := x509.NewCertPool()
	roots.AddCert(generateCertificate(q, "server").Leaf)
	client, stranger := generateCertificate(q, "client"), generateCertificate(q, "stranger")

	s := q.Serve(path)
	if reply, _ := s.TryRequest("POST", "/", "0"); reply.Code == http.StatusAccepted {
		t.Error("a request without TLS was taken")
	}
	s.URL = strings.Replace(s.URL, "http", "https", 1)
	for _, shown := range [][]tls.Certificate{nil, {stranger}} {
		s.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: shown}}
		if _, err := s.TryRequest("POST", "/", "0"); err == nil {
			t.Error("a client outside allow_networks got a response")
		}
	}
	s.Client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{client}}}
	expectOnly(s, s.PostJob("1"), "1")
}

func TestQueueHTTPConfigIsChecked(t *testing.T) {
	const local = "listen: 'localhost:1', "
	for options, expectedError := range map[string]string{
		"listen: ':1'":                                       "auth, allow_networks or tls.client_ca",
		"listen: 'example.com:1'":                            "anyone who can reach",
		"listen: '0.0.0.0:1', tls: {cert: c, key: k}":        "anyone who can reach",
		"listen: ':1', auth: {bearer: t}":                    "",
		"listen: ':1', allow_networks: 10.0.0.0/8":           "",
		"listen: ':1', tls: {cert: c, key: k, client_ca: a}": "",
		"listen: '[::1]:0'":                                  "",
		"listen: 8080":                                       "a host and a port",
		"listen: 'localhost:65536'":                          "a host and a port",
		local + "allow_networks: 10.0.0.0/33":                "a range",
		local + "auth: {}":                                   "either bearer or hmac",
		local + "auth: {bearer: ''}":                         "empty secret",
		local + "auth: {hmac: {secret: [a, '']}}":            "empty secret",
		local + "path: events":                               "plain path",
		local + "path: /jobs/new":                            "reserved for job status",
		local + "path: /jobs":                                "",
		local + "headers: 'a b'":                             "name of a header",
		local + "hosts: 'a:80'":                              "host name",
		local + "queue: {redis: 'redis://:hunter2%@h'}":      "expected a URL",
		local + "queue: {redis: ''}":                         "expected a URL",
		local + "queue: {accept_data_loss: true}":            "only for a queue in Redis",
	} {
		switch err := testutil.Validate(t, "sources: [http: {"+options+"}]"); {
		case err == nil && expectedError == "":
		case err == nil, expectedError == "", !strings.Contains(err.Error(), expectedError), strings.Contains(err.Error(), "hunter2"):
			t.Errorf("%s: got %v, expected %q", options, err, expectedError)
		}
	}
}
