package plugins

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/pipectl/pipectl/plugins/protocol"
)

// readRecords returns records that point into the request.
func readRecords(request *protocol.HandleRequest) []Record {
	in := request.Records
	keys, values, ids := in.GetKeys().Bytes(), in.GetValues().Bytes(), request.Places.GetIds().Strings()
	headerNames, headerValues := in.GetHeaderNames().Strings(), in.GetHeaderValues().Bytes()
	headers := make([]Header, len(in.GetHeaderNames().GetLengths()))
	for i := range headers {
		headers[i] = Header{headerNames.Next(), headerValues.Next()}
	}
	records := make([]Record, in.Len())
	for i := range records {
		r := &records[i]
		r.Key, r.Value = keys.Next(), values.Next()
		r.KeyFormat, r.Format = in.KeyFormats.At(i), in.ValueFormats.At(i)
		r.Timestamp, r.Place = time.UnixMilli(in.Timestamps[i]), getPlace(request.Places, i, ids.Next())
		if n := in.HeaderCount(i); n > 0 {
			r.Headers, headers = headers[:n:n], headers[n:]
		}
	}
	return records
}

func getPlace(p *protocol.Places, row int, id string) Place {
	return Place{Topic: p.Topics.At(row), Partition: p.Partitions[row], Offset: p.Offsets[row], ID: id, Target: p.Targets.At(row)}
}

const (
	// maxResult bounds what one record may be replaced with.
	maxResult = protocol.MaxMessageSize / 2
	// fullReply is the size from which a response takes no more results.
	fullReply = protocol.MaxMessageSize / 4
	// rowSize is more than the bytes that a record or a header takes beside its content.
	rowSize = 32
)

var errTooLarge = fmt.Errorf("the handler returned more than %dMiB for one record", maxResult>>20)

// A responseBuilder collects results, in the order of the request's records.
type responseBuilder struct {
	request  *protocol.HandleRequest
	response *protocol.HandleResponse
	size     int
	// ended is set when no more records may be tried.
	ended bool
}

var responsePool = sync.Pool{New: func() any { return &protocol.HandleResponse{Records: protocol.NewRecords()} }}

func newResponseBuilder(request *protocol.HandleRequest) responseBuilder {
	return responseBuilder{request: request, response: responsePool.Get().(*protocol.HandleResponse)}
}

// A recyclingCodec takes a response back at the one moment when gRPC is known to be done with it.
type recyclingCodec struct{ protocol.Codec }

func (c recyclingCodec) Marshal(message any) (mem.BufferSlice, error) {
	wire, err := c.Codec.Marshal(message)
	if response, ok := message.(*protocol.HandleResponse); ok {
		response.Results, response.Errors = response.Results[:0], nil
		response.Records.Clear()
		responsePool.Put(response)
	}
	return wire, err
}

func (r *responseBuilder) countAttempted() int { return len(r.response.Results) }
func (r *responseBuilder) isFull() bool        { return r.size >= fullReply }

// add takes the result of the next record.
func (r *responseBuilder) add(records []*Record, err error) {
	if r.request.DiscardRecords {
		records = nil
	}
	if err == nil {
		err = r.appendRecords(records)
	}
	result := int32(len(records))
	if err != nil {
		result, r.ended = protocol.ResultFailed, r.request.StopAtFailure
		if IsRetry(err) {
			result, r.ended = protocol.ResultRetry, true
		}
		r.response.Errors = append(r.response.Errors, formatMessage(err))
	}
	r.response.Results = append(r.response.Results, result)
}

// appendRecords appends all of them or none.
func (r *responseBuilder) appendRecords(records []*Record) error {
	size := 0
	for _, record := range records {
		if record == nil {
			return errors.New("the handler returned a nil record")
		}
		size += rowSize + len(record.Key) + len(record.Value)
		for _, h := range record.Headers {
			size += rowSize + len(h.Name) + len(h.Value)
		}
	}
	if size > maxResult {
		return errTooLarge
	}
	r.size += size
	out := r.response.Records
	for _, record := range records {
		timestamp := r.request.Records.Timestamps[r.countAttempted()]
		if !record.Timestamp.IsZero() {
			timestamp = record.Timestamp.UnixMilli()
		}
		out.Append(record.Key, record.Value, record.KeyFormat, record.Format, timestamp)
		for _, h := range record.Headers {
			out.AppendHeader(h.Name, h.Value)
		}
	}
	return nil
}
