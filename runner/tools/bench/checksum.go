package main

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

var hashSeed = maphash.MakeSeed()

// A checksum reduces a topic to one number for each key: a total, or a digest of the key's records.
type checksum map[string]uint64

// orderBits is the lower part of a digest, which follows the records' order and timestamps.
const orderBits = 32

// chain adds a record, whose value has that hash, to its key's digest. A loss, a duplicate and a swap all change it.
func (t checksum) chain(r *kgo.Record, hash uint64) {
	before := t[string(r.Key)]
	order := maphash.Comparable(hashSeed, [3]uint64{before, hash, uint64(r.Timestamp.UnixMilli())})
	t[string(r.Key)] = (before>>orderBits+hash)<<orderBits | order>>orderBits
}

// unordered returns the digests without their order and timestamps.
func (t checksum) unordered() checksum {
	loose := make(checksum, len(t))
	for key, digest := range t {
		loose[key] = digest >> orderBits
	}
	return loose
}

// checkEqual describes how t differs from expected, if it does.
func (t checksum) checkEqual(expected checksum) error {
	var wrong []string
	for key, n := range expected {
		if got, ok := t[key]; !ok || got != n {
			wrong = append(wrong, key)
		}
	}
	for key := range t {
		if _, ok := expected[key]; !ok {
			wrong = append(wrong, key)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	first := slices.Min(wrong)
	return fmt.Errorf("wrong output for %d keys of %d: %q tallies to %d, not %d", len(wrong), len(expected), first, t[first], expected[first])
}
