package testutil

import (
	"bytes"
	"net/http"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Buffer is safe to read while a process writes to it.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Buffer) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Buffer) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A Service is a running program whose output and log can be read at any time.
type Service struct {
	T           *testing.T
	Cmd         *exec.Cmd
	Output, Log Buffer
	Exited      chan struct{}
	// URL and Client are set by WaitUntilListening.
	URL    string
	Client *http.Client
}

func StartProgram(t *testing.T, program string, args ...string) *Service {
	p := &Service{T: t, Cmd: exec.CommandContext(t.Context(), program, args...), Exited: make(chan struct{})}
	p.Cmd.Stdout, p.Cmd.Stderr = &p.Output, &p.Log
	RequireNoError(t, p.Cmd.Start())
	go func() {
		defer close(p.Exited)
		_ = p.Cmd.Wait()
	}()
	t.Cleanup(func() {
		if <-p.Exited; t.Failed() {
			t.Logf("%s logged:\n%s", p.Cmd, &p.Log)
		}
	})
	return p
}

var listenAddress = regexp.MustCompile(`msg=listening .*address=(\S+)\n`)

func (p *Service) WaitUntilListening() {
	p.T.Helper()
	WaitUntil(p.T, "the service listens", func() bool {
		select {
		case <-p.Exited:
			p.T.Fatal("the service has exited")
		default:
		}
		return listenAddress.MatchString(p.Log.String())
	})
	p.URL = "http://" + listenAddress.FindStringSubmatch(p.Log.String())[1]
	p.Client = &http.Client{Timeout: Timeout, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	p.T.Cleanup(p.Client.CloseIdleConnections)
}

func (p *Service) WaitForLog(text string) {
	p.T.Helper()
	WaitUntil(p.T, "the log says "+text, func() bool { return strings.Contains(p.Log.String(), text) })
}

func (p *Service) WaitForExit(status int) {
	p.T.Helper()
	select {
	case <-p.Exited:
	case <-time.After(Timeout):
		p.T.Fatal("the process has not exited")
	}
	if got := p.Cmd.ProcessState.ExitCode(); got != status {
		p.T.Fatalf("the exit status is %d, expected %d", got, status)
	}
}

func (p *Service) Terminate() {
	if runtime.GOOS == "windows" {
		p.T.Skip("needs Unix signals")
	}
	RequireNoError(p.T, p.Cmd.Process.Signal(syscall.SIGTERM))
}

func (p *Service) Stop() {
	p.T.Helper()
	p.Client.CloseIdleConnections()
	p.Terminate()
	p.WaitForExit(StatusOK)
}

func (p *Service) Kill() {
	RequireNoError(p.T, p.Cmd.Process.Kill())
	<-p.Exited
}
