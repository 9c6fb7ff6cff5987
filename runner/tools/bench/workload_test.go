package main

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// records makes one record from each "key=value".
func records(pairs ...string) []*kgo.Record {
	var all []*kgo.Record
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		all = append(all, &kgo.Record{Key: []byte(key), Value: []byte(value), Timestamp: eventTime(0)})
	}
	return all
}

func check(t *testing.T, w workload, input, output []*kgo.Record) error {
	t.Helper()
	expected, got := make(checksum), make(checksum)
	for _, r := range input {
		if err := w.expect(expected, r); err != nil {
			t.Fatal(err)
		}
	}
	if w.conclude != nil {
		w.conclude(expected)
	}
	for _, r := range output {
		if err := w.observe(got, r); err != nil {
			return err
		}
	}
	return got.checkEqual(expected)
}

func TestChecksAcceptOnlyRightOutput(t *testing.T) {
	const (
		paid    = `u1={"id":1,"status":"paid","user":{"id":"u1","country":"de"},"qty":2,"price":1.5}`
		pending = `u2={"id":2,"status":"pending","user":{"id":"u2","country":"fr"},"qty":1,"price":4}`
		payment = `u1={"id":1,"user":"u1","country":"DE","total":3}`
	)
	edited := func(old, replacement string) []*kgo.Record {
		return records(strings.Replace(payment, old, replacement, 1))
	}
	restamped := records("a=1", "a=2", "b=3")
	restamped[0].Timestamp = time.UnixMilli(1)

	const closed = `u1={"orders":2,"qty":4,"start":1699999800000}`
	twoWindows := records(paid, paid, pending)
	twoWindows[2].Timestamp = eventTime(0).Add(windowSize)

	type outputs map[string][]*kgo.Record
	for _, tt := range []struct {
		workload     workload
		input        []*kgo.Record
		right, wrong outputs
	}{
		{
			workload: forward,
			input:    records("a=1", "a=2", "b=3"),
			right:    outputs{"keys interleaved": records("a=1", "b=3", "a=2")},
			wrong: outputs{
				"nothing":       nil,
				"lost":          records("a=2", "b=3"),
				"duplicated":    records("a=1", "a=2", "b=3", "b=3"),
				"reordered":     records("a=2", "a=1", "b=3"),
				"value changed": records("a=1", "a=2", "b=4"),
				"key changed":   records("a=1", "a=2", "c=3"),
				"time changed":  restamped,
			},
		},
		{
			workload: transform,
			input:    records(paid, pending),
			right:    outputs{"shortest number": records(payment), "Java's number": edited(":3", ":3.0")},
			wrong: outputs{
				"nothing":       nil,
				"duplicated":    records(payment, payment),
				"unfiltered":    records(payment, `u2={"id":2,"user":"u2","country":"FR","total":4}`),
				"key dropped":   edited("u1=", "="),
				"lower case":    edited("DE", "de"),
				"wrong total":   edited(":3", ":3.01"),
				"missing field": edited(`"id":1,`, ""),
				"extra field":   edited("}", `,"qty":2}`),
				"not JSON":      edited("}", ""),
			},
		},
		{
			workload: wordcount,
			input:    records("=hello world", "=hello java"),
			right: outputs{
				"totals":         records("hello=2", "world=1", "java=1"),
				"running counts": records("hello=1", "world=1", "hello=2", "java=1"),
			},
			wrong: outputs{
				"nothing":          nil,
				"overcounted":      records("hello=3", "world=1", "java=1"),
				"stale count last": records("hello=2", "hello=1", "world=1", "java=1"),
				"missing word":     records("hello=2", "world=1"),
				"extra word":       records("hello=2", "world=1", "java=1", "go=0"),
				"not decimal":      records("hello=\x00\x02", "world=1", "java=1"),
			},
		},
		{
			workload: sum,
			input:    records(paid, pending, paid),
			right:    outputs{"running sums": records("u1=2", "u2=1", "u1=4")},
			wrong:    outputs{"counted": records("u1=2", "u2=1"), "missing user": records("u1=4")},
		},
		{
			workload: tumbling,
			input:    twoWindows,
			right:    outputs{"the closed window": records(closed)},
			wrong: outputs{
				"nothing":         nil,
				"duplicated":      records(closed, closed),
				"miscounted":      records(strings.Replace(closed, ":2", ":1", 1)),
				"the open window": records(closed, `u2={"orders":1,"qty":1,"start":1700000100000}`),
			},
		},
		{
			workload: goPlugin,
			input:    records("a=1", "a=2"),
			right:    outputs{"wrapped": records(`a={"order":1}`, `a={"order":2}`)},
			wrong:    outputs{"unchanged": records("a=1", "a=2"), "reordered": records(`a={"order":2}`, `a={"order":1}`)},
		},
	} {
		t.Run(tt.workload.name, func(t *testing.T) {
			for name, output := range tt.right {
				if err := check(t, tt.workload, tt.input, output); err != nil {
					t.Errorf("%s: refused: %v", name, err)
				}
			}
			for name, output := range tt.wrong {
				if check(t, tt.workload, tt.input, output) == nil {
					t.Errorf("%s: accepted", name)
				}
			}
		})
	}
}

func TestAnUnorderedChecksumDetectsLossesAndDuplicates(t *testing.T) {
	tallyOf := func(pairs ...string) checksum {
		all := make(checksum)
		for _, r := range records(pairs...) {
			_ = chainWholeRecord(all, r)
		}
		return all.unordered()
	}
	expected := tallyOf("a=1", "a=2")
	if err := tallyOf("a=2", "a=1").checkEqual(expected); err != nil {
		t.Error(err)
	}
	if tallyOf("a=1").checkEqual(expected) == nil || tallyOf("a=1", "a=2", "a=2").checkEqual(expected) == nil {
		t.Error("wrong output was accepted")
	}
}

func TestTheSeedFixesTheInput(t *testing.T) {
	for _, w := range workloads {
		w.conclude = nil // so few records close no window
		computeExpected := func(seed uint64) checksum {
			expected, err := w.computeExpected(dataShape{seed: seed, keys: 100, skew: -1}.or(w.shape), 200)
			if err != nil {
				t.Fatal(err)
			}
			return expected
		}
		if err := computeExpected(1).checkEqual(computeExpected(1)); err != nil {
			t.Errorf("%s: one seed gave two inputs: %v", w, err)
		}
		if computeExpected(1).checkEqual(computeExpected(2)) == nil {
			t.Errorf("%s: two seeds gave one input", w)
		}
	}
}

func TestAWarmUpThatFillsTheStateBringsEveryKey(t *testing.T) {
	for _, w := range []workload{sum10m, restart} {
		trial := newTrial(w, pipectl, 1, options{records: 10, shape: dataShape{keys: 1000, skew: 2}}, workspace{})
		if expected, err := w.computeExpected(trial.shape, trial.warmup); err != nil || len(expected) != 1000 {
			t.Errorf("%s: %d keys of 1000, error %v", w, len(expected), err)
		}
	}
}

func TestDefaultRecordSizes(t *testing.T) {
	if order := orders(orderShape)().Value; len(order) != 240 {
		t.Errorf("an order has %d bytes: %s", len(order), order)
	}
	if line := lines(wordcount.shape)().Value; len(bytes.Fields(line)) != 10 {
		t.Errorf("a line is %q", line)
	}
}

func TestSkewFavoursTheFirstKeys(t *testing.T) {
	for skew, expected := range map[float64]float64{0: 0.10, 1: 0.29, 2: 0.55} {
		const draws = 20_000
		s := dataShape{keys: 10, skew: skew}
		pickKey, counts := s.keyPicker(s.random()), make([]float64, s.keys)
		for range draws {
			counts[pickKey()]++
		}
		if share := counts[0] / draws; share < expected-0.02 || share > expected+0.02 || slices.Min(counts) == 0 {
			t.Errorf("skew %v drew %v, expected every key and %.0f%% of the first", skew, counts, 100*expected)
		}
	}
}

func TestEveryWorkloadHasAPipeline(t *testing.T) {
	for _, w := range append(slices.Clone(workloads), restart) {
		if _, err := pipelineFiles.ReadFile(w.pipelineFile()); err != nil {
			t.Error(err)
		}
	}
}
