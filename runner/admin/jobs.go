package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/stats"
)

func getQueue(n *stats.Node) *queue.Queue {
	if queued, ok := n.Origin.Source.(interface{ JobQueue() *queue.Queue }); ok {
		return queued.JobQueue()
	}
	return nil
}

// jobQuery wraps ask in a query that passes it the queue of the source that the request names.
func (s *Server) jobQuery(ask func(context.Context, *queue.Manager, *http.Request) (any, error)) query {
	return func(r *http.Request) (answer any, err error) {
		p, n, err := s.selectComponent(r.URL.Query().Get("source"), "source with a job queue", func(_ *stats.Pipeline, n *stats.Node) bool { return getQueue(n) != nil })
		if err != nil {
			return nil, err
		}
		err = p.WhileServing(r.Context(), func(ctx context.Context) (err error) {
			answer, err = ask(ctx, getQueue(n).ManageLive(), r)
			return err
		})
		if errors.Is(err, queue.ErrNotFound) {
			err = requestError{err, http.StatusNotFound}
		}
		return answer, err
	}
}

func listJobs(ctx context.Context, jobs *queue.Manager, r *http.Request) (any, error) {
	state := queue.State(r.URL.Query().Get("state"))
	if !slices.Contains([]queue.State{"", queue.Queued, queue.Running, queue.Done, queue.Failed}, state) {
		return nil, badRequest("the states are queued, running, done and failed")
	}
	limit, err := parseNumber(r, "limit", defaultLimit, highestLimit)
	if err != nil {
		return nil, err
	}
	found, err := jobs.List(ctx, state, limit)
	return append([]queue.Status{}, found...), err
}

func showJob(ctx context.Context, jobs *queue.Manager, r *http.Request) (any, error) {
	return jobs.Show(ctx, r.PathValue("id"))
}

func retryJob(ctx context.Context, jobs *queue.Manager, r *http.Request) (any, error) {
	id := r.PathValue("id")
	job, err := jobs.Show(ctx, id)
	if err != nil {
		return nil, err
	}
	if err = jobs.Retry(ctx, id); err != nil && !job.Retriable() {
		err = requestError{err, http.StatusConflict}
	}
	return map[string]any{"id": id, "state": queue.Queued}, err
}
