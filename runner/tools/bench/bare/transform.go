package main

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

// transform assumes the order of an order's fields, and that none contains a comma or a
// brace. Like the Kafka Streams peer, it stops parsing an unpaid order.
type transform struct{ payment []byte }

func (t *transform) process(r *kgo.Record, emit func(*kgo.Record)) error {
	id, rest := field(r.Value, `id":`, ',')
	status, rest := field(rest, `status":`, ',')
	if string(status) != `"paid"` {
		r.Recycle()
		return nil
	}
	user, rest := field(rest, `id":`, ',')
	country, rest := field(rest, `country":`, '}')
	qtyText, rest := field(rest, `qty":`, ',')
	priceText, _ := field(rest, `price":`, ',')
	qty, qtyErr := strconv.Atoi(string(qtyText))
	price, priceErr := strconv.ParseFloat(string(priceText), 64)
	if err := errors.Join(qtyErr, priceErr); err != nil {
		return err
	}

	p := t.payment[:0]
	p = append(append(p, `{"id":`...), id...)
	p = append(append(p, `,"user":`...), user...)
	p = appendUpper(append(p, `,"country":`...), country)
	p = strconv.AppendFloat(append(p, `,"total":`...), float64(qty)*price, 'f', -1, 64)
	p = append(p, '}')
	t.payment = p

	r.Value = append(r.Value[:0:len(r.Value)], p...) // it fits where the order was
	emit(r)
	return nil
}

func (t *transform) flush(func(*kgo.Record)) {}

// field returns the JSON text between name and end, and what follows.
func field(text []byte, name string, end byte) (value, rest []byte) {
	_, text, _ = bytes.Cut(text, []byte(name))
	value, rest, _ = bytes.Cut(text, []byte{end})
	return value, rest
}

// appendUpper is enough for country codes, which are ASCII.
func appendUpper(dst, text []byte) []byte {
	for _, c := range text {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return dst
}
