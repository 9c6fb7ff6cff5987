// Package transcode contains what the codecs of schemas share. A codec converts directly
// between a schema's bytes and JSON, and builds no intermediate value.
package transcode

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// A Codec translates the values of one schema. Any goroutine may use it.
// Its errors hold the names of fields, and none of their content.
type Codec interface {
	// AppendJSON appends the compact JSON for data, with the tags of [record.TypedJSON].
	AppendJSON(dst, data []byte) ([]byte, error)
	// AppendWire appends the encoding of JSON that is valid and compact, and may have tags.
	AppendWire(dst, json []byte) ([]byte, error)
}

// A Narrower is a codec that reads faster if it may leave fields out.
type Narrower interface {
	// Only returns a codec whose AppendJSON needs to give only these top-level fields.
	Only(fields []string) Codec
}

// An Annotator is a codec whose data contains more than its JSON shows.
type Annotator interface {
	// AppendAnnotatedJSON is AppendJSON that adds [BranchesField] or [UnknownField]
	// wherever AppendWire needs it to write the same data again.
	AppendAnnotatedJSON(dst, data []byte) ([]byte, error)
}

// A Source is the text of a schema, and the name under which others refer to it.
type Source struct{ Name, Text string }

// MaxDepth is how deep a value may nest.
const MaxDepth = 100

// The errors common to all encodings.
var (
	ErrShort    = errors.New("unexpected end of data")
	ErrTooDeep  = fmt.Errorf("it nests deeper than %d levels", MaxDepth)
	ErrMissing  = errors.New("it is missing, and the schema requires it")
	errTooLarge = fmt.Errorf("it is larger than %dMiB as JSON", pipelines.MaxRecordSize>>20)
)

// CheckLimits fails if a value has expanded beyond the depth or size limit.
func CheckLimits(json []byte, depth int) error {
	switch {
	case depth > MaxDepth:
		return ErrTooDeep
	case len(json) > pipelines.MaxRecordSize:
		return errTooLarge
	}
	return nil
}

// A fieldError's path runs from the inside out.
type fieldError struct {
	path  []string
	cause error
}

func (e *fieldError) Error() string {
	const shown = 12
	path := slices.Clone(e.path[max(len(e.path)-shown, 0):])
	slices.Reverse(path)
	return fmt.Sprintf("field %s: %v", strings.Join(path, "."), e.cause)
}

func (e *fieldError) Unwrap() error { return e.cause }

// In prepends a field to the path of err. It may modify err.
func In(field string, err error) error {
	inner, ok := errors.AsType[*fieldError](err)
	if !ok {
		inner = &fieldError{cause: err}
	}
	inner.path = append(inner.path, field)
	return inner
}

var typeNames = map[record.Type]string{
	record.Bytes: "bytes", record.Time: "a time", record.Duration: "a duration", record.NonFinite: "NaN or an infinity", record.NumericCell: "text",
}

// Mismatch returns the error for a type that expects something other than json.
func Mismatch(expectations string, json []byte) error {
	got := "a number"
	switch json[0] {
	case '"':
		got = "text"
	case record.TagMarker:
		got = typeNames[record.Type(json[1])]
	case '{':
		got = "a mapping"
	case '[':
		got = "a list"
	case 'n':
		got = "nil"
	case 't', 'f':
		got = "a boolean"
	}
	return fmt.Errorf("the schema expects %s, not %s", expectations, got)
}

// RemoveTags returns typed JSON as plain JSON, which is json itself if it has no tags.
func RemoveTags(json []byte) []byte {
	if !record.HasTags(json) {
		return json
	}
	return record.AppendUntagged(make([]byte, 0, len(json)), json)
}

// Close ends an object or an array whose entries were each followed by a comma.
func Close(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}
