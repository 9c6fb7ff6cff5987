package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/netip"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// outputDelay is how long the output of a dead process is read, if something
// that it started still holds the pipe open.
const outputDelay = time.Second

// A child is a plugin's operating system process. It replaces go-plugin's runner, which passes on the host's
// standard input, misses an exit while a grandchild keeps a pipe open, and leaks that grandchild.
type child struct {
	cmd       *exec.Cmd
	log       *slog.Logger
	socketDir string

	// life is canceled when the process has exited, or is to be killed.
	life context.Context
	kill func()
	// exited is closed when the process and its group are gone.
	exited chan struct{}

	// The handshake is all of the output that go-plugin is shown.
	handshake  *io.PipeReader
	shookHands atomic.Bool
	lastLine   atomic.Pointer[string]
}

func newChild(program string, p *plugin, log *slog.Logger) *child {
	c := &child{log: log, exited: make(chan struct{})}
	c.life, c.kill = context.WithCancel(context.Background())
	c.cmd = exec.CommandContext(c.life, program, p.Command[1:]...)
	c.cmd.Dir, c.cmd.WaitDelay = p.dir, outputDelay
	for _, variable := range p.Env {
		c.cmd.Env = append(c.cmd.Env, variable.Name+"="+string(variable.Value))
	}
	return c
}

var handshakePattern = regexp.MustCompile(`1\|\d+\|(unix|tcp)\|.+`)

func (c *child) Start(context.Context) error {
	reader, writer := io.Pipe()
	stderr := c.newOutput()
	stdout := &lineWriter{line: func(line string) {
		if handshake := handshakePattern.FindString(line); handshake != "" && !c.shookHands.Swap(true) {
			_, _ = io.WriteString(writer, handshake+"\n") // go-plugin reads to the end
		} else {
			c.print(line)
		}
	}}
	c.handshake, c.cmd.Stdout, c.cmd.Stderr = reader, stdout, stderr

	killGroup, err := startInGroup(c.cmd, c.socketDir)
	if err != nil {
		return err
	}
	killGroup = sync.OnceFunc(killGroup)
	context.AfterFunc(c.life, killGroup)
	go func() { // go-plugin waits for it, through Wait
		_ = c.cmd.Wait() // ProcessState tells how it ended
		killGroup()
		stdout.flush()
		stderr.flush()
		close(c.exited)
		c.kill()
		writer.Close()
	}()
	return nil
}

func (c *child) newOutput() *lineWriter { return &lineWriter{line: c.print} }

func (c *child) print(line string) {
	c.lastLine.Store(&line)
	c.log.Info(line)
}

// getLastOutput returns a clause for an error at the start, before there are records to leak.
func (c *child) getLastOutput() string {
	if line := c.lastLine.Load(); line != nil {
		return fmt.Sprintf("; it last printed %.200q", *line)
	}
	return ""
}

// exitsWithin reports whether the process ends by itself in that time.
func (c *child) exitsWithin(wait time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) Kill(context.Context) error {
	c.kill()
	return nil
}

func (c *child) Stdout() io.ReadCloser         { return c.handshake }
func (*child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }
func (c *child) Name() string                  { return c.cmd.Path }
func (c *child) ID() string                    { return c.cmd.Path }
func (*child) Diagnose(context.Context) string { return "" }

// PluginToHost keeps records, which cross without TLS, on this machine.
func (*child) PluginToHost(network, address string) (string, string, error) {
	if at, err := netip.ParseAddrPort(address); network == "tcp" && (err != nil || !at.Addr().IsLoopback()) {
		return "", "", errors.New("a plugin listens on a Unix socket or on 127.0.0.1")
	}
	return network, address, nil
}

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
