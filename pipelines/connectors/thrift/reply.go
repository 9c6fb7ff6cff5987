package thrift

import (
	"fmt"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/pipectl/pipectl/pipelines/connectors/thrift/idl"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/pipelines/record"
)

// getDefaultReply returns nil for a type that has none.
func getDefaultReply(returns *idl.Type, jobID string) idl.Value {
	switch returns.Kind {
	case idl.Bool:
		return true
	case idl.String:
		return jobID
	default:
		return nil
	}
}

// buildResponse returns the response that acknowledges job to the client of m.
func (c *connection) buildResponse(m *message, method *idl.Method, job *queue.Job) ([]byte, error) {
	// On the wire a result is a struct, whose field 0 is what the method returns.
	result, fields := &idl.Type{Kind: idl.Struct}, map[*idl.Field]idl.Value{}
	if method.Returns != nil {
		value, err := c.result(method.Returns, job)
		if err != nil {
			return nil, fmt.Errorf("cannot make the reply: %w", err)
		}
		success := &idl.Field{Type: method.Returns}
		result.Fields, fields[success] = []*idl.Field{success}, value
	}
	return m.buildResponse(apache.REPLY, func(p apache.TProtocol) error { return write(p, result, fields) })
}

func (c *connection) result(returns *idl.Type, job *queue.Job) (idl.Value, error) {
	var computed record.Value
	if c.evaluator != nil {
		var err error
		if computed, err = c.evaluator.Value(&record.Record{
			Value:     job.Value,
			Timestamp: job.Time.UnixMilli(),
			Position:  record.Position{SourcePartition: &record.SourcePartition{Kind: record.FromQueue, Name: job.ID, Method: job.Method}},
		}); err != nil {
			return nil, err
		}
	}
	if computed.IsNil() {
		if usual := getDefaultReply(returns, job.ID); usual != nil {
			return usual, nil
		}
		return nil, fmt.Errorf("it is nil, and the method returns %s", returns.Name)
	}
	text, err := expression.AppendJSON(nil, computed)
	if err != nil {
		return nil, err
	}
	return fromJSON(returns, text)
}

func (m *message) exception(e apache.TApplicationException) []byte {
	data, _ := m.buildResponse(apache.EXCEPTION, func(p apache.TProtocol) error { return e.Write(noContext, p) }) // Memory takes any write.
	return data
}
