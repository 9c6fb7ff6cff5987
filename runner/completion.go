package runner

import (
	"sync"
	"time"

	"github.com/pipectl/pipectl/pipelines"
)

// completionPollInterval is how often an idle task of a --once run checks for its end.
const completionPollInterval = 20 * time.Millisecond

// A completionBarrier decides when a --once run is over. A task that has caught up
// cannot just end, because another may yet write to its topic. So each commit
// starts a new round, and the run ends when every task has caught up in the
// same round.
type completionBarrier struct {
	mu        sync.Mutex
	round     int
	taskCount int
	arrived   map[*task]bool
	stop      func()
}

func newCompletionBarrier(all []*pipelines.Pipeline, stop func()) *completionBarrier {
	b := &completionBarrier{arrived: map[*task]bool{}, stop: stop}
	for _, p := range all {
		b.taskCount += len(p.Tasks)
	}
	return b
}

// startRound follows each commit.
func (b *completionBarrier) startRound() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.round++
	clear(b.arrived)
}

// check counts t as arrived if it has caught up, and no one committed meanwhile.
func (b *completionBarrier) check(t *task, caughtUp func() (bool, error)) error {
	b.mu.Lock()
	round, known := b.round, b.arrived[t]
	b.mu.Unlock()
	if known {
		return nil
	}
	if ok, err := caughtUp(); !ok {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if round == b.round {
		b.arrived[t] = true
		b.stopIfAllArrived()
	}
	return nil
}

// leave is called by a task whose sources have ended, after its last commit.
func (b *completionBarrier) leave() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taskCount--
	b.stopIfAllArrived()
}

func (b *completionBarrier) stopIfAllArrived() {
	if len(b.arrived) == b.taskCount {
		b.stop()
	}
}
