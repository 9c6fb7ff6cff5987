package thrift_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/runner/testutil"
)

const thriftNotesIDL = `service Notes {
  string note(1: required string text)
  oneway void hint(1: string text)
}`

// writeThriftNotes writes a pipeline that serves an IDL with some options, and prints each call's text.
func writeThriftNotes(t *testing.T, idl, options, steps string) string {
	dir := t.TempDir()
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "notes.thrift"), []byte(idl), 0o666))
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(dir, "p.yaml"), []byte(
		"sources:\n  - thrift: {idl: notes.thrift, service: Notes, "+options+"}\n"+
			"steps: ["+steps+"map: value.text]\nsinks: [stdout: {}]\n"), 0o666))
	return filepath.Join(dir, "p.yaml")
}

func startThriftNotes(t *testing.T, options, steps string) *thriftServer {
	t.Parallel()
	return startThrift(t, writeThriftNotes(t, thriftNotesIDL, "listen: '127.0.0.1:0', "+options, steps), t.TempDir())
}

func expectThriftException(t *testing.T, err error, kind int32, message string) {
	t.Helper()
	if e, ok := errors.AsType[thrift.TApplicationException](err); !ok || e.TypeId() != kind || !strings.Contains(e.Error(), message) {
		t.Fatalf("got %v, expected exception %d with %q", err, kind, message)
	}
}

func expectThriftClosed(t *testing.T, c *thriftClient) {
	t.Helper()
	if rest, err := io.ReadAll(c); errors.Is(err, os.ErrDeadlineExceeded) || len(rest) > 0 {
		t.Fatalf("got %q and %v, expected a closed connection", rest, err)
	}
}

func TestThriftRejectionsQueueNothingAndKeepTheConnection(t *testing.T) {
	server := startThriftNotes(t, `reply: 'value.text == "private" ? int(value.text) : nil'`, "")
	c := server.dial()
	_, err := c.call("nope", "private")
	expectThriftException(t, err, thrift.UNKNOWN_METHOD, `Notes has no method "nope"`)
	_, err = c.call("note")
	expectThriftException(t, err, thrift.PROTOCOL_ERROR, "note: text is required but missing")
	_, err = c.call("note", "private\xff")
	expectThriftException(t, err, thrift.PROTOCOL_ERROR, "note: text: the string is not UTF-8")
	_, err = c.call("note", "private")
	expectThriftException(t, err, thrift.INTERNAL_ERROR, "note: cannot make the reply")
	testutil.RequireNoError(t, c.send(thrift.REPLY, "note", "private"))
	_, err = c.receive()
	expectThriftException(t, err, thrift.INVALID_MESSAGE_TYPE_EXCEPTION, "not a call")

	// None of these two may get a response, or the next call would read it.
	testutil.RequireNoError(t, c.send(thrift.ONEWAY, "nope"))
	testutil.RequireNoError(t, c.send(thrift.CALL, "hint", "from an old client"))
	_, err = c.call("Notes:note", "multiplexed")
	testutil.RequireNoError(t, err)

	server.waitForLines(2)
	server.stop() // with the client still connected
	testutil.ExpectText(t, testutil.SortLines(server.output()), "from an old client\nmultiplexed\n")
	if log := server.log(); strings.Contains(log, "private") || !strings.Contains(log, "rejected a call") {
		t.Error("the log must tell of rejections, without their content")
	}
}

func TestThriftBrokenStreamClosesOnlyItsConnection(t *testing.T) {
	server := startThriftNotes(t, "max_size: 1KiB, idle_timeout: 1h", "")
	bystander := server.dial()

	browser := server.dial()
	_, err := io.WriteString(browser, "GET / HTTP/1.1\r\n\r\n")
	testutil.RequireNoError(t, err)
	expectThriftClosed(t, browser)

	tinyFrame := server.dial()
	_, err = io.WriteString(tinyFrame, "\x00\x00\x00\x17\x80\x01\x00\x01\x00\x00\x00\x04note\x00\x00\x00\x01\x0b\x00\x01\x7f\xff\xff\xff")
	testutil.RequireNoError(t, err)
	if lines, err := io.ReadAll(tinyFrame); err != nil || !strings.Contains(string(lines), "larger than its frame") {
		t.Errorf("got %q and %v", lines, err)
	}

	large := server.dial()
	_, err = large.call("note", strings.Repeat("x", 64<<10))
	expectThriftException(t, err, thrift.PROTOCOL_ERROR, "max_size")
	expectThriftClosed(t, large)

	_, err = bystander.call("note", "unharmed")
	testutil.RequireNoError(t, err)
	server.waitForLines(1)
	testutil.ExpectText(t, server.output(), "unharmed\n")
}

func TestThriftClosesIdleConnections(t *testing.T) {
	server := startThriftNotes(t, "idle_timeout: 50ms", "")
	idle, halfway := server.dial(), server.dial()
	_, err := io.WriteString(halfway, "\x80\x01\x00\x01\x00\x00")
	testutil.RequireNoError(t, err)
	expectThriftClosed(t, idle)
	expectThriftClosed(t, halfway)
}

func TestThriftLimitsConnections(t *testing.T) {
	server := startThriftNotes(t, "max_connections: 1, idle_timeout: 1h", "")
	first := server.dial()
	expectThriftClosed(t, server.dial())
	testutil.RequireNoError(t, first.Close())
	testutil.WaitUntil(t, "the place is free again", func() bool {
		_, err := server.dial().call("note", "next")
		return err == nil
	})
}

func TestThriftFullQueue(t *testing.T) {
	upstream := newThriftUpstream(t)
	server := startThriftNotes(t, "queue: {max_jobs: 1}", "http: {url: '"+upstream.url+"slow'}, ")
	c := server.dial()
	_, err := c.call("note", "first")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, server.dial().send(thrift.ONEWAY, "hint", "held back"))
	testutil.WaitUntil(t, "the queue rejects the oneway call", func() bool { return strings.Contains(server.log(), "max_jobs") })
	_, err = c.call("note", "refused")
	expectThriftException(t, err, thrift.INTERNAL_ERROR, "note: the job queue is full")

	close(upstream.release)
	server.waitForLines(2)
	server.stop()
	testutil.ExpectText(t, server.output(), "first\nheld back\n")
}

func TestThriftOnceFinishesTheQueueWithoutListening(t *testing.T) {
	t.Parallel()
	upstream, stateDir := newThriftUpstream(t), t.TempDir()
	path := writeThriftNotes(t, thriftNotesIDL, "listen: '127.0.0.1:0'", "http: {url: '"+upstream.url+"slow'}, ")
	server := startThrift(t, path, stateDir)
	_, err := server.dial().call("note", "left over")
	testutil.RequireNoError(t, err)
	server.kill()

	close(upstream.release)
	once := testutil.Start(t, "run", path, "--once", "--state-dir", stateDir)
	once.ExpectLine(t, "left over")
	testutil.RequireNoError(t, once.Wait())
	if log := once.Log.String(); thriftListening.MatchString(log) {
		t.Errorf("it listened: %s", log)
	}
}

func TestThriftStopTakesOnewayCallsThatWereSent(t *testing.T) {
	t.Parallel()
	const calls = 100
	path, stateDir := writeThriftNotes(t, thriftNotesIDL, "listen: '127.0.0.1:0'", ""), t.TempDir()
	server := startThrift(t, path, stateDir)
	c := server.dial()
	testutil.RequireNoError(t, c.send(thrift.ONEWAY, "hint", "first"))
	server.waitForLines(1)
	for range calls - 1 {
		testutil.RequireNoError(t, c.send(thrift.ONEWAY, "hint", "sent ahead"))
	}
	testutil.RequireNoError(t, c.Close())
	server.stop()
	jobs := testutil.StartProgram(t, testutil.Binary(t), "jobs", "list", path, "--state-dir", stateDir, "--json")
	jobs.WaitForExit(testutil.StatusOK)
	if got := strings.Count(jobs.Output.String(), "\n"); got != calls {
		t.Errorf("%d of %d calls were queued", got, calls)
	}
}

func TestThriftOverTLS(t *testing.T) {
	certificateSource := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	certificateSource.Close()
	key, err := x509.MarshalPKCS8PrivateKey(certificateSource.TLS.Certificates[0].PrivateKey)
	testutil.RequireNoError(t, err)
	path := filepath.Join(t.TempDir(), "pair.pem")
	testutil.RequireNoError(t, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateSource.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	server := startThriftNotes(t, "tls: {cert: '"+path+"', key: '"+path+"'}", "")

	if _, err := server.dial().call("note", "in plaintext"); err == nil {
		t.Error("a call without TLS was acknowledged")
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificateSource.Certificate())
	_, err = newThriftClient(tls.Client(server.dial().Conn, &tls.Config{RootCAs: trusted, ServerName: "127.0.0.1"})).call("note", "sealed")
	testutil.RequireNoError(t, err)
	server.waitForLines(1)
	server.stop()
	testutil.ExpectText(t, server.output(), "sealed\n")
}

func TestThriftValidation(t *testing.T) {
	t.Parallel()
	const loopback = "listen: '127.0.0.1:0'"
	for _, c := range []struct{ idl, options, expected string }{
		{"service Notes {\n  void note(1: strng text)\n}", loopback, `notes.thrift:2:16: unknown type "strng"; did you mean "string"?`},
		{"service Note { void f() }", loopback, `p.yaml:2:42: notes.thrift has no service "Notes"; did you mean "Note"?`},
		{"service Notes {}", loopback, "Notes has no methods"},
		{"service Notes { i32 count() }", loopback, "count returns i32, and a call is acknowledged before its work is done: set reply"},
		{thriftNotesIDL, loopback + ", methods: nate", `Notes has no method "nate"; did you mean "note"?`},
		{thriftNotesIDL, "listen: ':9090'", "anyone who can reach this address could queue jobs"},
	} {
		testutil.Start(t, "validate", writeThriftNotes(t, c.idl, c.options, "")).ExpectExit(t, 2, c.expected)
	}

	path := writeThriftNotes(t, "", loopback, "")
	testutil.RequireNoError(t, os.Remove(filepath.Join(filepath.Dir(path), "notes.thrift")))
	testutil.Start(t, "validate", path).ExpectExit(t, 2, "p.yaml:2:19: cannot read the IDL")
}
