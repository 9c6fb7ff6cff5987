package main

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"
)

// These are also in pipelines/tumbling.yaml and streams/Tumbling.java.
const windowSize, windowGrace = 5 * time.Minute, 10 * time.Second

// tumbling gives the final count and quantity of each user's orders in each
// window, which contains 300,000 orders.
//
// The input is keyed by user, so Kafka Streams needs no repartition topic, behind
// which it would drop the slower partitions' records as late. pipectl shuffles all the same.
var tumbling = workload{
	name:       "tumbling",
	only:       []string{pipectl.name, streams.name},
	input:      orders,
	shape:      orderShape,
	warmup:     1_500_000,
	records:    4_500_000,
	recordsFor: map[string]int{streams.name: 3_000_000},
	rekeys:     true,
	keyedFor:   streams.name,
	expect:     expectWindows,
	observe:    observeWindow,
	conclude:   dropOpenWindows,
}

// A window's checksum has its count in the upper half, and its quantity in the lower.
const countShift = 32

// clockKey is the key of the input's event time in a checksum, until conclude removes it.
const clockKey = "clock"

func windowKey(user []byte, start int64) string { return fmt.Sprintf("%d %s", start, user) }

func expectWindows(t checksum, in *kgo.Record) error {
	var order struct {
		Qty uint64 `json:"qty"`
	}
	if err := json.Unmarshal(in.Value, &order); err != nil {
		return err
	}
	at := in.Timestamp.UnixMilli()
	t[windowKey(in.Key, at-at%windowSize.Milliseconds())] += 1<<countShift + order.Qty
	t[clockKey] = uint64(at)
	return nil
}

// dropOpenWindows takes every partition's clock for that of the whole input. They
// disagree, and the check fails, if the input ends within some records of a closing.
func dropOpenWindows(t checksum) {
	lastClosed := int64(t[clockKey]) - (windowSize + windowGrace).Milliseconds()
	maps.DeleteFunc(t, func(key string, _ uint64) bool {
		digits, _, _ := strings.Cut(key, " ")
		start, err := strconv.ParseInt(digits, 10, 64)
		return err != nil || start > lastClosed
	})
}

func observeWindow(t checksum, out *kgo.Record) error {
	var result struct {
		Start  int64  `json:"start"`
		Orders uint64 `json:"orders"`
		Qty    uint64 `json:"qty"`
	}
	if err := json.Unmarshal(out.Value, &result, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	key := windowKey(out.Key, result.Start)
	if _, again := t[key]; again {
		return fmt.Errorf("a second result for key %q", out.Key)
	}
	t[key] = result.Orders<<countShift + result.Qty
	return nil
}
