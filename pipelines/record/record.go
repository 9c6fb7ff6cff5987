// Package record defines what flows through a pipeline.
//
// The bytes that a record points to are never changed or reused, so records
// may be copied and kept freely. A step that changes something makes new bytes.
package record

import "math/bits"

// A Record is one message on its way from a source to the sinks.
type Record struct {
	Key   Value
	Value Value
	// Headers may be shared between records: replace the slice, never write to it.
	Headers []Header
	// Timestamp is in milliseconds since the epoch.
	Timestamp int64
	Position
	// EventTime is nil until the record has passed a step that goes by event time.
	EventTime *EventTime
	// Target is the topic or path that a sink has chosen for the record.
	Target string
	// TargetPartition is the partition of Target, for the sinks that have them.
	TargetPartition int32
	// Branch is the branch of a switch that the record last entered.
	Branch int32
}

// Bypass is the Branch of a record that skips every step.
const Bypass = -1

// A Header is a named piece of metadata. Names may repeat, and a nil Value is
// distinct from an empty one.
type Header struct {
	Name  string
	Value []byte
}

// overhead is roughly the memory that a record takes beside its content.
const overhead = 160

// Size estimates the memory that the record keeps alive.
func (r *Record) Size() int {
	size := overhead + len(r.Key.Data) + len(r.Value.Data)
	for _, h := range r.Headers {
		size += len(h.Name) + len(h.Value)
	}
	return size
}

// SetDigest sets Digest from the key and the value.
func (r *Record) SetDigest() {
	r.Digest = max(DigestOf(r.Value.Data)^bits.RotateLeft64(DigestOf(r.Key.Data), 1), 1)
}

// Header returns the value of the last header with that name, or nil.
func (r *Record) Header(name string) []byte {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Name == name {
			return r.Headers[i].Value
		}
	}
	return nil
}
