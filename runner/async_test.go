package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

// The outcomes of a record in a call.
const (
	succeeds = iota
	failsAlone
	failsTheCall
	failsOnce
)

func TestCallsKeepOrderAndLoseNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := &fakeLog{keys: rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "c"}), 1, 300).Draw(t, "keys")}
		outcomes := rapid.MapOfN(rapid.Int64Range(0, int64(len(source.keys)-1)), rapid.IntRange(failsAlone, failsTheCall), 0, 6).Draw(t, "outcomes")
		if rapid.IntRange(0, 9).Draw(t, "retry") == 5 { // seldom, since a retry takes time
			outcomes[rapid.Int64Range(0, int64(len(source.keys)-1)).Draw(t, "retried")] = failsOnce
		}
		var (
			mu                  sync.Mutex
			tried               = map[int64]bool{}
			lastOfKey           = map[string]int64{}
			disorder            error
			output, deadLetters []int64
		)
		step := fakeProcessor{
			pipelines.CallLimits{Concurrency: rapid.IntRange(1, 5).Draw(t, "concurrency"), Records: rapid.IntRange(1, 50).Draw(t, "records")},
			func(_ context.Context, call *pipelines.Call) error {
				mu.Lock()
				defer mu.Unlock()
				if slices.ContainsFunc(call.Records, func(r record.Record) bool { return outcomes[r.Offset] == failsTheCall }) {
					return errors.New("bad batch")
				}
				for i, r := range call.Records {
					var err error
					switch first := !tried[r.Offset]; {
					case outcomes[r.Offset] == failsAlone:
						err = errors.New("bad record")
					case outcomes[r.Offset] == failsOnce && first:
						err = pipelines.Transient(errors.New("busy"))
					}
					if tried[r.Offset] = true; err != nil {
						if call.Fail(i, err) {
							break
						}
						continue
					}
					if last, seen := lastOfKey[string(r.Key.Data)]; seen && !r.Key.IsNil() && last >= r.Offset {
						disorder = fmt.Errorf("offset %d was handled after %d", r.Offset, last)
					}
					lastOfKey[string(r.Key.Data)] = r.Offset
					call.Pass(i)
				}
				return nil
			},
		}
		p := newChain(source, newStep("call", step), newCollector(&output))
		p.CommitRecords = rapid.IntRange(0, 100).Draw(t, "commit_records")
		if rapid.Bool().Draw(t, "dead_letter") {
			p.DeadLetter = newCollector(&deadLetters)
		}
		err := runPipeline(p)

		failed := slices.DeleteFunc(slices.Sorted(maps.Keys(outcomes)), func(offset int64) bool { return outcomes[offset] == failsOnce })
		end := int64(len(source.keys))
		if stops := p.DeadLetter == nil && len(failed) > 0; stops != (err != nil) {
			t.Fatalf("the run ended with %v", err)
		} else if stops {
			end, failed = failed[0], nil
		}
		var expected []int64
		for offset := range end {
			if !slices.Contains(failed, offset) {
				expected = append(expected, offset)
			}
		}
		if disorder != nil || !slices.Equal(output, expected) || !slices.Equal(deadLetters, failed) || source.committed != end {
			t.Fatalf("output %v, deadLetters %v, committed %d, %v; expected %v, %v, %d", output, deadLetters, source.committed, disorder, expected, failed, end)
		}
	})
}

func TestOneRecordCannotFillTheMemory(t *testing.T) {
	const copies = 20000
	padding := record.TextValue(string(make([]byte, 1000)))
	var (
		mu               sync.Mutex
		made, ahead, got int
	)
	multiply := pipelines.TransformFunc(func(w *pipelines.Worker, next pipelines.Emit) pipelines.Apply {
		return func(r *record.Record) error {
			for range copies {
				mu.Lock()
				made++
				ahead = max(ahead, made-got)
				mu.Unlock()
				next(&record.Record{Value: padding, Position: record.Position{SourcePartition: r.SourcePartition, SubSequence: w.NextSubSequence()}})
			}
			return nil
		}
	})
	sink := fakeProcessor{pipelines.CallLimits{Concurrency: 1, Records: 100}, func(_ context.Context, call *pipelines.Call) error {
		mu.Lock()
		defer mu.Unlock()
		for i, r := range call.Records {
			if got++; r.SubSequence != uint64(got) {
				return pipelines.Fatal(errors.New("out of order at " + strconv.Itoa(got)))
			}
			call.Pass(i)
		}
		return nil
	}}
	err := runPipeline(newChain(&fakeLog{keys: []string{""}}, newStep("multiply", multiply), newSink("check", sink)))
	if err != nil || got != copies || ahead > 6<<20/1000 {
		t.Fatalf("%d of %d arrived, with up to %d under way: %v", got, copies, ahead, err)
	}
}

func TestWrappedEOFIsNotTheEndOfInput(t *testing.T) {
	var output []int64
	log := &fakeLog{keys: []string{"a", "b"}, readErr: pipelines.Abort(fmt.Errorf("the broker closed the connection: %w", io.EOF))}
	err := runPipeline(newChain(log, newCollector(&output)))
	if err != nil || !slices.Equal(output, []int64{0, 1}) {
		t.Fatalf("wrote %v: %v", output, err)
	}
}
