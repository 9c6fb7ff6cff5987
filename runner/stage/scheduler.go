package stage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

// A keyQueue has unfinished records that must be handled in order: those of one key.
// At any time it is runnable, or in one call, or in backoff after a transient error.
type keyQueue struct {
	records []*pendingRecord
	key     string
	hasKey  bool
}

// A scheduler decides which records go into the next call.
type scheduler struct {
	limits pipelines.CallLimits
	// serial puts all records into one queue, so that they are handled as they came.
	serial   bool
	queues   map[string]*keyQueue
	runnable []*keyQueue
	// waitingCount is the number of unfinished records that are in no call.
	waitingCount int
	// callSize is the most records in a call, by what calls have cost.
	callSize int
	// recordCost is what a record has lately taken in a call.
	recordCost time.Duration
	// cutoff is the sequence of a record that will halt the task. None after it is tried.
	cutoff int64
}

func newScheduler(limits pipelines.CallLimits, serial bool) scheduler {
	return scheduler{limits: limits, serial: serial, queues: map[string]*keyQueue{}, callSize: 1, recordCost: targetCallDuration, cutoff: math.MaxInt64}
}

// getWindowSize returns how many records keep the calls busy, though some of them are slow.
func (s *scheduler) getWindowSize() int { return s.limits.Concurrency * max(2*s.callSize, 8) }

// isBacklogged reports whether the waiting records would keep that many calls busy for
// long. Those of one key are handled in turn, however many slots are free.
func (s *scheduler) isBacklogged(callCount int) bool {
	return time.Duration(s.waitingCount)*s.recordCost > time.Duration(max(callCount, 1))*2*targetCallDuration
}

func (s *scheduler) enqueue(p *pendingRecord) {
	s.waitingCount++
	key := p.record.Key.Data
	if s.serial {
		key = []byte{}
	}
	queue := s.queues[string(key)]
	if queue == nil || key == nil {
		queue = &keyQueue{key: string(key), hasKey: key != nil}
		if queue.hasKey {
			s.queues[queue.key] = queue
		}
		s.runnable = append(s.runnable, queue)
	}
	queue.records = append(queue.records, p)
}

// An inflightCall is one call, from when it is built until it has completed.
type inflightCall struct {
	records []*pendingRecord
	// prefixes has, in order, the queues whose first records those are.
	prefixes []queuePrefix
	slot     *slot
	err      error
	duration time.Duration
	// failedForSeveralSinks is set if err is not nil, and may be any of several sinks'.
	failedForSeveralSinks bool
}

type queuePrefix struct {
	*keyQueue
	length int
}

// buildCall returns the next call, or nil. It leaves enough for the other free slots.
func (s *scheduler) buildCall(freeSlots int) *inflightCall {
	if len(s.runnable) == 0 {
		return nil
	}
	maxCount, size := min(s.callSize, (s.waitingCount+freeSlots-1)/freeSlots), 0
	call := &inflightCall{records: make([]*pendingRecord, 0, maxCount)}
	fits := func(p *pendingRecord) bool {
		if p.maxCallSize > 0 {
			maxCount = min(maxCount, max(p.maxCallSize, len(call.records)))
		}
		return len(call.records) < maxCount && size < cmp.Or(s.limits.Bytes, pipelines.CallBytes)
	}
	for len(s.runnable) > 0 && fits(s.runnable[0].records[0]) {
		queue, length := s.runnable[0], 0
		s.runnable[0], s.runnable = nil, s.runnable[1:]
		for ; length < len(queue.records) && queue.records[length].sequence < s.cutoff && fits(queue.records[length]); length++ {
			call.records = append(call.records, queue.records[length])
			size += queue.records[length].record.Size()
		}
		if length > 0 {
			call.prefixes = append(call.prefixes, queuePrefix{queue, length})
		}
	}
	if len(call.records) == 0 {
		return nil
	}
	s.waitingCount -= len(call.records)
	return call
}

// requeue makes the queues of a completed call runnable, but for those that need a
// backoff first, which it returns.
func (s *scheduler) requeue(call *inflightCall) (inBackoff []*keyQueue) {
	for _, prefix := range call.prefixes {
		// The unfinished records move up to those that were not in the call.
		first, needsBackoff := prefix.length, false
		for _, p := range slices.Backward(prefix.records[:prefix.length]) {
			if !p.finished {
				first--
				prefix.records[first], needsBackoff, p.needsBackoff = p, needsBackoff || p.needsBackoff, false
			}
		}
		s.waitingCount += prefix.length - first
		clear(prefix.records[:first])
		switch prefix.records = prefix.records[first:]; {
		case len(prefix.records) == 0:
			s.removeQueue(prefix.keyQueue)
		case needsBackoff:
			inBackoff = append(inBackoff, prefix.keyQueue)
		default:
			s.runnable = append(s.runnable, prefix.keyQueue)
		}
	}
	return inBackoff
}

func (s *scheduler) removeQueue(queue *keyQueue) {
	if queue.hasKey {
		delete(s.queues, queue.key)
	}
}

// resizeCalls follows the cost of a call that succeeded.
func (s *scheduler) resizeCalls(call *inflightCall) {
	count := len(call.records)
	s.recordCost = (s.recordCost + call.duration/time.Duration(count)) / 2
	if count >= s.callSize || call.duration > targetCallDuration {
		s.callSize = ScaleToTarget(count, targetCallDuration, call.duration, s.limits.Records)
	}
}

// nackRunnable drops from each runnable queue the first record that nack takes, and all that follow it.
func (s *scheduler) nackRunnable(nack func(p *pendingRecord, force bool) bool) {
	s.runnable = slices.DeleteFunc(s.runnable, func(queue *keyQueue) bool {
		keptCount := len(queue.records)
		for i, p := range queue.records {
			if nack(p, i > keptCount || p.failureCount > 0) {
				keptCount = min(keptCount, i)
				s.waitingCount--
			}
		}
		if queue.records = queue.records[:keptCount]; keptCount == 0 {
			s.removeQueue(queue)
		}
		return keptCount == 0
	})
}

// ScaleToTarget returns the amount that would take target, if count took elapsed.
func ScaleToTarget(count int, target, elapsed time.Duration, limit int) int {
	const maxGrowth = 8
	factor := min(float64(target)/float64(elapsed+1), maxGrowth)
	return int(min(max(float64(count)*factor, 1), float64(limit)))
}
