package disk

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pipectl/pipectl/pipelines/wire"
)

// The first byte of each key. docs/stored-formats.md describes what follows, and the values.
const (
	versionPrefix     = 'v'
	countsPrefix      = 'c'
	queuePrefix       = 'q'
	statusPrefix      = 's'
	requestPrefix     = 'r'
	idempotencyPrefix = 'i'
	expiryPrefix      = 'x'
)

func makeTextKey(prefix byte, text string) []byte { return append([]byte{prefix}, text...) }

func makeNumberKey(prefix byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{prefix}, n)
}

func makeExpiryKey(e *jobstore.Entry) []byte {
	return append(makeNumberKey(expiryPrefix, uint64(e.Expires.UnixMilli())), e.ID...)
}

// getValue returns a copy of a value, or [jobstore.ErrNotFound].
func getValue(from pebble.Reader, key []byte) ([]byte, error) {
	value, closer, err := from.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, jobstore.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	defer closer.Close()
	return bytes.Clone(value), nil
}

type counts struct {
	// next is the sequence number of the next job to be queued.
	next       uint64
	unfinished uint64
}

func (c *counts) encode() []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, c.next), c.unfinished)
}

func getCounts(from pebble.Reader) (counts, error) {
	data, err := getValue(from, []byte{countsPrefix})
	if errors.Is(err, jobstore.ErrNotFound) {
		return counts{}, nil
	} else if err != nil {
		return counts{}, err
	}
	in := wire.NewReader(data)
	c := counts{next: in.Uint(), unfinished: in.Uint()}
	return c, in.Err()
}

func getEntry(from pebble.Reader, id string) (*jobstore.Entry, error) {
	data, err := getValue(from, makeTextKey(statusPrefix, id))
	if err != nil {
		return nil, err
	}
	return jobstore.DecodeEntry(id, data)
}

// getLiveEntry does not find a job that has expired but is not deleted yet.
func getLiveEntry(from pebble.Reader, id string) (*jobstore.Entry, error) {
	e, err := getEntry(from, id)
	if err == nil && e.IsExpired() {
		return nil, jobstore.ErrNotFound
	}
	return e, err
}
