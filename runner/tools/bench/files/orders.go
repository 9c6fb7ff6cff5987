//go:build unix

package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

// An order has the same content in both formats, and takes about 240 bytes as JSON.
const (
	orderJSON = `{"id":%d,"ts":%d,"status":"%s","user":{"id":"u%d","email":"user%[4]d@example.com","country":"%s"},` +
		`"sku":"SKU-%d","qty":%d,"price":%.2f,"tags":["web","promo"],"note":"leave the parcel at the front desk please"}` + "\n"
	orderColumns = "id,ts,status,user,email,country,sku,qty,price,tags,note\n"
	orderCSV     = `%d,%d,%s,u%d,user%[4]d@example.com,%s,SKU-%d,%d,%.2f,"web,promo",leave the parcel at the front desk please` + "\n"
)

// A payment is compared parsed, since subjects spell the same number differently.
type payment struct {
	ID      int64   `json:"id"`
	User    string  `json:"user"`
	Country string  `json:"country"`
	Total   float64 `json:"total"`
}

// A digest is a hash of payments in any order, since a peer need not preserve it.
type digest struct {
	count int
	sum   uint64
}

var hashSeed = maphash.MakeSeed()

func (d *digest) add(p payment) {
	d.count++
	d.sum += maphash.Comparable(hashSeed, p)
}

// writeOrders makes a file in the format of its extension, and returns what
// should come of it. Half of the orders are paid.
func writeOrders(path string, count int, seed uint64) (expected digest, err error) {
	file, err := os.Create(path)
	if err != nil {
		return expected, err
	}
	var (
		statuses  = []string{"paid", "paid", "paid", "pending", "cancelled", "refunded"}
		countries = []string{"de", "fr", "us", "gb", "jp", "br", "in", "se"}
		random    = rand.New(rand.NewPCG(seed, 0))
		out       = bufio.NewWriter(file)
		layout    = orderJSON
	)
	if isCSV(path) {
		layout = orderCSV
		fmt.Fprint(out, orderColumns)
	}
	for id := range int64(count) {
		status, user := statuses[random.IntN(len(statuses))], random.IntN(100_000)
		country, qty, price := countries[user%len(countries)], 1+random.IntN(9), float64(100+random.IntN(49_900))/100
		fmt.Fprintf(out, layout, id, 1_700_000_000_000+id, status, user, country, 10_000+random.IntN(90_000), qty, price)
		if status == "paid" {
			expected.add(payment{id, fmt.Sprint("u", user), strings.ToUpper(country), float64(qty) * price})
		}
	}
	return expected, errors.Join(out.Flush(), file.Close())
}

func isCSV(path string) bool { return filepath.Ext(path) == ".csv" }

func readPayments(path string) (digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer file.Close()
	if isCSV(path) {
		return readRows(file)
	}
	var got digest
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		var p payment
		if err := json.Unmarshal(lines.Bytes(), &p, json.RejectUnknownMembers(true)); err != nil {
			return got, err
		}
		got.add(p)
	}
	return got, lines.Err()
}

func readRows(file io.Reader) (got digest, err error) {
	rows := csv.NewReader(file)
	if header, err := rows.Read(); err != nil || strings.Join(header, ",") != "id,user,country,total" {
		return got, errors.Join(err, fmt.Errorf("the header is %q", header))
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		p := payment{User: row[1], Country: row[2]}
		if _, err := fmt.Sscan(row[0]+" "+row[3], &p.ID, &p.Total); err != nil {
			return got, err
		}
		got.add(p)
	}
}
