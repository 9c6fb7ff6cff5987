package thrift_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/runner/testutil"
)

const thriftTestdata = "testdata/clients"

// A thriftServer is a pipectl that is listening. Its output goes to files, which a test may read at any time.
type thriftServer struct {
	*exec.Cmd
	t    *testing.T
	dir  string
	port string
}

var thriftListening = regexp.MustCompile(`msg=listening .*address=127\.0\.0\.1:(\d+)`)

func startThrift(t *testing.T, path, stateDir string, env ...string) *thriftServer {
	t.Helper()
	s := &thriftServer{Cmd: exec.CommandContext(t.Context(), testutil.Binary(t), "run", path, "--state-dir", stateDir), t: t, dir: t.TempDir()}
	s.Env = append(os.Environ(), env...)
	s.Stdout, s.Stderr = s.create("stdout"), s.create("stderr")
	testutil.RequireNoError(t, s.Start())
	t.Cleanup(func() {
		_ = s.Wait()
		if t.Failed() {
			t.Logf("the log:\n%.8000s", s.log())
		}
	})
	testutil.WaitUntil(t, "it listens", func() bool { return thriftListening.MatchString(s.log()) })
	s.port = thriftListening.FindStringSubmatch(s.log())[1]
	return s
}

func (s *thriftServer) create(name string) *os.File {
	file, err := os.Create(filepath.Join(s.dir, name))
	testutil.RequireNoError(s.t, err)
	s.t.Cleanup(func() { file.Close() })
	return file
}

func (s *thriftServer) log() string    { return testutil.ReadText(s.t, filepath.Join(s.dir, "stderr")) }
func (s *thriftServer) output() string { return testutil.ReadText(s.t, filepath.Join(s.dir, "stdout")) }

func (s *thriftServer) waitForLines(count int) {
	s.t.Helper()
	testutil.WaitUntil(s.t, "the jobs are written", func() bool { return strings.Count(s.output(), "\n") >= count })
}

// stop expects a clean exit.
func (s *thriftServer) stop() {
	s.t.Helper()
	(&testutil.Process{Cmd: s.Cmd}).SendSignal(s.t, syscall.SIGTERM)
	defer time.AfterFunc(testutil.Timeout, func() { _ = s.Process.Kill() }).Stop()
	testutil.RequireNoError(s.t, s.Wait())
}

// kill may be called from any goroutine.
func (s *thriftServer) kill() {
	if err := s.Process.Kill(); err != nil {
		s.t.Error(err)
	}
	_ = s.Wait()
}

// A thriftClient makes calls without generated code, with Apache's Go library.
type thriftClient struct {
	net.Conn
	protocol thrift.TProtocol
}

func (s *thriftServer) dial() *thriftClient {
	conn, err := net.Dial("tcp", "127.0.0.1:"+s.port)
	testutil.RequireNoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	testutil.RequireNoError(s.t, conn.SetDeadline(time.Now().Add(testutil.Timeout)))
	return newThriftClient(conn)
}

func newThriftClient(conn net.Conn) *thriftClient {
	return &thriftClient{conn, thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil)}
}

// send writes a message whose arguments are texts, numbered from 1.
func (c *thriftClient) send(kind thrift.TMessageType, method string, texts ...string) error {
	ctx, p := context.Background(), c.protocol
	err := p.WriteMessageBegin(ctx, method, kind, 1)
	for i, text := range texts {
		err = errors.Join(err, p.WriteFieldBegin(ctx, "", thrift.STRING, int16(i+1)), p.WriteString(ctx, text))
	}
	return errors.Join(err, p.WriteFieldStop(ctx), p.Flush(ctx))
}

// call is for a method that returns a string.
func (c *thriftClient) call(method string, texts ...string) (string, error) {
	if err := c.send(thrift.CALL, method, texts...); err != nil {
		return "", err
	}
	return c.receive()
}

func (c *thriftClient) receive() (string, error) {
	ctx, p := context.Background(), c.protocol
	_, kind, _, err := p.ReadMessageBegin(ctx)
	if err != nil {
		return "", err
	}
	if kind == thrift.EXCEPTION {
		exception := thrift.NewTApplicationException(0, "")
		return "", errors.Join(exception.Read(ctx, p), exception)
	}
	_, _, _, beginErr := p.ReadFieldBegin(ctx)
	text, textErr := p.ReadString(ctx)
	_, _, _, stopErr := p.ReadFieldBegin(ctx)
	return text, errors.Join(beginErr, textErr, stopErr)
}

// A thriftGenerated is the code that Apache's compiler makes from an IDL file.
type thriftGenerated struct{ dir, python string }

var thriftLanguages = []string{"php", "py"}

func generateThrift(t *testing.T, idl string) thriftGenerated {
	g := thriftGenerated{python: testutil.RequireEnv(t, "PIPECTL_TEST_THRIFT_PYTHON"), dir: t.TempDir()}
	captureOutput(t, exec.CommandContext(t.Context(), "thrift", "-r", "--gen", "php", "--gen", "py", "-out", g.dir, idl))
	return g
}

// run runs one of the clients in testdata, and returns the lines that it prints.
func (g thriftGenerated) run(t *testing.T, client, language string, args ...string) []string {
	t.Helper()
	command := []string{g.python, "-B"}
	if language == "php" {
		command = []string{"php", "-d", "include_path=" + g.dir, "-d", "display_errors=stderr"}
	}
	command = append(append(command, filepath.Join(thriftTestdata, client+"."+language)), args...)
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+g.dir)
	return strings.Split(captureOutput(t, cmd), "\n")
}

func captureOutput(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}
