package aggregate

import (
	"encoding/binary"
	"os"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful"
	"github.com/pipectl/pipectl/pipelines/wire"
)

const everyFunction = `
value:
  count: count()
  sum: sum(value)
  avg: avg(value)
  min: min(value)
  max: max(string(value))
  first: first(value)
  last: last(value)
  distinct: count_distinct(repeat(string(value), 10))
  collect: collect(value)
  fold: fold("", acc + string(value))
`

// The state was made of 1 and 2.50, and the batch of -3 and 1. They were
// written by an earlier build, and must never be regenerated.
func TestFormat1Opens(t *testing.T) {
	b := newHarness(t, everyFunction, 0)
	b.batches = []pipelines.ShuffleBatch{{Data: readFixture(t, "format1/packet"), Store: mapStore{"k": readFixture(t, "format1/state")}}}
	b.commit()
	const expected = `{"count":4,"sum":1.5,"avg":0.375,"min":-3,"max":"2.50","first":1,"last":1,"distinct":3,"collect":[1,2.50,-3,1],"fold":"12.50-31"}`
	if got := b.latest["k"]; got != expected {
		t.Fatalf("got %s, and %q", got, b.failures)
	}
	if got := pipelines.PartitionOf([]byte("hello"), 8); got != 6 {
		t.Fatalf("a key has moved to partition %d", got)
	}
}

// encodeFormat1 returns a state of step as format 1 stored it.
func encodeFormat1(step pipelines.StatefulStep, fields []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{1}, uint32(stateful.NewFormatHeader(step.Spec().Signature))), fields...)
}

func TestFormat1FloatSumContinuesExactly(t *testing.T) {
	const yaml = "value: sum(value)"
	for _, c := range []struct {
		floats, compensation float64
		expected             string
	}{
		{0.30000000000000004, -2.7755575615628914e-17, "7.31"},
		{1234567.8900000001, 0, "1234574.9"},
		{1.0 / 3, 0, "7.343333333333333"},
	} {
		// The integer part is 7, and floats follow.
		state := wire.AppendFloat(wire.AppendFloat([]byte{14, 0, 1}, c.floats), c.compensation)
		b := newHarness(t, yaml, 1)
		b.stores[pipelines.PartitionOf([]byte("k"), len(b.stores))]["k"] = encodeFormat1(buildStep(t, yaml), state)
		b.add(0, newInput("k", "0.01", 0, 0))
		if b.commit(); b.latest["k"] != c.expected {
			t.Errorf("got %s and %q, expected %s", b.latest["k"], b.failures, c.expected)
		}
	}
}

// Format 1 stored a time that was read from a value as text.
func TestFormat1TextMaximumComparesWithTimes(t *testing.T) {
	const yaml = "value: max(date(value))"
	state := wire.AppendString([]byte{storedText, 0}, "2024-01-02T00:00:00Z")
	b := newHarness(t, yaml, 1)
	b.stores[pipelines.PartitionOf([]byte("k"), len(b.stores))]["k"] = encodeFormat1(buildStep(t, yaml), state)
	for offset, c := range [][2]string{{`"2024-01-01"`, "2024-01-02T00:00:00Z"}, {`"2024-01-03"`, "2024-01-03T00:00:00Z"}} {
		b.add(0, newInput("k", c[0], offset, 0))
		if b.commit(); b.latest["k"] != c[1] {
			t.Errorf("after %s: got %s and %q, expected %s", c[0], b.latest["k"], b.failures, c[1])
		}
	}
}

const typedFunctions = `
by: [value.blob]
value:
  sum: sum(value.price)
  low: min(value.reading)
  high: max(value.blob)
  longest: max(value.wait)
  latest: max(timestamp)
  last: last(value)
  all: collect(value.blob)
  fold: fold(nil, value.wait)
`

// The state was made of one record, and the batch of another. They were written by
// an earlier build, and must never be regenerated.
func TestFormat2OpensWithItsTypes(t *testing.T) {
	b := newHarness(t, typedFunctions, 0)
	const key = `["AP8="]`
	b.batches = []pipelines.ShuffleBatch{{Data: readFixture(t, "format2/packet"), Store: mapStore{key: readFixture(t, "format2/state")}}}
	b.commit()
	const expected = `{"sum":0.3,"low":§f"-Infinity","high":§b"AP8=","longest":§d"1m0s","latest":§t"1970-01-01T00:00:00.002Z",` +
		`"last":{"blob":§b"AP8=","price":0.20,"reading":-5,"wait":§d"1m0s"},"all":[§b"AP8=",§b"AP8="],"fold":§d"1m0s"}`
	if got := strings.ReplaceAll(b.latest[key], "\x01", "§"); got != expected {
		t.Fatalf("got %s and %q", got, b.failures)
	}
	if decoded, err := b.latestKey.Decoded(new(record.Arena)); string(decoded.Data) != "[\x01b\"AP8=\"]" {
		t.Fatalf("the key is %q, with the error %v", decoded.Data, err)
	}
}

func readFixture(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
