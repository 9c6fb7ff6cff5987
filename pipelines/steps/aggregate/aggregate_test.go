package aggregate

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/stateful/statefultest"
)

// TestMain makes the properties run the same cases each time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type mapStore = statefultest.MapStore

func requireNoError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A harness joins some combiners to one operator, as the runner does.
type harness struct {
	t         rapid.TB
	combiners []pipelines.Combiner
	operator  pipelines.Operator
	stores    [3]mapStore
	batches   []pipelines.ShuffleBatch
	latest    map[string]string
	latestKey record.Value
	failures  []string
}

func buildStep(t rapid.TB, yaml string) pipelines.StatefulStep {
	t.Helper()
	step, err := statefultest.BuildStep(Step, yaml)
	requireNoError(t, err)
	return step
}

func newHarness(t rapid.TB, yaml string, workers int) *harness {
	t.Helper()
	step := buildStep(t, yaml)
	b := &harness{t: t, stores: [3]mapStore{{}, {}, {}}, latest: map[string]string{}}
	for range workers {
		b.combiners = append(b.combiners, step.NewCombiner(newStandaloneWorker(), len(b.stores), func(partition int32, data []byte) {
			b.batches = append(b.batches, pipelines.ShuffleBatch{Partition: partition, Data: data, Store: b.stores[partition]})
		}))
	}
	b.operator = step.NewOperator(newStandaloneWorker(),
		func(r *record.Record) { b.latest[string(r.Key.Data)], b.latestKey = string(r.Value.Data), r.Key },
		func(r *record.Record, err error) {
			b.failures = append(b.failures, fmt.Sprintf("%s: %v", r.Value.Data, err))
		})
	return b
}

var sourcePartition = &record.SourcePartition{Kind: record.FromTopic, Name: "in"}

func newInput(key, value string, offset int, timestamp int64) *record.Record {
	return &record.Record{
		Key: record.TextValue(key), Value: record.Value{Data: []byte(value), Format: record.JSON},
		Timestamp: timestamp, Position: record.Position{SourcePartition: sourcePartition, Offset: int64(offset)},
	}
}

func (b *harness) add(worker int, r *record.Record) {
	if err := b.combiners[worker].Add(r); err != nil {
		b.failures = append(b.failures, fmt.Sprintf("%s: %v", r.Value.Data, err))
	}
	b.combiners[worker].EndBatch()
}

func (b *harness) commit() {
	for _, c := range b.combiners {
		c.EndEpoch()
	}
	for _, p := range b.batches {
		if err := b.operator.ProcessBatch(context.Background(), p); err != nil {
			b.t.Fatal(err)
		}
	}
	b.batches = nil
	requireNoError(b.t, b.operator.Flush(context.Background()))
	_, err := b.operator.AdvanceWatermark(context.Background(), 1, false)
	requireNoError(b.t, err)
}

func TestResultsDoNotDependOnWorkersOrCommits(t *testing.T) {
	type event struct {
		n    *int64
		time int64
	}
	rapid.Check(t, func(t *rapid.T) {
		yaml := "value:\n  count: count()\n"
		for _, f := range []string{"sum", "avg", "min", "max", "first", "last", "count_distinct", "collect"} {
			yaml += fmt.Sprintf("  %s: %s(value.n)\n", f, f)
		}
		folds := rapid.Bool().Draw(t, "folds")
		if folds {
			yaml += "  fold: fold(1, (acc * 3 + (value.n ?? 0)) % 1009)\n"
		}
		b := newHarness(t, yaml+"emit: "+rapid.SampledFrom([]string{"updates", "every"}).Draw(t, "emit"), 3)

		events := map[string][]event{}
		for offset := range rapid.IntRange(1, 200).Draw(t, "records") {
			key := strings.Repeat("k", rapid.SampledFrom([]int{0, 19, 20, 30}).Draw(t, "length")) + rapid.StringMatching("[a-z]?").Draw(t, "key")
			e := event{rapid.Ptr(rapid.Int64Range(-9, 9), true).Draw(t, "n"), rapid.Int64Range(-1, 3).Draw(t, "time")}
			events[key] = append(events[key], e)
			value, _ := json.Marshal(map[string]any{"n": e.n})
			b.add(rapid.IntRange(0, 2).Draw(t, "worker"), newInput(key, string(value), offset, e.time))
			if rapid.IntRange(0, 40).Draw(t, "commit") == 7 {
				b.commit()
			}
		}
		b.commit()

		for key, events := range events {
			expected := map[string]any{"count": len(events), "avg": nil, "min": nil, "max": nil, "first": nil, "last": nil}
			acc, sum, values, distinct := int64(1), int64(0), []int64{}, map[int64]bool{}
			for _, e := range events {
				if acc *= 3; e.n != nil {
					acc += *e.n
				}
				acc %= 1009
			}
			slices.SortStableFunc(events, func(a, b event) int { return int(a.time - b.time) })
			for _, e := range events {
				if e.n != nil {
					sum, values, distinct[*e.n] = sum+*e.n, append(values, *e.n), true
				}
			}
			maps.Copy(expected, map[string]any{"sum": sum, "collect": values, "count_distinct": len(distinct)})
			if n := len(values); n > 0 {
				maps.Copy(expected, map[string]any{
					"avg": float64(sum) / float64(n), "min": slices.Min(values), "max": slices.Max(values), "first": values[0], "last": values[n-1],
				})
			}
			if folds {
				expected["fold"] = acc
			}
			var got, normal any
			expectedJSON, _ := json.Marshal(expected)
			if json.Unmarshal([]byte(b.latest[key]), &got) != nil || json.Unmarshal(expectedJSON, &normal) != nil || !reflect.DeepEqual(got, normal) {
				t.Fatalf("key %q: got %s, expected %s; failures: %q", key, b.latest[key], expectedJSON, b.failures)
			}
		}
	})
}

func TestFunctions(t *testing.T) {
	largest := fmt.Sprint(int64(math.MaxInt64))
	for _, c := range []struct{ call, values, expected, failure string }{
		{call: "sum(value)", values: "1e100 1.0 -1e100", expected: "1"},
		{call: "sum(value)", values: strings.Repeat("0.1 ", 10), expected: "1"},
		{call: "sum(value)", values: "2 0.5", expected: "2.5"},
		{call: "sum(value)", values: largest + " 1 -2", expected: "9223372036854775806"},
		{call: "sum(value)", values: largest + " " + largest + " 0.01", expected: "18446744073709551614.01"},
		{call: "sum(value)", values: "0.10 0.20", expected: "0.3"},
		{call: "sum(value / 100)", values: "10 20", expected: "0.3"},
		{call: "sum(float(value))", values: `"0.10" "0.20"`, expected: "0.3"},
		{call: "sum(value)", values: "12345678901234567890.123456789012345678 -0.000000000000000008", expected: "12345678901234567890.12345678901234567"},
		{call: "sum(value)", values: "1e308 1e308", expected: "1e+308", failure: "sum(): the result is infinite"},
		{call: "avg(value)", values: "0.1 0.1 0.1", expected: "0.1"},
		{call: "max(value)", values: "0.10000000000000001 0.1 0.100000000000000005", expected: "0.10000000000000001"},
		{call: "max(value * 1.0)", values: "0.10000000000000001 0.1", expected: "0.10000000000000001"},
		{call: "max(value)", values: "1 18446744073709551615 2.5", expected: "18446744073709551615"},
		{call: "max(duration(value))", values: `"9m" "2h" "30s"`, expected: "2h0m0s"},
		{call: "min(date(value))", values: `"2024-01-01" "0001-01-01" "9999-01-01"`, expected: "0001-01-01T00:00:00Z"},
		{call: "count_distinct(value)", values: "0.1 0.10 1e-1 0.10000000000000001 0.100000000000000010", expected: "2"},
		{call: "sum(value)", values: `1 "2"`, expected: "1", failure: `"2": sum(): the argument is text`},
		{call: "avg(value)", values: largest + " " + largest + " -" + largest + " -" + largest + " 5", expected: "1"},
		{call: "min(value)", values: "2 1.10 3", expected: "1.10"},
		{call: "max(value)", values: "9007199254740993 9007199254740992.0", expected: "9007199254740993"},
		{call: "max(value)", values: `"" "b" "a"`, expected: "b"},
		{call: "min(value)", values: `"b" ""`, expected: ""},
		{call: "max(date(value))", values: `"2020-01-02T00:00:00+02:00" "2020-01-01T23:00:00Z"`, expected: "2020-01-01T23:00:00Z"},
		{call: "min(value)", values: "null", expected: "null"},
		{call: "min(value)", values: "[1] 1", expected: "1", failure: "not a number"},
		{call: "count(value)", values: "1 null 2", expected: "2"},
		{call: "count_distinct(value)", values: `2 2.0 "2" "aaaaaaaaaaaaaaaaaaaab" "aaaaaaaaaaaaaaaaaaaac" "aaaaaaaaaaaaaaaaaaaab"`, expected: "4"},
		{call: "collect(value)", values: `{"b":1,"a":1.0} "x"`, expected: `[{"b":1,"a":1.0},"x"]`},
		{call: "fold([], concat([value], acc))", values: "1 2", expected: "[2,1]"},
		{call: "fold(12, acc / value)", values: "2 0 3", expected: "2", failure: "0: fold(): "},
	} {
		t.Run(c.call+" of "+c.values, func(t *testing.T) {
			b := newHarness(t, "value: "+c.call, 1)
			for offset, value := range strings.Fields(c.values) {
				b.add(0, newInput("k", value, offset, 0))
				b.commit()
			}
			failures := strings.Join(b.failures, "\n")
			if got, ok := b.latest["k"]; !ok || got != c.expected || !strings.Contains(failures, c.failure) || c.failure == "" && failures != "" {
				t.Fatalf("got %s and %q, expected %s and %q", got, failures, c.expected, c.failure)
			}
		})
	}
}

func TestFailedRecordChangesNoField(t *testing.T) {
	for _, failing := range []string{"sum(6 / value)", "'fold(0, acc + 6 / value)'"} {
		b := newHarness(t, "value: {n: count(), x: "+failing+"}", 1)
		for offset, value := range []string{"1", "0", "2"} {
			b.add(0, newInput("k", value, offset, 0))
		}
		if b.commit(); b.latest["k"] != `{"n":2,"x":9}` || len(b.failures) != 1 {
			t.Errorf("%s: got %s and %q", failing, b.latest["k"], b.failures)
		}
	}
}

func TestStateLimitLosesNothing(t *testing.T) {
	b := newHarness(t, "value: collect(value)\nmax_state_size: 1KiB", 1)
	b.add(0, newInput("k", `"`+strings.Repeat("y", 2000)+`"`, 0, 0))
	const records = 200
	for offset := range records {
		b.add(0, newInput("k", `"x"`, offset+1, 0))
	}
	b.commit()
	failures := strings.Join(b.failures, "\n")
	kept, rejected := strings.Count(b.latest["k"], `"x"`), strings.Count(failures, `"x"`)
	if kept < 50 || rejected == 0 || kept+rejected != records || !strings.Contains(b.failures[0], `y": the key's state would grow past max_state_size`) {
		t.Fatalf("kept %d and rejected %d of %d: %s", kept, rejected, records, failures)
	}
}

func TestCorruptBatchIsAnError(t *testing.T) {
	b := newHarness(t, "value: {a: collect(value), b: count_distinct(value), c: min(value), d: avg(value)}", 1)
	b.add(0, newInput("k", "1.5", 0, 0))
	b.combiners[0].EndEpoch()
	whole := b.batches[0]
	const headerOnly = 5 // an empty batch
	for n := range len(whole.Data) {
		cut := whole
		cut.Data = whole.Data[:n]
		if err := b.operator.ProcessBatch(t.Context(), cut); err == nil && n != headerOnly {
			t.Errorf("the first %d bytes are accepted as a batch", n)
		}
	}
}

func TestCombiningAKnownKeyAllocatesNothing(t *testing.T) {
	b := newHarness(t, "by: value.user\nvalue: {n: count(), total: sum(value.qty * value.price), top: max(value.price)}", 1)
	records := []*record.Record{newInput("", `{"user":"a","qty":2,"price":1.5}`, 0, 0), newInput("", `{"user":"b","qty":1,"price":3}`, 1, 0)}
	if n := testing.AllocsPerRun(100, func() { b.add(0, records[0]); b.add(0, records[1]) }); n != 0 || len(b.failures) > 0 {
		t.Fatalf("%v allocations; failures: %q", n, b.failures)
	}
}
