package main

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
)

const createTable = `CREATE TABLE orders (id BIGINT PRIMARY KEY, ts BIGINT, status VARCHAR(16), email VARCHAR(64),
	sku VARCHAR(16), qty INT, price DOUBLE PRECISION, note TEXT)`

var columns = []string{"id", "ts", "status", "email", "sku", "qty", "price", "note"}

// summaryQuery must give what summary does. It reads numbers and text from every row.
const summaryQuery = `SELECT concat(count(*), ' ', sum(qty), ' ', sum(length(email))) FROM orders`

type order struct {
	id, ts, qty              int64
	status, email, sku, note string
	price                    float64
}

func makeOrders(n int) []order {
	random := rand.New(rand.NewPCG(1, 1))
	orders := make([]order, n)
	for i := range orders {
		orders[i] = order{
			id: int64(i), ts: 1_700_000_000_000 + int64(i), qty: 1 + random.Int64N(9),
			status: []string{"paid", "open", "cancelled"}[random.IntN(3)],
			email:  fmt.Sprintf("user%d@example.com", random.IntN(100_000)),
			sku:    fmt.Sprintf("SKU-%05d", random.IntN(10_000)),
			note:   "leave the parcel at the front desk please",
			price:  float64(random.IntN(100_000)) / 100,
		}
	}
	return orders
}

// appendValues appends them in the order of columns.
func (o *order) appendValues(values []any) []any {
	return append(values, o.id, o.ts, o.status, o.email, o.sku, o.qty, o.price, o.note)
}

func summary(orders []order) string {
	var qty, letters int64
	for i := range orders {
		qty += orders[i].qty
		letters += int64(len(orders[i].email))
	}
	return fmt.Sprint(len(orders), qty, letters)
}

func writeOrders(path string, orders []order) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for _, o := range orders {
		fmt.Fprintf(w, `{"id":%d,"ts":%d,"status":%q,"user":{"email":%q},"sku":%q,"qty":%d,"price":%v,"note":%q}`+"\n",
			o.id, o.ts, o.status, o.email, o.sku, o.qty, o.price, o.note)
	}
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}
