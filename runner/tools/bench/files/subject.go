//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

const jqProgram = `select(.status == "paid") | {id, user: .user.id, country: (.user.country | ascii_upcase), total: (.qty * .price)}`

// A subject gets its files in the variables IN and OUT.
type subject struct {
	name, extension string
	// target is the CPU time that it should take, beside pipectl's for JSON.
	target  string
	command []string

	cpu, wall, peakMB samples
}

// listSubjects starts with the one to which the others are compared.
func listSubjects(pipectl, configs string) []*subject {
	all := []*subject{
		{name: "pipectl, JSON Lines", extension: ".jsonl", command: []string{pipectl, "run", filepath.Join(configs, "transform.yaml")}},
		{name: "pipectl, CSV", extension: ".csv", target: "at most 2x", command: []string{pipectl, "run", filepath.Join(configs, "transform-csv.yaml")}},
	}
	for _, peer := range []*subject{
		{name: "jq", extension: ".jsonl", target: "at least 5x", command: []string{"sh", "-c", `exec jq -c "$0" "$IN" >"$OUT"`, jqProgram}},
		{name: "bento", extension: ".jsonl", target: "at least 8x", command: []string{"env", "GOGC=off", "GOMEMLIMIT=256MiB", "bento", "-c", filepath.Join(configs, "bento.yaml")}},
	} {
		if _, err := exec.LookPath(peer.name); err != nil {
			fmt.Fprintln(os.Stderr, peer.name, "is not on the PATH, and is omitted")
			continue
		}
		all = append(all, peer)
	}
	return all
}

// run measures one whole process, and checks what it wrote.
func (c *subject) run(ctx context.Context, directory string, expected digest) error {
	out := filepath.Join(directory, "out"+c.extension)
	defer os.Remove(out)
	cmd := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	cmd.Env = append(cmd.Environ(), "IN="+filepath.Join(directory, "in"+c.extension), "OUT="+out)
	began := time.Now()
	if _, err := harness.Capture(cmd); err != nil {
		return err
	}
	c.wall = append(c.wall, time.Since(began).Seconds())
	c.cpu = append(c.cpu, (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	// Linux counts in KiB, and never less than this program had when it started the child.
	c.peakMB = append(c.peakMB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10)/1e6)

	got, err := readPayments(out)
	if got != expected {
		err = errors.Join(err, fmt.Errorf("its %d records are not the %d that were expected", got.count, expected.count))
	}
	return err
}

type samples []float64

func (s samples) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", harness.Median(s), slices.Min(s), slices.Max(s))
}
