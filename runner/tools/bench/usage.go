package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const clockTick = 10 * time.Millisecond // the unit of CPU time in /proc

// usage is what a process and its descendants have used since they started.
type usage struct {
	cpu     time.Duration // user and system, all threads
	jit     time.Duration // the part of cpu that a JVM spent compiling
	peakRSS int64         // bytes: the sum of each process's peak
}

func (p *process) usage() (usage, error) {
	select {
	case <-p.exited:
		return usage{}, p.earlyExit()
	default:
	}
	children := make(map[string][]string)
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if s, err := readStat(dir); err == nil { // others' processes come and go
			children[s.parentDir] = append(children[s.parentDir], dir)
		}
	}

	root := procDir(int64(p.cmd.Process.Pid))
	total := usage{jit: readJIT(root)}
	for family := []string{root}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		s, statErr := readStat(family[0])
		peak, peakErr := readPeakRSS(family[0])
		if err := errors.Join(statErr, peakErr); err != nil {
			return usage{}, err
		}
		total.cpu += s.cpu + s.endedChildrenCPU
		total.peakRSS += peak
	}
	return total, nil
}

func procDir(pid int64) string { return "/proc/" + strconv.FormatInt(pid, 10) }

// A stat describes a process or a thread.
type stat struct {
	name, parentDir       string
	cpu, endedChildrenCPU time.Duration
}

func readStat(dir string) (stat, error) {
	content, err := os.ReadFile(filepath.Join(dir, "stat"))
	if err != nil {
		return stat{}, err
	}
	// The line is "pid (name) state ...", and a name may contain spaces and brackets.
	const ppid, utime, stime, cutime, cstime = 1, 11, 12, 13, 14
	line := string(content)
	open, shut := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	fields := strings.Fields(line[shut+1:])
	if open < 0 || shut < open || len(fields) <= cstime {
		return stat{}, fmt.Errorf("unexpected %s/stat: %q", dir, line)
	}
	number := func(field int) int64 {
		n, parseErr := strconv.ParseInt(fields[field], 10, 64)
		err = errors.Join(err, parseErr)
		return n
	}
	s := stat{
		name:             line[open+1 : shut],
		parentDir:        procDir(number(ppid)),
		cpu:              time.Duration(number(utime)+number(stime)) * clockTick,
		endedChildrenCPU: time.Duration(number(cutime)+number(cstime)) * clockTick,
	}
	return s, err
}

// readJIT sums HotSpot's compiler threads. Threads come and go, so it skips any that it cannot read.
func readJIT(dir string) (total time.Duration) {
	threads, _ := filepath.Glob(filepath.Join(dir, "task", "*"))
	for _, thread := range threads {
		if s, err := readStat(thread); err == nil && strings.Contains(s.name, " Compiler") {
			total += s.cpu
		}
	}
	return total
}

func readPeakRSS(dir string) (int64, error) {
	status, err := os.ReadFile(filepath.Join(dir, "status"))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib int64
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		return 0, fmt.Errorf("no VmHWM in %s/status: %w", dir, err)
	}
	return kib << 10, nil
}
