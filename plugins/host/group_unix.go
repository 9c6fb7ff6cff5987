//go:build unix

package host

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// watchdogScript waits for the end of its input, which only the host holds open. It
// thus detects any exit of the host, and kills its own process group.
const watchdogScript = `trap '' HUP INT TERM; read -r _; rm -rf -- "$1"; kill -s KILL 0`

// startInGroup starts cmd in a process group of its own, which a signal to the
// host's group does not reach. A guard leads the group, and so also keeps its
// number from being reused before kill is called.
func startInGroup(cmd *exec.Cmd, socketDir string) (kill func(), err error) {
	guard := exec.Command("/bin/sh", "-c", watchdogScript, "pipectl-plugin-guard", socketDir)
	guard.Env, guard.SysProcAttr = []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	if _, err = guard.StdinPipe(); err == nil {
		err = guard.Start()
	}
	if errors.Is(err, os.ErrNotExist) {
		return startWithoutWatchdog(cmd)
	}
	if err != nil {
		return nil, fmt.Errorf("starting its watchdog process: %w", err)
	}
	kill = func() {
		killGroup(guard.Process)
		_ = guard.Wait() // it was killed
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := cmd.Start(); err != nil {
		kill()
		return nil, err
	}
	return kill, nil
}

// startWithoutWatchdog serves an image without a shell.
func startWithoutWatchdog(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	return func() { killGroup(cmd.Process) }, cmd.Start()
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // it may be gone already
}
