package kafka_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

const instant = "2024-01-02T03:04:05Z"

func TestSinksWriteNoTypeTags(t *testing.T) {
	const expected = `{"at":"` + instant + `"}`
	for name, formats := range map[string]string{"unset": "", "json": ", format: json, key_format: json", "text": ", format: text, key_format: text", "bytes": ", format: bytes, key_format: bytes"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, startFakeBroker(t).ListenAddrs()[0])
			f.produceValues(`"` + instant + `"`)
			testutil.RequireNoError(t, f.runOnce(`
sources: [kafka: {topics: IN}]
steps: [map: {at: date(value)}, set: {key: value, headers.at: value}]
sinks: [kafka: {topic: OUT`+formats+`}, kafka: {topic: OUT, partition: "9"}]
dead_letter: {kafka: {topic: DEAD`+formats+`}}`))
			for _, topic := range []string{f.OutputTopic, f.DeadLetterTopic} {
				f.requireValues(topic, expected)
				if r := f.ReadRecords(topic)[0]; string(r.Key) != expected || string(r.Headers[0].Value) != expected {
					t.Errorf("%s: got the key %q and the headers %q", topic, r.Key, r.Headers)
				}
			}
		})
	}
}

func TestTypedKeyIsPartitionedAsItsText(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startFakeBroker(t).ListenAddrs()[0])
	_, err := f.Admin.UpdatePartitions(t.Context(), 64, f.OutputTopic)
	testutil.RequireNoError(t, err)
	f.produceValues("true", "false")
	testutil.RequireNoError(t, f.runOnce(`
sources: [kafka: {topics: IN}]
steps: [set: {key: 'value ? date("`+instant+`") : "`+instant+`"'}]
sinks: [kafka: {topic: OUT}]`))
	if records := f.ReadRecords(f.OutputTopic); len(records) != 2 || records[0].Partition != records[1].Partition {
		t.Fatalf("expected 2 records in one partition, got %+v", records)
	}
}

func TestLookupComparesKeysAsTextAndKeepsRowTypes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startFakeBroker(t).ListenAddrs()[0])
	const rowSchema = `{"type": "record", "name": "Row", "fields": [{"name": "score", "type": "double"}]}`
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(f.directory, "row.avsc"), []byte(rowSchema), 0o600))
	const negativeInfinity = "\x00\x00\x00\x00\x00\x00\xf0\xff"
	f.produce(f.DeadLetterTopic, kgo.KeyStringRecord(instant, negativeInfinity), kgo.KeyStringRecord(`["`+instant+`"]`, negativeInfinity))
	f.produceValues(`{"at":"` + instant + `"}`)
	const table = "topic: DEAD, format: avro, schema: {file: row.avsc, header: false}, on_miss: fail"
	testutil.RequireNoError(t, f.runOnce(`
sources: [kafka: {topics: IN}]
steps:
  - set: {key: date(value.at), value.list: [date(value.at)]}
  - lookup: {`+table+`, key: value.list, into: value.row}
  - set: {value.negative: value.row.score < 0}
  - lookup: {`+table+`, into: value.other}
  - map: [value.negative, value.other.score < 0, value.row]
sinks: [kafka: {topic: OUT}]`))
	f.requireValues(f.OutputTopic, `[true,true,{"score":"-Infinity"}]`)
}

func TestLookupComparesTypedBytesWithByteKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startFakeBroker(t).ListenAddrs()[0])
	const inputSchema = `{"type": "record", "name": "Click", "fields": [{"name": "id", "type": "bytes"}]}`
	testutil.RequireNoError(t, os.WriteFile(filepath.Join(f.directory, "click.avsc"), []byte(inputSchema), 0o600))
	f.produce(f.DeadLetterTopic, kgo.KeyStringRecord("\x00\xff", "row"))
	f.produceValues("\x04\x00\xff")
	testutil.RequireNoError(t, f.runOnce(`
sources: [kafka: {topics: IN, format: avro, schema: {file: click.avsc, header: false}}]
steps: [lookup: {topic: DEAD, key_format: bytes, format: text, key: value.id, into: value, on_miss: fail}]
sinks: [kafka: {topic: OUT}]`))
	f.requireValues(f.OutputTopic, "row")
}
