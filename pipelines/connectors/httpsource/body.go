package httpsource

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

// readValue returns the body, or the error response.
func (h *handler) readValue(w http.ResponseWriter, r *http.Request) (record.Value, *jsonResponse) {
	signature, signed := h.Auth.parseSignature(r)
	if !signed {
		return record.Value{}, newErrorResponse(http.StatusUnauthorized, "the signature is missing or malformed")
	}
	body, rejected := h.readBody(w, r)
	switch {
	case rejected != nil:
		return record.Value{}, rejected
	case signature != nil && !h.Auth.HMAC.accepts(signature, body):
		return record.Value{}, newErrorResponse(http.StatusUnauthorized, "the signature is wrong")
	case h.Format != "json":
		return record.Value{Data: body, Format: record.Text}, nil
	}
	if err := checkJSON(body, h.MaxDepth); err != nil {
		return record.Value{}, newErrorResponse(http.StatusBadRequest, "%v", err)
	}
	return record.Value{Data: body, Format: record.JSON}, nil
}

// readBody takes memory as bytes arrive, whatever length the peer has declared.
func (h *handler) readBody(w http.ResponseWriter, r *http.Request) (body []byte, rejected *jsonResponse) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return nil, newErrorResponse(http.StatusUnsupportedMediaType, "send the body without a Content-Encoding")
	}
	var err error = &http.MaxBytesError{}
	if r.ContentLength <= int64(h.MaxSize) {
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, int64(h.MaxSize)))
	}
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case err == nil:
		return body, nil
	case tooLarge:
		return nil, newErrorResponse(http.StatusRequestEntityTooLarge, "the body is larger than the source's max_size of %s", h.MaxSize)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, newErrorResponse(http.StatusRequestTimeout, "the request took longer than the source's idle_timeout of %s", h.IdleTimeout)
	default:
		return nil, newErrorResponse(http.StatusBadRequest, "the body is incomplete")
	}
}

// checkJSON accepts one value, as expressions will read it.
func checkJSON(body []byte, maxDepth int) error {
	if !utf8.Valid(body) {
		return errors.New("the body is not JSON: it is not UTF-8")
	}
	// With UTF-8 checked, AllowInvalidUTF8 only admits half of a surrogate pair.
	body = record.TrimByteOrderMark(body)
	in := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		if _, err := in.ReadToken(); errors.Is(err, io.EOF) {
			return errors.New("the body is empty, and must be JSON")
		} else if err != nil {
			return fmt.Errorf("the body is not JSON: %s", expression.DescribeSyntaxError(body))
		}
		if in.StackDepth() > maxDepth {
			return fmt.Errorf("the body is nested more deeply than the source's max_depth of %d", maxDepth)
		}
		if in.StackDepth() == 0 {
			break
		}
	}
	if len(bytes.TrimLeft(body[in.InputOffset():], " \t\r\n")) > 0 {
		return fmt.Errorf("the body must be one JSON value, but has trailing data after byte %d", in.InputOffset())
	}
	return nil
}
