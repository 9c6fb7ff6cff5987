package main

import (
	"hash/maphash"
	"math"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"
)

// transform keeps paid orders and reshapes them.
var transform = workload{
	name:       "transform",
	input:      orders,
	shape:      orderShape,
	warmup:     1_500_000,
	records:    5_000_000,
	recordsFor: map[string]int{streams.name: 2_500_000, bento.name: 1_000_000},
	expect:     expectPayment,
	observe:    observePayment,
}

// A payment is compared parsed, since subjects spell the same number differently.
type payment struct {
	ID      int64   `json:"id"`
	User    string  `json:"user"`
	Country string  `json:"country"`
	Total   float64 `json:"total"`
}

func expectPayment(t checksum, in *kgo.Record) error {
	var order struct {
		ID     int64  `json:"id"`
		Status string `json:"status"`
		User   struct {
			ID      string `json:"id"`
			Country string `json:"country"`
		} `json:"user"`
		Qty   float64 `json:"qty"`
		Price float64 `json:"price"`
	}
	if err := json.Unmarshal(in.Value, &order); err != nil {
		return err
	}
	if order.Status == "paid" {
		expected := payment{order.ID, order.User.ID, strings.ToUpper(order.User.Country), order.Qty * order.Price}
		t.chain(in, expected.hash())
	}
	return nil
}

func observePayment(t checksum, out *kgo.Record) error {
	var got payment
	if err := json.Unmarshal(out.Value, &got, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	t.chain(out, got.hash())
	return nil
}

// hash rounds the total to cents: pipectl multiplies decimals exactly, and the others in floating point.
func (p payment) hash() uint64 {
	p.Total = math.Round(p.Total * 100)
	return maphash.Comparable(hashSeed, p)
}
