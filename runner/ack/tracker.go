// Package ack finds out when all that came of a job has been delivered, so that each job
// is acknowledged by itself and a slow one holds up no other.
package ack

import (
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

const (
	// maxBackoffRecords may wait for a retry without keeping other jobs out.
	maxBackoffRecords = 16384
	maxOpenJobBytes   = 64 << 20
)

// A JobRecorder collects the results of the jobs that are under way. Any goroutine may call it.
type JobRecorder interface {
	RecordResult(*record.Record)
	// RecordFailure keeps a job's first error. It reports false if job is not under way.
	RecordFailure(job *record.SourcePartition, err error, deadLettered bool) bool
}

// An openJob was read, and has records left in the stages.
type openJob struct {
	pipelines.Settlement
	pendingRecordCount, size int
	// called is set once it may have had an effect outside.
	called bool
	// A nacked job is not settled, and so stays in its queue.
	nacked bool
}

// A Tracker counts the pending records of each open job. A stage adds the records that it
// makes before it removes those that it took. In a task with epochs the Tracker is nil,
// and the methods that stages call do nothing.
type Tracker struct {
	// Finished and Freed each hold a token when there may be jobs to settle, or room to read more.
	Finished, Freed chan struct{}

	mu           sync.Mutex
	open         map[*record.SourcePartition]*openJob
	openBytes    int
	backoffCount int
	finished     []pipelines.Settlement
	// recentCounts has the jobs that finished in the second from recentStart, and in the one before.
	recentCounts [2]int
	recentStart  time.Time
}

// NewTracker returns one with no open jobs.
func NewTracker() *Tracker {
	return &Tracker{open: map[*record.SourcePartition]*openJob{}, Finished: make(chan struct{}, 1), Freed: make(chan struct{}, 1)}
}

func notify(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

// GetCapacity returns how many more jobs may be read, if limit may be open.
func (t *Tracker) GetCapacity(limit int) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.openBytes >= maxOpenJobBytes {
		return 0
	}
	return limit + min(t.backoffCount, maxBackoffRecords) - len(t.open) - len(t.finished)
}

// CountRecentlyFinished returns how many jobs have finished in the last second or two.
func (t *Tracker) CountRecentlyFinished() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now := time.Now(); now.Sub(t.recentStart) >= time.Second {
		t.recentCounts, t.recentStart = [2]int{0, t.recentCounts[0]}, now
	}
	return t.recentCounts[0] + t.recentCounts[1]
}

// AddRecords counts new records, and opens the jobs that it does not know.
func (t *Tracker) AddRecords(records []record.Record) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range records {
		job := records[i].SourcePartition
		if t.open[job] == nil {
			t.open[job] = &openJob{Settlement: pipelines.Settlement{Job: job}, size: records[i].Size()}
			t.openBytes += records[i].Size()
		}
		t.open[job].pendingRecordCount++
	}
}

// RemoveRecords counts records as handled.
func (t *Tracker) RemoveRecords(records []record.Record) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range records {
		t.removeRecord(t.open[records[i].SourcePartition])
	}
}

func (t *Tracker) removeRecord(job *openJob) {
	if job.pendingRecordCount--; job.pendingRecordCount > 0 {
		return
	}
	delete(t.open, job.Job)
	t.recentCounts[0]++
	t.openBytes -= job.size
	if !job.nacked {
		t.finished = append(t.finished, job.Settlement)
	}
	notify(t.Finished)
}

// Nack leaves r's job to the next run, if forced or if no call was made for it yet. It
// reports whether it did; r is then removed.
func (t *Tracker) Nack(r *record.Record, force bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	job := t.open[r.SourcePartition]
	if job.called && !force {
		return false
	}
	job.nacked = true
	t.removeRecord(job)
	return true
}

// RecordResult implements [JobRecorder].
func (t *Tracker) RecordResult(r *record.Record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[r.SourcePartition].Result = r.Value
}

// RecordFailure implements [JobRecorder].
func (t *Tracker) RecordFailure(job *record.SourcePartition, err error, deadLettered bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open[job].Fail(err, deadLettered)
	return true
}

// MarkCalled notes that the jobs of records may have had an effect outside.
func (t *Tracker) MarkCalled(records []record.Record) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range records {
		t.open[records[i].SourcePartition].called = true
	}
}

// AddBackoffCount changes the number of records that wait for a retry.
func (t *Tracker) AddBackoffCount(delta int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.backoffCount += delta
	notify(t.Freed)
}

// TakeFinished returns the jobs to settle, and the number of those that are still open.
func (t *Tracker) TakeFinished() (finished []pipelines.Settlement, openCount int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	finished, t.finished = t.finished, nil
	notify(t.Freed)
	return finished, len(t.open)
}
