package thrift

import (
	"context"
	"fmt"
	"strings"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/pipelines/record"
)

// onewayRetryDelay is the wait before a oneway call is offered to the queue again.
const onewayRetryDelay = 100 * time.Millisecond

// handle queues a call, and returns its response if the client expects one.
func (c *connection) handle(ctx context.Context, m *message) []byte {
	// A multiplexing client puts the service first, and expects it omitted of the response.
	m.name = strings.TrimPrefix(m.name, c.service+":")
	method := c.methods[m.name]
	// Older clients mark a oneway call as an ordinary one.
	oneway := m.kind == apache.ONEWAY || method != nil && method.Oneway
	c.oneway.Store(oneway)

	buildResponse, refusal := c.accept(ctx, m, method, oneway)
	if refusal != nil {
		c.warn("rejected a call", "cause", refusal.Error())
		buildResponse = m.exception(refusal)
	}
	if oneway {
		return nil
	}
	return buildResponse
}

func (c *connection) accept(ctx context.Context, m *message, method *idl.Method, oneway bool) ([]byte, apache.TApplicationException) {
	switch {
	case m.kind != apache.CALL && m.kind != apache.ONEWAY:
		return nil, apache.NewTApplicationException(apache.INVALID_MESSAGE_TYPE_EXCEPTION, "the message is not a call")
	case method == nil:
		return nil, apache.NewTApplicationException(apache.UNKNOWN_METHOD, fmt.Sprintf("%s has no method %.100q", c.service, m.name))
	}
	refuse := func(kind int32, cause error) ([]byte, apache.TApplicationException) {
		return nil, apache.NewTApplicationException(kind, method.Name+": "+cause.Error())
	}

	arguments, err := decodeArguments(m, method, &c.endpoint.Limits)
	if err != nil {
		return refuse(apache.PROTOCOL_ERROR, err)
	}
	job := queue.Job{ID: queue.NewID(), Method: method.Name, Value: record.JSONValue(arguments), Time: time.Now()}
	// The response is encoded first, so that a call whose response fails queues no job.
	buildResponse, err := c.buildResponse(m, method, &job)
	if err == nil {
		err = c.enqueue(ctx, job, oneway)
	}
	if err != nil {
		return refuse(apache.INTERNAL_ERROR, err)
	}
	return buildResponse, nil
}

// enqueue contains a oneway call, and so its connection, until the queue takes it:
// its client would never hear of a rejection.
func (c *connection) enqueue(ctx context.Context, job queue.Job, oneway bool) error {
	if oneway {
		job.IdempotencyKey = job.ID // An attempt that fails may have stored it.
	}
	for {
		_, err := c.Enqueue(context.WithoutCancel(ctx), job)
		if err == nil || !oneway {
			return err
		}
		select {
		case <-time.After(onewayRetryDelay):
		case <-ctx.Done():
			return err
		}
	}
}
