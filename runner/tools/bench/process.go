package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const stopTimeout = time.Minute

// A process is a running subject.
type process struct {
	cmd     *exec.Cmd
	exited  chan struct{}
	waitErr error // set before exited is closed
}

func startProcess(cmd *exec.Cmd, env []string) (*process, error) {
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr // stdout is the table's
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		p.waitErr = cmd.Wait()
	}()
	return p, nil
}

// stop asks the process to end, and requires a clean exit.
func (p *process) stop() error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return fmt.Errorf("stopping the subject: %w", err)
	}
	select {
	case <-time.After(stopTimeout):
		return fmt.Errorf("the subject still runs %v after SIGTERM", stopTimeout)
	case <-p.exited:
	}
	if p.waitErr != nil {
		return fmt.Errorf("stopping the subject: %w", p.waitErr)
	}
	return nil
}

func (p *process) suspend() error { return p.signal("STOP") }
func (p *process) resume() error  { return p.signal("CONT") }

// signal goes through kill(1), since Go names these two only on Unix.
func (p *process) signal(name string) error {
	return exec.Command("kill", "-"+name, strconv.Itoa(p.cmd.Process.Pid)).Run()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// earlyExit is the error to report once exited is closed before stop.
func (p *process) earlyExit() error {
	return fmt.Errorf("the subject ended by itself: %v", p.cmd.ProcessState)
}
