package main

import (
	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"
)

// sum adds up the quantity of each user's orders. A user's last output is the
// total, in decimal. The input has no keys, so every subject must re-key.
var sum = workload{
	name:       "sum",
	only:       []string{pipectl.name, streams.name},
	input:      func(s dataShape) generator { return keyless(orders(s)) },
	shape:      orderShape,
	warmup:     1_500_000,
	records:    5_000_000,
	recordsFor: map[string]int{streams.name: 2_000_000},
	rekeys:     true,
	expect:     expectSums,
	observe:    observeTotal,
}

// sum10m is measured on a state that already contains all of its keys. Kafka Streams keeps them in RocksDB.
var sum10m = largeSum("sum10m", 10_000_000, 2_000_000)

func largeSum(name string, keys, records int) workload {
	w := sum
	w.name, w.pipeline = name, sum.name
	w.input, w.fillsState = ordersOfEveryUser, true
	w.shape.keys, w.records, w.recordsFor = keys, records, nil
	return w
}

// ordersOfEveryUser starts with one order of each, in a scattered sequence.
func ordersOfEveryUser(s dataShape) generator {
	const stride = 2_654_435_761 // a prime above any number of keys, so its multiples reach them all
	var (
		random   = s.random()
		pickUser = s.keyPicker(random)
		keys     = uint64(s.keys)
		n        uint64
	)
	return keyless(ordersOf(s, random, func() int {
		if n++; n <= keys {
			return int(n * stride % keys)
		}
		return pickUser()
	}))
}

func keyless(next generator) generator {
	return func() *kgo.Record {
		r := next()
		r.Key = nil
		return r
	}
}

func expectSums(t checksum, in *kgo.Record) error {
	var order struct {
		User struct {
			ID string `json:"id"`
		} `json:"user"`
		Qty uint64 `json:"qty"`
	}
	if err := json.Unmarshal(in.Value, &order); err != nil {
		return err
	}
	t[order.User.ID] += order.Qty
	return nil
}
