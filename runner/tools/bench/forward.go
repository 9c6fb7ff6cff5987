package main

import (
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"
)

// forward copies a topic: keys, values and timestamps arrive unchanged, each key's in order.
var forward = workload{
	name:       "forward",
	input:      orders,
	shape:      orderShape,
	warmup:     1_500_000,
	records:    5_000_000,
	recordsFor: map[string]int{streams.name: 3_000_000, bento.name: 2_000_000},
	expect:     chainWholeRecord,
	observe:    chainWholeRecord,
}

func chainWholeRecord(t checksum, r *kgo.Record) error {
	t.chain(r, maphash.Bytes(hashSeed, r.Value))
	return nil
}
