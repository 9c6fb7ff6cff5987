package thrift

import (
	"errors"
	"strconv"
	"strings"
)

// A pathError is an error somewhere inside a value. A map's entry is named by
// its index, since its key is content.
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return strings.TrimPrefix(e.path, ".") + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

// prefixErrorPath prepends a field to the path of err, unless it is nil.
func prefixErrorPath(field string, err error) error {
	if err == nil {
		return nil
	}
	return joinPath("."+field, err)
}

func prefixErrorIndex(index int, err error) error { return joinPath("["+strconv.Itoa(index)+"]", err) }

func joinPath(step string, err error) error {
	if inner, ok := errors.AsType[*pathError](err); ok {
		return &pathError{step + inner.path, inner.err}
	}
	return &pathError{step, err}
}
