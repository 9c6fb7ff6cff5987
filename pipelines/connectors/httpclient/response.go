package httpclient

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/record"
)

// maxDrainBytes is the maximum size of an unused response body that is read to reuse its connection.
const maxDrainBytes = 256 << 10

// null is the value of a response without a body. Nil would be a tombstone, which deletes.
var null = record.Value{Data: []byte("null"), Format: record.JSON}

// drainBody frees a response's connection for the next request.
func drainBody(body io.Reader) { _, _ = io.CopyN(io.Discard, body, maxDrainBytes) }

func isSuccess(status int) bool { return status/100 == 2 }

// read returns the response body, or nil if the status or method has none.
func (c *responseConfig) read(response *http.Response) ([]byte, error) {
	if !isSuccess(response.StatusCode) || response.StatusCode == http.StatusNoContent || response.Request.Method == http.MethodHead {
		return nil, nil
	}
	// The transport removes this header when it decompresses.
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, rejectedError{"the response has a Content-Encoding that was not asked for", urlScope}
	}
	if limit := int64(c.MaxReplySize); response.ContentLength <= limit {
		data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
		if int64(len(data)) <= limit {
			return data, err
		}
	}
	return nil, rejectedError{fmt.Sprintf("the response is larger than max_reply_size, which is %s", c.MaxReplySize), recordScope}
}

// decode validates the body now, so that an invalid response is this step's error and not a later one's.
func (c *responseConfig) decode(data []byte, arena *record.Arena) (record.Value, error) {
	switch {
	case data == nil:
		return null, nil
	case c.Format != format.JSON:
		return record.Value{Data: data, Format: c.Format.Record()}.Plain(arena)
	}
	const byteOrderMark = "\uFEFF"
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	compact, err := expression.AppendJSON(make([]byte, 0, len(data)), record.Value{Data: data, Format: record.JSON})
	if err != nil {
		return record.Value{}, errors.New("the response is not valid JSON; format: text or format: bytes takes it as it is")
	}
	return record.Value{Data: compact, Format: record.JSON}, nil
}
