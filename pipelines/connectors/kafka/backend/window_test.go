package backend_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

// formatWindowPipeline counts each key's records. A result is "KEY START COUNT", with START in epoch milliseconds.
func formatWindowPipeline(window string) string {
	return `
sources: [kafka: {topics: IN}]
steps:
  - filter: value >= 0
  - aggregate: {window: {time: value, ` + window + `}, value: count(), partitions: 3}
  - map: key + " " + string(to_epoch_ms(meta.window_start)) + " " + string(value)
sinks: [kafka: {topic: OUT}]
dead_letter: {kafka: {topic: DEAD}}
`
}

// produceTimes writes a record for each event time.
func (k *fixture) produceTimes(partition int32, key string, times ...int) {
	k.Helper()
	var records []*kgo.Record
	for _, at := range times {
		records = append(records, &kgo.Record{Partition: partition, Key: []byte(key), Value: fmt.Append(nil, at)})
	}
	k.Produce(records...)
}

func (k *fixture) waitForResults(topic string, expected ...string) {
	k.Helper()
	var got []string
	testutil.WaitUntil(k.T, topic+" has its records", func() bool {
		got = k.ReadValues(topic)
		return len(got) >= len(expected)
	})
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(expected))) {
		k.Fatalf("%s holds %.500q, expected %.500q", topic, got, expected)
	}
}

func TestReplayWithOnePartitionFarAheadLosesNothing(t *testing.T) {
	k := newFixture(t, 2)
	const yaml = "tumbling: 1s, grace: 0s, idle: 1h"
	var times []int
	var expected []string
	for second := range 300 { // more than the first epochs may close
		times, expected = append(times, 1000*second), append(expected, fmt.Sprintf("a %d 2", 1000*second))
	}
	k.produceTimes(0, "a", append(times, 900_000)...)
	k.RunOnce(k.WritePipeline(formatWindowPipeline(yaml)), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic)

	// Each run has a new state directory. The watermark of partition 0 is still known.
	k.produceTimes(0, "a", 5)
	k.produceTimes(1, "a", append(times, 300_500)...)
	path := k.WritePipeline(formatWindowPipeline(yaml))
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusOK), "late=1")
	k.waitForResults(k.OutputTopic, expected...)
	k.ExpectValues(k.DeadLetterTopic, "5")
	testutil.ExpectContains(t, testutil.GetHeader(k.ReadRecords(k.DeadLetterTopic)[0], "pipectl-error"), "late for its window", "14m59.995s behind")

	state := testutil.Start(t, "state", path)
	shown, err := io.ReadAll(state.Output)
	testutil.RequireNoError(t, err)
	testutil.ExpectText(t, string(shown), `KEY  START                 END                   VALUE
a    1970-01-01T00:05:00Z  1970-01-01T00:05:01Z  1
a    1970-01-01T00:15:00Z  1970-01-01T00:15:01Z  1
`)
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(formatWindowPipeline("tumbling: 2s, grace: 0s")), testutil.StatusFailed), "windows", "pipectl reset")
}

func TestEmptyPartitionStopsHoldingWindowsBack(t *testing.T) {
	k := newFixture(t, 2)
	k.produceTimes(0, "a", 100, 200, 1500)
	k.produceTimes(1, "filtered out", -1)
	p := testutil.Start(t, "run", k.WritePipeline(formatWindowPipeline("tumbling: 1s, grace: 0s, idle: 500ms")))
	k.waitForResults(k.OutputTopic, "a 0 2")

	// The window stays closed, though this partition's own watermark would let the record in.
	k.produceTimes(1, "a", 300)
	k.waitForResults(k.DeadLetterTopic, "300")
	k.produceTimes(1, "a", 1600, 2000)
	k.waitForResults(k.OutputTopic, "a 0 2", "a 1000 2")
	k.Terminate(p)
}

func TestLastWindowClosesByTheWallClock(t *testing.T) {
	k := newFixture(t, 2)
	k.produceTimes(0, "a", 100, 200)
	p := testutil.Start(t, "run", k.WritePipeline(formatWindowPipeline("session: 1s, grace: 100ms, idle: 200ms, advance_when_idle: true")))
	k.waitForResults(k.OutputTopic, "a 100 2")
	k.Terminate(p)
}

func TestOpenTransactionIsNoIdleness(t *testing.T) {
	k := newFixture(t, 2)
	slow := k.NewClient(kgo.TransactionalID(k.Group+"-slow"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	testutil.RequireNoError(t, slow.BeginTransaction())
	testutil.RequireNoError(t, slow.ProduceSync(t.Context(), &kgo.Record{Topic: k.InputTopic, Partition: 1, Key: []byte("a"), Value: []byte("300")}).FirstErr())
	k.produceTimes(0, "a", 100, 1500)
	p := testutil.Start(t, "run", k.WritePipeline(formatWindowPipeline("tumbling: 1s, grace: 0s, idle: 100ms")))
	k.waitForIdle(1)
	testutil.RequireNoError(t, slow.EndTransaction(t.Context(), kgo.TryCommit))
	k.waitForResults(k.OutputTopic, "a 0 2")
	k.Terminate(p)
}

func TestDedupeFeedsWindowsInARow(t *testing.T) {
	k := newFixture(t, 2)
	const yaml = `
sources: [kafka: {topics: IN}]
steps:
  - dedupe: {within: 10s, partitions: 3}
  - aggregate: {by: '"all"', window: {tumbling: 1s, grace: 0s, time: value, idle: 1h}, value: count(), partitions: 2}
  - id: longer
    aggregate: {window: {tumbling: 3s, grace: 0s}, value: collect(value), partitions: 2}
sinks: [kafka: {topic: OUT}]
`
	k.produceTimes(0, "x", 100, 1100)
	k.produceTimes(0, "y", 1200)
	k.RunOnce(k.WritePipeline(yaml), testutil.StatusOK)
	k.produceTimes(1, "x", 150)
	k.produceTimes(1, "z", 1300, 3000)
	k.produceTimes(0, "y", 3000)
	k.RunOnce(k.WritePipeline(yaml), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "[1,2]")
}

func TestDedupeKeepsARecordAsItCame(t *testing.T) {
	k := newFixture(t, 1)
	const number = "\x00\x00\x00\x00\x00\x00\x00\x07"
	k.Produce(
		&kgo.Record{Key: []byte("\xff"), Value: []byte(number), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("1")}}},
		&kgo.Record{Key: []byte("b"), Value: []byte(number)},
	)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN, format: int64}]
steps: [dedupe: {by: value, within: 1h}, filter: value == 7 && meta.offset == 0]
sinks: [kafka: {topic: OUT}]
`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, number)
	if r := k.ReadRecords(k.OutputTopic)[0]; string(r.Key) != "\xff" || testutil.GetHeader(r, "h") != "1" || !r.Timestamp.Equal(k.ReadRecords(k.InputTopic)[0].Timestamp) {
		t.Fatalf("got %+v", r)
	}
}

// waitForIdle waits until that many partitions of the input are committed as idle.
func (k *fixture) waitForIdle(partitions int) {
	k.Helper()
	testutil.WaitUntil(k.T, "the partitions are idle", func() bool {
		offsets, err := k.Admin.FetchOffsets(k.Context(), k.Group)
		idle := 0
		for _, o := range offsets[k.InputTopic] {
			if strings.HasSuffix(o.Metadata, ",true") {
				idle++
			}
		}
		return err == nil && idle == partitions
	})
}

func TestIdlePartitionThatWaitsItsTurnHoldsWindowsBack(t *testing.T) {
	k := newFixture(t, 2)
	yaml := strings.Replace(formatWindowPipeline("tumbling: 1s, grace: 0s, idle: 1s"), "filter: value >= 0", "throttle: {rate: 1, per: 20ms}", 1)
	p := testutil.Start(t, "run", k.WritePipeline(yaml+"commit_interval: 100ms\n"))
	k.waitForIdle(2)

	// One partition's share of the burst takes the slow step longer than time is held back for it.
	const seconds = 100
	var burst []*kgo.Record
	var expected []string
	for second := range seconds {
		for partition := range int32(2) {
			burst = append(burst, &kgo.Record{Partition: partition, Key: []byte("a"), Value: fmt.Append(nil, 1000*second)})
		}
		expected = append(expected, fmt.Sprintf("a %d 2", 1000*second))
	}
	k.Produce(burst...)
	k.waitForResults(k.OutputTopic, expected[:seconds-1]...)
	k.Terminate(p)
}

func TestRecordsOfAResumedPartitionAreLikeAnyOthers(t *testing.T) {
	k := newFixture(t, 2)
	k.produceTimes(0, "a", 10_000)
	yaml := strings.Replace(formatWindowPipeline("hopping: 3s, advance: 1s, grace: 0s, idle: 200ms"), "partitions: 3", "partitions: 3, max_state_size: 1KiB", 1)
	p := testutil.Start(t, "run", k.WritePipeline(yaml))
	k.waitForIdle(2)

	// The first is late for three windows. The second is larger than a state may be, but adds little to one.
	k.produceTimes(1, "a", 5000)
	k.Produce(&kgo.Record{Partition: 1, Key: []byte("a"), Value: []byte("10000"), Headers: []kgo.RecordHeader{{Key: "h", Value: make([]byte, 2000)}}})
	k.produceTimes(1, "a", 11_000)
	k.waitForResults(k.OutputTopic, "a 8000 2")
	k.ExpectValues(k.DeadLetterTopic, "5000")
	k.Terminate(p)
}
