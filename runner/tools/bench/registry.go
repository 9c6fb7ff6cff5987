package main

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

// These are transform, with its input and its output in a registry's format.
var registryWorkloads = []workload{withRegistry("avro", avroEncoding()), withRegistry("protobuf", protobufEncoding())}

const orderID, paymentID = 1, 2

// An encoding is a format as its library reads and writes it, so pipectl does not check itself.
type encoding struct {
	kind           sr.SchemaType
	order, payment string
	// indexes follow the id in the header.
	indexes       []byte
	appendOrder   func(dst []byte, o *wholeOrder) []byte
	decodeOrder   func([]byte) (wholeOrder, error)
	decodePayment func([]byte) (payment, error)
}

type wholeOrder struct {
	ID     int64  `json:"id" avro:"id"`
	TS     int64  `json:"ts" avro:"ts"`
	Status string `json:"status" avro:"status"`
	User   struct {
		ID      string `json:"id" avro:"id"`
		Email   string `json:"email" avro:"email"`
		Country string `json:"country" avro:"country"`
	} `json:"user" avro:"user"`
	SKU   string   `json:"sku" avro:"sku"`
	Qty   int32    `json:"qty" avro:"qty"`
	Price float64  `json:"price" avro:"price"`
	Tags  []string `json:"tags" avro:"tags"`
	Note  string   `json:"note" avro:"note"`
}

func withRegistry(format string, e encoding) workload {
	orderHeader, paymentHeader := append([]byte{0, 0, 0, 0, orderID}, e.indexes...), append([]byte{0, 0, 0, 0, paymentID}, e.indexes...)
	w := transform
	w.name, w.pipeline, w.only, w.baseline = format, "registry", []string{pipectl.name}, &transform
	w.records, w.warmup = 3_000_000, 300_000 // no JVM takes part
	w.prepare = func(ctx context.Context, _ workspace) ([]string, error) {
		registry := srfake.New()
		context.AfterFunc(ctx, registry.Close)
		registry.SeedSchema("orders", 1, orderID, sr.Schema{Type: e.kind, Schema: e.order})
		registry.SeedSchema("payments", 1, paymentID, sr.Schema{Type: e.kind, Schema: e.payment})
		return []string{"FORMAT=" + format, "REGISTRY=" + registry.URL()}, nil
	}
	w.input = func(s dataShape) generator {
		next := orders(s)
		return func() *kgo.Record {
			r, o := next(), wholeOrder{}
			must(json.Unmarshal(r.Value, &o))
			r.Value = e.appendOrder(append(r.Value[:0], orderHeader...), &o)
			return r
		}
	}
	w.expect = func(t checksum, in *kgo.Record) error {
		o, err := e.decodeOrder(in.Value[len(orderHeader):])
		if o.Status == "paid" {
			t.chain(in, payment{o.ID, o.User.ID, strings.ToUpper(o.User.Country), float64(o.Qty) * o.Price}.hash())
		}
		return err
	}
	w.observe = func(t checksum, out *kgo.Record) error {
		data, ok := bytes.CutPrefix(out.Value, paymentHeader)
		if !ok {
			return errors.New("it lacks the header of a payment")
		}
		got, err := e.decodePayment(data)
		t.chain(out, got.hash())
		return err
	}
	return w
}

// must is for what only an error in the benchmark's own data or schemas can break.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
