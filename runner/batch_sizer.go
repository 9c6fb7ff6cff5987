package runner

import (
	"math"
	"slices"
	"time"

	"github.com/pipectl/pipectl/runner/stage"
)

const (
	defaultInterval = 100 * time.Millisecond
	// backlogInterval is how far an unset interval stretches under a backlog.
	backlogInterval = time.Second

	maxBatchRecords = 4096
	// maxEpochShuffleBatches bounds the keys that the operators hold decoded.
	maxEpochShuffleBatches     = 2048
	initialEpochShuffleBatches = 256
	maxShuffleBatchesPerRead   = 16

	// maxEventTimeShuffleBatches ends an epoch that sends to a window while one epoch can still
	// process all of it, watermark update included. What is due is then never stored.
	maxEventTimeShuffleBatches = maxEpochShuffleBatches / 4

	initialBudget = 8
	maxBudget     = 1 << 16
	// initialFastBudget is for steps that never wait. A window that the budget holds back
	// goes through the store, at several times the cost.
	initialFastBudget = maxBudget / 2
)

// A batchSizer keeps an epoch near the commit interval however slow the steps are. The
// stages hold a fixed number of batches, so the duration of a drain is set by the size of
// a batch; what the operators emit in it, by the shuffle batches that they were given.
// Both follow the measured cost.
type batchSizer struct {
	// target is how long a drain should take.
	target              time.Duration
	batchRecords        int
	epochShuffleBatches int
	// budgets has, for each stateful step, how many due results one of its partitions may
	// emit in an epoch. What is cheap for one step says nothing of another.
	budgets []int
	// epochRecords has no limit until an epoch is aborted.
	epochRecords int

	// The full batches since the last adjustment, and the time they were blocked.
	fullBatchCount int
	blocked        time.Duration
}

// newBatchSizer starts the operators slowly if the task has a step or a sink that waits.
func newBatchSizer(interval time.Duration, statefulStepCount int, waits bool) batchSizer {
	shuffleBatches, budget := maxEpochShuffleBatches, initialFastBudget
	if waits {
		shuffleBatches, budget = initialEpochShuffleBatches, initialBudget
	}
	return batchSizer{
		target: min(max(interval, defaultInterval), backlogInterval), batchRecords: 1, epochShuffleBatches: shuffleBatches,
		budgets: slices.Repeat([]int{budget}, statefulStepCount), epochRecords: math.MaxInt32,
	}
}

// reset follows an aborted epoch, which may have been too long. The next is as small as can
// be, and epochs grow only by being committed, so there is progress even where the cost of
// a record jumps.
func (s *batchSizer) reset() {
	s.batchRecords, s.epochShuffleBatches, s.epochRecords, s.budgets = 1, 1, 1, slices.Repeat([]int{1}, len(s.budgets))
}

// observeSubmit notes that a full batch was blocked that long by stages that hold depth
// batches. Only after twice that many has the blocking shown their speed.
func (s *batchSizer) observeSubmit(blocked time.Duration, depth int) {
	s.fullBatchCount++
	s.blocked += blocked
	if s.fullBatchCount >= 2*depth || s.blocked > s.target {
		s.batchRecords = stage.ScaleToTarget(s.batchRecords, s.target, s.blocked, maxBatchRecords)
		s.fullBatchCount, s.blocked = 0, 0
	}
}

// observeDrain notes how long the end of an epoch took.
func (s *batchSizer) observeDrain(elapsed time.Duration, recordCount, shuffleBatchCount int) {
	if recordCount >= s.epochRecords {
		s.epochRecords = stage.ScaleToTarget(recordCount, backlogInterval, elapsed, math.MaxInt32)
	}
	s.fullBatchCount, s.blocked = 0, 0
	if shuffleBatchCount == 0 && elapsed > 2*s.target {
		s.batchRecords = stage.ScaleToTarget(s.batchRecords, s.target, elapsed, maxBatchRecords)
	}
	if shuffleBatchCount >= s.epochShuffleBatches || shuffleBatchCount > 0 && elapsed > backlogInterval {
		s.epochShuffleBatches = stage.ScaleToTarget(shuffleBatchCount, backlogInterval, elapsed, maxEpochShuffleBatches)
	}
}

// observeEmitted notes the most due results that a partition of step emitted in a drain that took elapsed.
func (s *batchSizer) observeEmitted(step int, elapsed time.Duration, count int) {
	if count >= s.budgets[step] || count > 0 && elapsed > backlogInterval {
		s.budgets[step] = stage.ScaleToTarget(count, backlogInterval, elapsed, maxBudget)
	}
}
