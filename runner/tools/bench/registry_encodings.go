package main

import (
	"context"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

func avroEncoding() encoding {
	orders := avro.MustParse(`{"type": "record", "name": "Order", "fields": [
		{"name": "id", "type": "long"}, {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "status", "type": "string"},
		{"name": "user", "type": {"type": "record", "name": "User", "fields": [
			{"name": "id", "type": "string"}, {"name": "email", "type": "string"}, {"name": "country", "type": "string"}]}},
		{"name": "sku", "type": "string"}, {"name": "qty", "type": "int"}, {"name": "price", "type": "double"},
		{"name": "tags", "type": {"type": "array", "items": "string"}}, {"name": "note", "type": ["null", "string"]}]}`)
	payments := avro.MustParse(`{"type": "record", "name": "Payment", "fields": [
		{"name": "id", "type": "long"}, {"name": "user", "type": "string"}, {"name": "country", "type": "string"}, {"name": "total", "type": "double"}]}`)
	return encoding{
		kind: sr.TypeAvro, order: orders.String(), payment: payments.String(),
		appendOrder: func(dst []byte, o *wholeOrder) []byte {
			dst, err := orders.AppendEncode(dst, o)
			must(err)
			return dst
		},
		decodeOrder: func(data []byte) (o wholeOrder, err error) {
			_, err = orders.Decode(data, &o)
			return o, err
		},
		decodePayment: func(data []byte) (payment, error) {
			var p struct {
				ID      int64   `avro:"id"`
				User    string  `avro:"user"`
				Country string  `avro:"country"`
				Total   float64 `avro:"total"`
			}
			_, err := payments.Decode(data, &p)
			return payment(p), err
		},
	}
}

func protobufEncoding() encoding {
	const (
		orderText = `syntax = "proto3"; message Order {
			message User { string id = 1; string email = 2; string country = 3; }
			int64 id = 1; int64 ts = 2; string status = 3; User user = 4; string sku = 5;
			int32 qty = 6; double price = 7; repeated string tags = 8; string note = 9; }`
		paymentText = `syntax = "proto3"; message Payment { int64 id = 1; string user = 2; string country = 3; double total = 4; }`
	)
	compiler := protocompile.Compiler{Resolver: &protocompile.SourceResolver{
		Accessor: protocompile.SourceAccessorFromMap(map[string]string{"order": orderText, "payment": paymentText}),
	}}
	files, err := compiler.Compile(context.Background(), "order", "payment")
	must(err)
	orders, payments := files[0].Messages().Get(0), files[1].Messages().Get(0)
	return encoding{
		kind: sr.TypeProtobuf, order: orderText, payment: paymentText, indexes: []byte{0},
		appendOrder: func(dst []byte, o *wholeOrder) []byte {
			user := newMessage(orders.Messages().Get(0), o.User.ID, o.User.Email, o.User.Country)
			dst, err := proto.MarshalOptions{Deterministic: true}.MarshalAppend(dst, newMessage(orders, o.ID, o.TS, o.Status, user, o.SKU, o.Qty, o.Price, o.Tags, o.Note))
			must(err)
			return dst
		},
		decodeOrder: func(data []byte) (o wholeOrder, err error) {
			m := dynamicpb.NewMessage(orders)
			err = proto.Unmarshal(data, m)
			user := fieldOf(m, "user").Message()
			o.ID, o.Status, o.Qty, o.Price = fieldOf(m, "id").Int(), fieldOf(m, "status").String(), int32(fieldOf(m, "qty").Int()), fieldOf(m, "price").Float()
			o.User.ID, o.User.Country = fieldOf(user, "id").String(), fieldOf(user, "country").String()
			return o, err
		},
		decodePayment: func(data []byte) (payment, error) {
			m := dynamicpb.NewMessage(payments)
			err := proto.Unmarshal(data, m)
			return payment{fieldOf(m, "id").Int(), fieldOf(m, "user").String(), fieldOf(m, "country").String(), fieldOf(m, "total").Float()}, err
		},
	}
}

// newMessage takes a value for each field, in order.
func newMessage(descriptor protoreflect.MessageDescriptor, values ...any) *dynamicpb.Message {
	m := dynamicpb.NewMessage(descriptor)
	for i, value := range values {
		field := descriptor.Fields().Get(i)
		switch value := value.(type) {
		case []string:
			for _, text := range value {
				m.Mutable(field).List().Append(protoreflect.ValueOf(text))
			}
		case *dynamicpb.Message:
			m.Set(field, protoreflect.ValueOfMessage(value))
		default:
			m.Set(field, protoreflect.ValueOf(value))
		}
	}
	return m
}

func fieldOf(m protoreflect.Message, name protoreflect.Name) protoreflect.Value {
	return m.Get(m.Descriptor().Fields().ByName(name))
}
