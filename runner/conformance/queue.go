package conformance

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A simulatedQueue keeps its jobs in another system, so it cannot settle them in the write
// that stores the state. A job's id is its index.
type simulatedQueue struct {
	values []string

	mu        sync.Mutex
	random    *rand.Rand
	nextIndex int
	settled   map[int]pipelines.Settlement
}

func (*simulatedQueue) Properties() pipelines.SourceProperties {
	return pipelines.SourceProperties{IsQueue: true}
}

func (q *simulatedQueue) Open(context.Context, *pipelines.Env, pipelines.Checkpoint) (pipelines.Reader, error) {
	if q.nextIndex = 0; q.settled == nil {
		q.settled = map[int]pipelines.Settlement{}
	}
	return q, nil
}

func (q *simulatedQueue) Read(ctx context.Context, batch *pipelines.Batch) error {
	q.mu.Lock()
	for ; q.nextIndex < len(q.values) && !batch.Full(); q.nextIndex++ {
		if _, isSettled := q.settled[q.nextIndex]; !isSettled {
			batch.Add(newRecord(q.values[q.nextIndex], &record.SourcePartition{Kind: record.FromQueue, Name: strconv.Itoa(q.nextIndex)}, 0))
		}
	}
	q.mu.Unlock()
	if batch.Empty() {
		<-ctx.Done()
	}
	return nil
}

// Settle may crash after any number of jobs.
func (q *simulatedQueue) Settle(_ context.Context, jobs []pipelines.Settlement) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, job := range jobs {
		if q.random.IntN(30) == 0 {
			return errCrashAfterCommit
		}
		index, _ := strconv.Atoi(job.Job.Name)
		if _, isSettled := q.settled[index]; isSettled {
			return fmt.Errorf("job %d was settled twice", index)
		}
		q.settled[index] = job
	}
	return nil
}

func (q *simulatedQueue) CaughtUp(context.Context) (bool, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.settled) == len(q.values), nil
}

func (*simulatedQueue) Close() error { return nil }

// A filledQueue is the real queue. Its first run only enqueues the jobs.
type filledQueue struct {
	*queue.Queue
	pending *[]string
}

func (q *filledQueue) Start(ctx context.Context, env *pipelines.Env) error {
	if err := q.Queue.Start(ctx, env); err != nil || len(*q.pending) == 0 {
		return err
	}
	for _, value := range *q.pending {
		if _, err := q.Enqueue(ctx, queue.Job{Value: record.Value{Data: []byte(value), Format: record.JSON}}); err != nil {
			return err
		}
	}
	*q.pending = nil
	return errors.Join(errCrash, q.Stop(ctx, pipelines.Interrupted))
}
