package main

import (
	"math/rand/v2"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
)

var orderShape = dataShape{recordSize: 240, keys: 100_000}

// orders makes JSON orders keyed by user. Half are paid, and the note pads each to the record size.
//
//	{"id":1234567,"ts":1700001234567,"status":"paid","user":{"id":"u12345","email":"user12345@example.com","country":"de"},
//	 "sku":"SKU-11234","qty":3,"price":123.45,"tags":["web","promo"],"note":"leave the parcel at the front desk please"}
func orders(s dataShape) generator {
	random := s.random()
	return ordersOf(s, random, s.keyPicker(random))
}

func ordersOf(s dataShape, random *rand.Rand, pickUser func() int) generator {
	const (
		note = "leave the parcel at the front desk please "
		end  = `"}`
	)
	var (
		statuses  = []string{"paid", "paid", "paid", "pending", "cancelled", "refunded"}
		countries = []string{"de", "fr", "us", "gb", "jp", "br", "in", "se"}
		tags      = []string{`["web","promo"]`, `["web"]`, `["app","gift"]`, `[]`}
		id        int64
	)
	return func() *kgo.Record {
		id++
		at, user, cents := eventTime(id), int64(pickUser()), 100+random.Int64N(49_900)
		key := strconv.AppendInt(append(make([]byte, 0, 12), 'u'), user, 10)

		v := make([]byte, 0, max(s.recordSize, 240))
		v = strconv.AppendInt(append(v, `{"id":`...), id, 10)
		v = strconv.AppendInt(append(v, `,"ts":`...), at.UnixMilli(), 10)
		v = append(append(v, `,"status":"`...), statuses[random.IntN(len(statuses))]...)
		v = append(append(v, `","user":{"id":"`...), key...)
		v = strconv.AppendInt(append(v, `","email":"user`...), user, 10)
		v = append(append(v, `@example.com","country":"`...), countries[user%int64(len(countries))]...)
		v = strconv.AppendInt(append(v, `"},"sku":"SKU-`...), 10_000+random.Int64N(90_000), 10)
		v = strconv.AppendInt(append(v, `","qty":`...), 1+random.Int64N(9), 10)
		v = strconv.AppendInt(append(v, `,"price":`...), cents/100, 10)
		v = append(v, '.', byte('0'+cents/10%10), byte('0'+cents%10))
		v = append(append(v, `,"tags":`...), tags[random.IntN(len(tags))]...)
		v = append(v, `,"note":"`...)
		for room := s.recordSize - len(v) - len(end); room > 0; room -= len(note) {
			v = append(v, note[:min(room, len(note))]...)
		}
		return &kgo.Record{Key: key, Value: append(v, end...), Timestamp: at}
	}
}
