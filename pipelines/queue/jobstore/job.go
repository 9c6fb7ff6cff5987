package jobstore

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// FormatVersion covers all that either store keeps, as docs/stored-formats.md describes it.
const FormatVersion = "1"

// NewVersionError returns the error for a store whose format version is found.
func NewVersionError(found string) error {
	return fmt.Errorf("it has format version %.20q, and this pipectl reads only version %s", found, FormatVersion)
}

// A Job is a request, as the pipeline will see it.
type Job struct {
	// ID is from [NewID], for a source that needs it early. Empty means a new one.
	ID string
	// Method becomes meta.method.
	Method string
	// Key and Value are stored as nil, Text or JSON; other formats are decoded first.
	Key, Value record.Value
	Headers    []record.Header
	// Time becomes the record's timestamp. Zero means now.
	Time time.Time
	// IdempotencyKey, unless it is empty, makes a repeat of the same method, key
	// and value return the first job's id for as long as that job is kept.
	IdempotencyKey string
}

// An EncodedJob is a job that is ready to be stored.
type EncodedJob struct {
	Status Status
	// Request is what [DecodeJob] reads.
	Request []byte
	// KeyHash and Fingerprint are hashes of the idempotency key and of the request,
	// or empty.
	KeyHash, Fingerprint string
}

// Encode gives the job its id and time, if it has none.
func (j Job) Encode() (_ *EncodedJob, err error) {
	for _, v := range []*record.Value{&j.Key, &j.Value} {
		if *v, err = v.Decoded(new(record.Arena)); err != nil {
			return nil, err
		}
	}
	now := time.Now()
	if j.Time.IsZero() {
		j.Time = now
	}
	if j.ID == "" {
		j.ID = NewID()
	} else if !IsID(j.ID) {
		return nil, errors.New("the job's id is not from NewID")
	}
	n := &EncodedJob{Status: Status{ID: j.ID, State: Queued, Method: j.Method, Accepted: fromMillis(now.UnixMilli())}}
	n.Request = wire.AppendString(make([]byte, 0, len(j.Value.Data)+128), j.Method)
	n.Request = wire.AppendValue(wire.AppendValue(n.Request, j.Key), j.Value)
	if j.IdempotencyKey != "" {
		// Headers are left out, since a repeat may well have a new trace id.
		n.KeyHash, n.Fingerprint = hashToHex([]byte(j.IdempotencyKey)), hashToHex(n.Request)
	}
	n.Request = binary.AppendVarint(wire.AppendHeaders(n.Request, j.Headers), j.Time.UnixMilli())
	return n, nil
}

// DecodeJob returns a record that points into data.
func DecodeJob(id string, data []byte) (record.Record, error) {
	in := wire.NewReader(data)
	origin := &record.SourcePartition{Kind: record.FromQueue, Name: id, Method: string(in.Bytes())}
	r := record.Record{Key: in.Value(), Value: in.Value(), Headers: in.Headers(), Timestamp: in.Int(), Position: record.Position{SourcePartition: origin}}
	return r, in.Err()
}

// CutKeyHolder splits what is stored for an idempotency key.
func CutKeyHolder(stored string) (id, fingerprint string) {
	at := min(IDLength, len(stored))
	return stored[:at], stored[at:]
}

func hashToHex(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// IDLength is the length of an id, which is hexadecimal: 48 bits of milliseconds, which keep jobs in order of
// arrival on the disk and in lists, and 128 random bits.
const IDLength = 12 + 32

// NewID returns an unguessable id for one job.
func NewID() string {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	return FormatIDPrefix(time.Now()) + hex.EncodeToString(random[:])
}

// FormatIDPrefix returns the prefix of the ids made at t.
func FormatIDPrefix(t time.Time) string { return fmt.Sprintf("%012x", max(0, t.UnixMilli())) }

// IsID reports whether text could be from [NewID].
func IsID(text string) bool {
	return len(text) == IDLength && strings.Trim(text, "0123456789abcdef") == ""
}
