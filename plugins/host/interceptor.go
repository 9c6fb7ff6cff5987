package host

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/plugins/protocol"
)

// An interceptor is a caller with a dedicated process, which is notified of outcomes.
type interceptor struct {
	*caller
	// outcomeCost is how long an outcome took in the last call, or zero before the first.
	outcomeCost atomic.Int64
}

// Observe sends nothing twice: an outcome that is lost with a process is reported instead.
func (i *interceptor) Observe(ctx context.Context, outcomes []pipelines.Outcome) (failure error) {
	own := i.supervisors[0]
	if !slices.Contains(own.offer.interceptors, own.interceptor) {
		return nil // it is a plain handler
	}
	for len(outcomes) > 0 {
		if ctx.Err() != nil {
			return fmt.Errorf("the last %d outcomes were not delivered: %w", len(outcomes), context.Cause(ctx))
		}
		n := min(len(outcomes), i.callOutcomes())
		failure, outcomes = cmp.Or(failure, i.sendOutcomes(ctx, outcomes[:n])), outcomes[n:]
	}
	return failure
}

// callOutcomes returns how many outcomes take a small part of the timeout, so
// that many slow ones do not look like one that hangs.
func (i *interceptor) callOutcomes() int {
	const margin = 30
	cost := time.Duration(i.outcomeCost.Load())
	if cost == 0 {
		return 1
	}
	return int(min(max(i.plugin.Timeout/margin/cost, 1), callRecords))
}

func (i *interceptor) sendOutcomes(ctx context.Context, outcomes []pipelines.Outcome) error {
	var response *protocol.ObserveResponse
	err := i.supervisors[0].call(ctx, func(ctx context.Context, service protocol.PluginClient) (err error) {
		began := time.Now()
		response, err = service.Observe(ctx, newObserveRequest(outcomes))
		i.outcomeCost.Store(max(int64(time.Since(began))/int64(len(outcomes)), 1))
		return err
	})
	if err == nil && response.Error != "" {
		return configRejectedError(response.Error)
	}
	return err
}

func newObserveRequest(outcomes []pipelines.Outcome) *protocol.ObserveRequest {
	request := &protocol.ObserveRequest{Places: protocol.NewPlaces(), Errors: &protocol.Labels{}}
	var id []byte
	for row, o := range outcomes {
		id = appendPlace(request.Places, o.Position, o.Target, id)
		request.Partitions, request.Offsets = append(request.Partitions, o.Metadata.Partition), append(request.Offsets, o.Metadata.Offset)
		message := ""
		if o.Err != nil {
			message = truncateMessage(o.Err.Error())
		}
		request.Errors.Append(row, message)
	}
	return request
}
