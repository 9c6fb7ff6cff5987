package plugins

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pipectl/pipectl/plugins/protocol"
)

func (s *server) Handle(ctx context.Context, request *protocol.HandleRequest) (*protocol.HandleResponse, error) {
	if s.interceptorName != "" {
		s.turn.Lock()
		defer s.turn.Unlock()
	}
	c := &call{records: readRecords(request), responseBuilder: newResponseBuilder(request)}
	defer c.watch(ctx)()

	// A run is neighbouring records that have the same handler.
	for from, to := 0, 0; from < len(c.records) && c.shouldContinue(); from = to {
		name := request.Handlers.At(from)
		for to < len(c.records) && request.Handlers.At(to) == name {
			to++
		}
		if handler, ok := s.plugin.BatchHandlers[name]; ok {
			if err := c.runBatch(ctx, handler, c.records[from:to]); err != nil {
				return nil, status.Error(codes.Aborted, formatMessage(err))
			}
		} else {
			c.runEach(ctx, s.handler(name), c.records[from:to])
		}
	}
	return c.response, nil
}

func (s *server) handler(name string) Handler {
	switch {
	case name != s.interceptorName:
		return s.plugin.Handlers[name]
	case s.interceptor.Record != nil:
		return s.interceptor.Record
	default:
		return func(_ context.Context, r *Record) ([]*Record, error) { return []*Record{r}, nil }
	}
}

// A call is one request while it is handled.
type call struct {
	records []Record
	responseBuilder
	// late is set when the call should return its partial results.
	late atomic.Bool
}

// watch makes the call late when it is cancelled or half its time is gone, so
// that many slow records do not look like one that hangs.
func (c *call) watch(ctx context.Context) (release func()) {
	cancel := func() {}
	if deadline, ok := ctx.Deadline(); ok {
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
	}
	stop := context.AfterFunc(ctx, func() { c.late.Store(true) })
	return func() {
		stop()
		cancel()
	}
}

func (c *call) shouldContinue() bool {
	return c.countAttempted() == 0 || !c.ended && !c.isFull() && !c.late.Load()
}

func (c *call) runEach(ctx context.Context, handler Handler, run []Record) {
	for i := 0; i < len(run) && c.shouldContinue(); i++ {
		c.add(callHandler(ctx, handler, &run[i]))
	}
}

func callHandler(ctx context.Context, handler Handler, r *Record) (_ []*Record, err error) {
	defer recoverPanic(&err)
	return handler(ctx, r)
}

// runBatch returns an error for the host to find the cause of, by splitting the call.
func (c *call) runBatch(ctx context.Context, handler BatchHandler, run []Record) error {
	records := make([]*Record, len(run))
	for i := range run {
		records[i] = &run[i]
	}
	results, err := callBatchHandler(ctx, handler, records)
	switch {
	case IsRetry(err) || err != nil && len(run) == 1:
		for range run {
			c.add(nil, err)
		}
	case err != nil && c.countAttempted() == 0:
		return err
	case err != nil:
		c.ended = true // what came before it counts, and the run starts the next call
	default:
		for i := 0; i < len(run) && !c.ended && !c.isFull(); i++ {
			if results == nil {
				c.add([]*Record{&run[i]}, nil)
			} else {
				c.add(results[i].Records, results[i].Err)
			}
		}
	}
	return nil
}

func callBatchHandler(ctx context.Context, handler BatchHandler, records []*Record) (results []Result, err error) {
	defer recoverPanic(&err)
	if results, err = handler(ctx, records); err == nil && results != nil && len(results) != len(records) {
		err = fmt.Errorf("the handler returned %d results for %d records", len(results), len(records))
	}
	return results, err
}
