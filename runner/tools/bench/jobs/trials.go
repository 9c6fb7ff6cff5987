package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	connections  = 64
	concurrency  = 256
	serviceDelay = 100 * time.Millisecond
	idealRate    = concurrency * float64(time.Second/serviceDelay)
)

// job is the body of every request: 240 bytes.
var job = `{"type":"bench","note":"` + strings.Repeat("x", 214) + `"}`

// timeFsync measures the naive durable write: append a job, and sync.
func (b bench) timeFsync(ctx context.Context, r *result) error {
	file, err := os.CreateTemp(b.dir, "fsync")
	if err != nil {
		return err
	}
	defer file.Close()
	n, began := 0, time.Now()
	for ; time.Since(began) < b.duration; n++ {
		_, err := file.WriteString(job)
		if err := cmp.Or(err, file.Sync(), ctx.Err()); err != nil {
			return err
		}
	}
	r.fsyncs = float64(n) / time.Since(began).Seconds()
	return nil
}

// timeAccepting posts for the duration, while the pipeline also does the jobs.
func (b bench) timeAccepting(ctx context.Context, r *result) error {
	s, err := b.start(ctx, "accept.yaml")
	if err != nil {
		return err
	}
	defer s.kill()
	serviceCPU, clientCPU, began := startCPUClock(s.cmd.Process.Pid), startCPUClock(os.Getpid()), time.Now()
	ids, err := s.post(ctx, func() bool { return time.Since(began) < b.duration })
	took := time.Since(began).Seconds()
	service, serviceErr := serviceCPU()
	client, clientErr := clientCPU()
	if err := errors.Join(err, serviceErr, clientErr); err != nil {
		return err
	}
	r.accepted, r.serviceCPU, r.clientCPU = float64(len(ids))/took, service/took, client/took
	_, err = s.finish(ids)
	return err
}

// timeSlowService posts as many jobs as the duration ideally holds, and times
// them from the first post until the last is done.
func (b bench) timeSlowService(ctx context.Context, r *result) error {
	var calls, posted atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		calls.Add(1)
		time.Sleep(serviceDelay)
	}))
	defer upstream.Close()
	s, err := b.start(ctx, "slow.yaml", "SERVICE="+upstream.URL, fmt.Sprint("CONCURRENCY=", concurrency))
	if err != nil {
		return err
	}
	defer s.kill()
	total, began := concurrency*int64(b.duration/serviceDelay), time.Now()
	ids, err := s.post(ctx, func() bool { return posted.Add(1) <= total })
	if err != nil {
		return err
	}
	ended, err := s.finish(ids)
	if err == nil && calls.Load() != total {
		err = fmt.Errorf("%d jobs made %d calls", total, calls.Load())
	}
	r.slow = float64(total) / ended.Sub(began).Seconds()
	return err
}

// post sends jobs over all connections while more returns true, and returns their ids.
func (s *service) post(ctx context.Context, more func() bool) ([]string, error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: waitTimeout}
	defer client.CloseIdleConnections()
	var (
		ids     [connections][]string
		errs    [connections]error
		clients sync.WaitGroup
	)
	for i := range connections {
		clients.Go(func() {
			for errs[i] == nil && more() {
				id, err := s.postOne(client)
				ids[i], errs[i] = append(ids[i], id), cmp.Or(err, ctx.Err())
			}
		})
	}
	clients.Wait()
	return slices.Concat(ids[:]...), cmp.Or(errs[:]...)
}

func (s *service) postOne(client *http.Client) (string, error) {
	response, err := client.Post("http://"+s.address, "application/json", strings.NewReader(job))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusAccepted {
		err = fmt.Errorf("a job request returned %s", response.Status)
	}
	return strings.TrimPrefix(response.Header.Get("Location"), "/jobs/"), err
}

// startCPUClock returns a function that returns the CPU-seconds that a process has used since.
func startCPUClock(pid int) func() (float64, error) {
	before, beforeErr := cpuSeconds(pid)
	return func() (float64, error) {
		after, err := cpuSeconds(pid)
		return after - before, cmp.Or(beforeErr, err)
	}
}

func cpuSeconds(pid int) (float64, error) {
	// The fields count from after the name, which may contain spaces.
	const utime, stime, ticksPerSecond = 11, 12, 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, userErr := strconv.ParseFloat(fields[utime], 64)
	system, systemErr := strconv.ParseFloat(fields[stime], 64)
	return (user + system) / ticksPerSecond, cmp.Or(userErr, systemErr)
}
