package consumer

import (
	"context"
	"sync"
)

// A command is a function that another goroutine needs run on the member's.
type command struct {
	// betweenEpochs holds the command, and those after it, until all that was
	// read is committed.
	betweenEpochs bool
	run           func() error
}

// A commandQueue holds commands for the member's goroutine, and wakes it from a poll.
type commandQueue struct {
	mu       sync.Mutex
	commands []command
	wake     context.CancelFunc
}

func (q *commandQueue) push(c command) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.commands = append(q.commands, c)
	if q.wake != nil {
		q.wake()
	}
}

// runPending runs the commands in order. It reports whether one is blocked until the epoch ends.
func (q *commandQueue) runPending(betweenEpochs bool) (blocked bool, err error) {
	for err == nil {
		q.mu.Lock()
		if len(q.commands) == 0 || q.commands[0].betweenEpochs && !betweenEpochs {
			blocked = len(q.commands) > 0
			q.mu.Unlock()
			return blocked, nil
		}
		c := q.commands[0]
		q.commands = q.commands[1:]
		q.mu.Unlock()
		err = c.run()
	}
	return false, err
}

// cancelOnPush returns a context that also ends when there is a command.
func (q *commandQueue) cancelOnPush(ctx context.Context) (context.Context, context.CancelFunc) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ctx, q.wake = context.WithCancel(ctx)
	if len(q.commands) > 0 {
		q.wake()
	}
	return ctx, q.wake
}
