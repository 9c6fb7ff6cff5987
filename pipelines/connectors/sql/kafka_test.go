package sql_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

func TestSQLSumsPricesToTheCent(t *testing.T) {
	k := testutil.NewKafka(t, 3)
	d := sqltest.NewDatabase(t, "postgres")
	d.Exec("CREATE TABLE totals (customer INT PRIMARY KEY, total NUMERIC(12, 2))")
	random, totalCents := rand.New(rand.NewPCG(3, 4)), make([]int, 100)
	path := k.WritePipeline(`
sources: [kafka: {topics: IN}]
steps: [aggregate: {by: value.customer, value: {total: sum(value.qty * value.price)}}]
sinks:
` + sqltest.FormatSink(d.URL, "table: totals, primary_key: customer, columns: {customer: key, total: value.total}"))
	for range 2 { // the second run adds to stored sums
		var records []*kgo.Record
		for i := range 2000 {
			customer, quantity, cents := i%len(totalCents), 1+random.IntN(5), random.IntN(100_000)
			totalCents[customer] += quantity * cents
			value := fmt.Appendf(nil, `{"customer":%d,"qty":%d,"price":%d.%02d}`, customer, quantity, cents/100, cents%100)
			records = append(records, &kgo.Record{Partition: int32(i % 3), Value: value})
		}
		k.Produce(records...)
		k.RunOnce(path, testutil.StatusOK)
	}
	d.ExpectRows("SELECT total FROM totals ORDER BY customer",
		buildLines(len(totalCents), func(i int) string { return fmt.Sprintf("%d.%02d", totalCents[i]/100, totalCents[i]%100) })...)
}

func TestSQLKeepsAvroTypes(t *testing.T) {
	const schema = `{"type":"record","name":"Reading","fields":[{"name":"id","type":"int"},{"name":"raw","type":"bytes"},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"level","type":"double"}]}`
	t.Parallel()
	for _, kind := range sqltest.AllKinds {
		t.Run(kind, func(t *testing.T) {
			k := testutil.NewRegistry(t)
			d := sqltest.NewDatabase(t, kind)
			d.Exec("CREATE TABLE t (id INT, k TEXT, raw " + d.Pick("BLOB, at DATETIME(6)", "BYTEA, at TIMESTAMP", "BLOB, at DATETIME") + ", level DOUBLE PRECISION)")
			if kind == "sqlite" { // the pipeline's file is in another directory
				d.URL = "sqlite:" + filepath.Join(d.Dir, strings.TrimPrefix(d.URL, "sqlite:"))
			}
			encode := k.RegisterAvro(schema, k.InputTopic)
			newRecord := func(id int, key string, level float64) *kgo.Record {
				value := encode(map[string]any{"id": id, "raw": []byte{0, 0xff}, "at": time.UnixMicro(1700000000123456), "level": level})
				return &kgo.Record{Key: []byte(key), Value: []byte(value)}
			}
			k.Produce(newRecord(1, "a", 0.5), newRecord(2, "\x00\x00\x00\x00\x01\x02a", 0.5), newRecord(3, "a", math.Inf(-1)))
			path := k.WritePipeline(`
sources: [kafka: {topics: IN, format: avro}]
steps: [map: {id: value.id, copy: {raw: value.raw, at: value.at, level: value.level}}]
dead_letter: {kafka: {topic: DEAD}}
sinks:
` + sqltest.FormatSink(d.URL, "table: t, columns: {id: value.id, k: key, raw: value.copy.raw, at: value.copy.at, level: value.copy.level}"))
			k.RunOnce(path, testutil.StatusOK)

			query := "SELECT " + d.Pick("hex(raw), at", "upper(encode(raw, 'hex')), at", "hex(raw), at || ''") + ", level FROM t ORDER BY id"
			prefix := "00FF|" + d.Pick("2023-11-14 22:13:20.123456|", "2023-11-14 22:13:20.123456|", "2023-11-14T22:13:20.123456Z|")
			if kind == "mysql" {
				d.ExpectRows(query, prefix+"0.5")
				k.ExpectDeadLetters("key_format", "infinite")
			} else {
				d.ExpectRows(query, prefix+"0.5", prefix+d.Pick("", "-Infinity", "-Inf"))
				k.ExpectDeadLetters("key_format")
			}
		})
	}
}
