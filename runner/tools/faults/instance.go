//go:build unix

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// An instance is a state directory and a log, and the pipectl processes that use them in turn.
type instance struct {
	name              string
	binary, file      string
	env               []string
	stateDir, logPath string
	// onExit is called, on another goroutine, for a process that ends by itself.
	onExit func(error)

	// process is nil while none runs.
	process *process
}

type process struct {
	cmd *exec.Cmd
	// exitExpected is set once an exit is expected.
	exitExpected atomic.Bool
	exited       chan struct{}
}

// newInstance keeps its state and log beside the pipelines' file.
func newInstance(number int, binary, file string, env []string) *instance {
	name := fmt.Sprintf("pipectl-%d", number)
	path := filepath.Join(filepath.Dir(file), name)
	return &instance{name: name, binary: binary, file: file, env: env, stateDir: path + ".state", logPath: path + ".log"}
}

func (in *instance) isRunning() bool { return in.process != nil }

func (in *instance) start() error { return in.launch(false) }

// runOnce requires a run with --once to succeed.
func (in *instance) runOnce(ctx context.Context, timeout time.Duration) error {
	if err := in.launch(true); err != nil {
		return err
	}
	return in.waitForCleanExit(ctx, timeout, "starting with --once")
}

func (in *instance) launch(once bool) error {
	log, err := os.OpenFile(in.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintln(log, "--- started at", time.Now().Format(time.RFC3339Nano))

	cmd := exec.Command(in.binary, "run", in.file, "--state-dir", in.stateDir, "--log-level", "debug", fmt.Sprintf("--once=%t", once))
	cmd.Env = append(cmd.Environ(), in.env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	p.exitExpected.Store(once)
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState has the outcome
		if !p.exitExpected.Load() {
			in.onExit(fmt.Errorf("%s ended by itself (%v); see %s", in.name, cmd.ProcessState, in.logPath))
		}
	}()
	in.process = p
	return nil
}

func (in *instance) signal(s syscall.Signal) error {
	if err := in.process.cmd.Process.Signal(s); err != nil {
		return fmt.Errorf("%s: %w; see %s", in.name, err, in.logPath)
	}
	return nil
}

func (in *instance) signalExit(s syscall.Signal) {
	in.process.exitExpected.Store(true)
	_ = in.signal(s) // fails only if it has ended, for which onExit was called
}

// kill does nothing if no process runs, and neither do stop and dumpStacks.
func (in *instance) kill() {
	if in.isRunning() {
		in.signalExit(syscall.SIGKILL)
		<-in.process.exited
		in.process = nil
	}
}

// stop requires a clean exit.
func (in *instance) stop(ctx context.Context, timeout time.Duration) error {
	if !in.isRunning() {
		return nil
	}
	in.signalExit(syscall.SIGTERM)
	return in.waitForCleanExit(ctx, timeout, "SIGTERM")
}

func (in *instance) waitForCleanExit(ctx context.Context, timeout time.Duration, after string) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(timeout):
		in.dumpStacks()
		return fmt.Errorf("%s still runs %v after %s; see %s", in.name, timeout, after, in.logPath)
	case <-in.process.exited:
	}
	state := in.process.cmd.ProcessState
	in.process = nil
	if !state.Success() {
		return fmt.Errorf("%s ended with %v after %s; see %s", in.name, state, after, in.logPath)
	}
	return nil
}

// dumpStacks ends the process so that its log shows where it was stuck.
func (in *instance) dumpStacks() {
	if !in.isRunning() {
		return
	}
	in.signalExit(syscall.SIGQUIT)
	select {
	case <-in.process.exited:
	case <-time.After(2 * time.Second): // it is frozen
	}
	in.kill()
}
