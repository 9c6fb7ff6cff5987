package jobstore

import (
	"encoding/binary"
	"time"

	"github.com/pipectl/pipectl/pipelines/wire"
)

// An Entry is a job's stored status.
type Entry struct {
	Status
	// Sequence is the job's position in the local queue, while it is there.
	Sequence uint64
	// KeyHash is the hash of its idempotency key, or empty.
	KeyHash string
}

// Encode returns what [DecodeEntry] reads.
func (e *Entry) Encode() []byte {
	data := binary.AppendUvarint(make([]byte, 0, 96+len(e.Result)), e.Sequence)
	for _, text := range []string{e.KeyHash, string(e.State), e.Method, e.Error} {
		data = wire.AppendString(data, text)
	}
	for _, t := range []time.Time{e.Accepted, e.Finished, e.Expires} {
		data = binary.AppendVarint(data, toMillis(t))
	}
	return wire.AppendBool(wire.AppendBytes(data, e.Result), e.ResultOmitted)
}

// DecodeEntry returns an entry that points into data.
func DecodeEntry(id string, data []byte) (*Entry, error) {
	in := wire.NewReader(data)
	e := &Entry{Sequence: in.Uint(), KeyHash: string(in.Bytes()), Status: Status{
		ID: id, State: State(in.Bytes()), Method: string(in.Bytes()), Error: string(in.Bytes()),
		Accepted: fromMillis(in.Int()), Finished: fromMillis(in.Int()), Expires: fromMillis(in.Int()),
		Result: in.Bytes(), ResultOmitted: in.Bool(),
	}}
	return e, in.Err()
}

// Requeue makes a failed job queued again.
func (e *Entry) Requeue() error {
	switch {
	case e.State != Failed:
		return ErrNotFailed
	case !e.Retriable():
		return ErrDeadLettered
	}
	e.State, e.Finished, e.Error = Queued, time.Time{}, ""
	return nil
}

// IsExpired reports whether the job is due for deletion.
func (e *Entry) IsExpired() bool { return !e.Expires.IsZero() && e.Expires.Before(time.Now()) }
