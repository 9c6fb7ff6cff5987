package runner

import (
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stage"
)

// The headers that explain a dead letter.
const (
	HeaderPrefix = "pipectl-"
	ErrorHeader  = HeaderPrefix + "error"
	StepHeader   = HeaderPrefix + "step"
)

// buildDeadLetter returns that of a record which failed at node.
func buildDeadLetter(node *pipelines.Node, r *record.Record, cause error) *record.Record {
	message, isInterceptor := cause.Error(), node.Role == pipelines.InterceptorRole
	if _, isExternal := node.Step.(pipelines.AsyncProcessor); isExternal && isInterceptor {
		message = "the interceptor failed" // its own message may quote what it was meant to hide
	}
	headers := []record.Header{
		{Name: ErrorHeader, Value: []byte(message)},
		{Name: StepHeader, Value: []byte(node.ID)},
		{Name: HeaderPrefix + "source", Value: []byte(r.SourcePartition.Name)},
		{Name: HeaderPrefix + "partition", Value: strconv.AppendInt(nil, int64(r.SourcePartition.Partition), 10)},
		{Name: HeaderPrefix + "offset", Value: strconv.AppendInt(nil, r.Offset, 10)},
	}
	if isInterceptor {
		return stripPayload(r, headers)
	}
	return &record.Record{Key: r.Key, Value: r.Value, Headers: slices.Concat(r.Headers, headers), Timestamp: r.Timestamp, Position: r.Position}
}

// stripPayload returns a dead letter that has only headers. With nothing to mask, it bypasses
// the interceptors. Its key is its position, because a compacted topic needs one.
func stripPayload(r *record.Record, headers []record.Header) *record.Record {
	return &record.Record{
		Key: record.Value{Data: r.AppendID(nil), Format: record.Text}, Value: record.TextValue(""),
		Headers:   append(headers, record.Header{Name: HeaderPrefix + "omitted", Value: []byte("key, value and headers")}),
		Timestamp: r.Timestamp, Position: r.Position, Branch: record.Bypass,
	}
}

// handleDeadLetterError is for a dead letter that has itself failed. If its payload is the
// cause, it goes on without; else there is nowhere left to put it.
func handleDeadLetterError(log *slog.Logger, at *plan.Operation, deadLetter *record.Record, failure *stage.RecordError) stage.ErrorAction {
	isTooLarge := at.Kind == plan.Encode && errors.Is(failure, pipelines.ErrTooLarge)
	if deadLetter.Branch == record.Bypass || at.Node.Role != pipelines.InterceptorRole && !isTooLarge {
		failure.Component.Role, failure.Cause = pipelines.DeadLetterRole, pipelines.Fatal(failure.Cause)
		return stage.ErrorAction{Halt: failure}
	}
	at.Node.LogWarning(log, "a dead letter holds only the record's position", failure)
	headers := slices.DeleteFunc(slices.Clone(deadLetter.Headers), func(h record.Header) bool { return !strings.HasPrefix(h.Name, HeaderPrefix) })
	substitute := stripPayload(deadLetter, headers)
	substitute.Target = deadLetter.Target
	return stage.ErrorAction{Substitute: substitute}
}
