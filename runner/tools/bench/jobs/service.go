package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// waitTimeout is how long anything is waited for.
const waitTimeout = time.Minute

// A service is a running pipectl that prints the id of each job that it has done.
type service struct {
	cmd     *exec.Cmd
	address string
	count   atomic.Int64

	// The rest may be read once exited is closed.
	exited   chan struct{}
	done     []string
	lastDone time.Time
	exitErr  error
}

// start runs a pipeline on an empty queue, and waits until it listens.
func (b bench) start(ctx context.Context, pipeline string, env ...string) (*service, error) {
	state, err := os.MkdirTemp(b.dir, "state")
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	free.Close()
	s := &service{address: free.Addr().String(), exited: make(chan struct{})}
	s.cmd = exec.CommandContext(ctx, b.binary, "run", filepath.Join("runner", "tools", "bench", "jobs", pipeline), "--state-dir", state)
	s.cmd.Env, s.cmd.Stderr = append(append(os.Environ(), env...), "LISTEN="+s.address), os.Stderr
	stdout, err := s.cmd.StdoutPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go s.collect(bufio.NewScanner(stdout))
	if err := s.waitFor(s.listens); err != nil {
		s.kill()
		return nil, fmt.Errorf("waiting for pipectl to listen: %w", err)
	}
	return s, nil
}

func (s *service) collect(lines *bufio.Scanner) {
	defer close(s.exited)
	for lines.Scan() {
		s.done, s.lastDone = append(s.done, lines.Text()), time.Now()
		s.count.Add(1)
	}
	s.exitErr = s.cmd.Wait()
}

func (s *service) listens() bool {
	conn, err := net.Dial("tcp", s.address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func (s *service) waitFor(condition func() bool) error {
	deadline := time.After(waitTimeout)
	for !condition() {
		select {
		case <-s.exited:
			return fmt.Errorf("it ended with %v", s.cmd.ProcessState)
		case <-deadline:
			return errors.New("it took too long")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// finish checks that exactly the accepted jobs are done, and returns when the last one was.
func (s *service) finish(accepted []string) (time.Time, error) {
	if err := s.waitFor(func() bool { return s.count.Load() >= int64(len(accepted)) }); err != nil {
		return time.Time{}, fmt.Errorf("pipectl did %d of %d jobs: %w", s.count.Load(), len(accepted), err)
	}
	if err := s.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return time.Time{}, err
	}
	<-s.exited
	slices.Sort(accepted)
	slices.Sort(s.done)
	if !slices.Equal(accepted, s.done) {
		return time.Time{}, fmt.Errorf("the %d jobs that were done are not the %d that were accepted", len(s.done), len(accepted))
	}
	return s.lastDone, s.exitErr
}

func (s *service) kill() {
	_ = s.cmd.Process.Kill() // fails only if it has ended
	<-s.exited
}
