package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/stats"
)

// A groupedProcessor shares its destination with every other.
type groupedProcessor struct{ fakeProcessor }

func (groupedProcessor) SharesDestination(other pipelines.AsyncProcessor) bool {
	_, ok := other.(groupedProcessor)
	return ok
}

func (c groupedProcessor) NewGroupProcessor([]pipelines.AsyncProcessor) pipelines.AsyncProcessor {
	return c
}

// A sinkWrite is one record at one sink.
type sinkWrite struct {
	offset    int64
	sinkIndex int
}

// newGroupPipeline has sinks that append to writes, unless getError fails the whole call.
func newGroupPipeline(recordCount, sinkCount int, writes *[]sinkWrite, getError func(sinkWrite) error) *pipelines.Pipeline {
	shared := groupedProcessor{fakeProcessor{pipelines.CallLimits{Concurrency: 1, Records: 64}, func(_ context.Context, call *pipelines.Call) error {
		var pending []sinkWrite
		for i, r := range call.Records {
			pending = append(pending, sinkWrite{r.Offset, call.SinkIndexes[i]})
			if err := getError(pending[i]); err != nil {
				return err
			}
			call.Pass(i)
		}
		*writes = append(*writes, pending...)
		return nil
	}}}
	var sinks []*pipelines.Node
	for i := range sinkCount {
		sinks = append(sinks, newSink(fmt.Sprint("sink", i), shared))
	}
	return newChain(&fakeLog{keys: make([]string, recordCount)}, sinks...)
}

func TestSinkGroupKeepsSourceOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		recordCount, sinkCount := rapid.IntRange(1, 200).Draw(t, "records"), rapid.IntRange(2, 4).Draw(t, "sinks")
		invalid := sinkWrite{rapid.Int64Range(0, 200).Draw(t, "invalid offset"), rapid.IntRange(0, sinkCount-1).Draw(t, "invalid sink")}
		var writes, expected []sinkWrite
		p := newGroupPipeline(recordCount, sinkCount, &writes, func(w sinkWrite) error {
			if w == invalid {
				return errors.New("invalid record")
			}
			return nil
		})
		var deadLetters, expectedDeadLetters []int64
		p.DeadLetter = newCollector(&deadLetters)
		// Sink i has an interceptor that waits, and passes the multiples of divisors[i].
		divisors := rapid.SliceOfN(rapid.Int64Range(1, 3), sinkCount, sinkCount).Draw(t, "divisors")
		for i, divisor := range divisors {
			filter := fakeProcessor{pipelines.CallLimits{Concurrency: 3, Records: 7}, func(_ context.Context, call *pipelines.Call) error {
				for n, r := range call.Records {
					if call.Pass(n); r.Offset%divisor != 0 {
						call.Results[n].Records = []record.Record{}
					}
				}
				return nil
			}}
			if divisor > 1 {
				p.Sinks[i].Interceptors = []*pipelines.Node{newStep(fmt.Sprint("filter", i), filter)}
			}
		}
		allStats := stats.New([]*pipelines.Pipeline{p}, false)
		err := Run(context.Background(), []*pipelines.Pipeline{p}, Options{Log: slog.New(slog.DiscardHandler), Stats: allStats})

		outCounts := make([]int64, sinkCount)
		for offset := range int64(recordCount) {
			for i, divisor := range divisors {
				switch w := (sinkWrite{offset, i}); {
				case offset%divisor != 0:
				case w == invalid:
					expectedDeadLetters = append(expectedDeadLetters, offset)
				default:
					expected = append(expected, w)
					outCounts[i]++
				}
			}
		}
		if err != nil || !slices.Equal(writes, expected) || !slices.Equal(deadLetters, expectedDeadLetters) {
			t.Fatalf("wrote %v and the dead letters %v: %v", writes, deadLetters, err)
		}
		for i, sink := range p.Sinks {
			if node := allStats[0].Get(sink); node.Out.Load() != outCounts[i] || node.In.Load() != outCounts[i]+node.Errors.Load() {
				t.Fatalf("%s counted %d in and %d out, expected %d out", sink.ID, node.In.Load(), node.Out.Load(), outCounts[i])
			}
		}
	})
}

func TestSinkGroupAttributesErrorsToTheirSink(t *testing.T) {
	var writes []sinkWrite
	outageCount := 0
	p := newGroupPipeline(40, 2, &writes, func(w sinkWrite) error {
		switch {
		case w == sinkWrite{20, 1} && outageCount < 2:
			outageCount++
			return pipelines.Outage(errors.New("permission denied"))
		case w == sinkWrite{30, 1}:
			return pipelines.Fatal(errors.New("no such table"))
		}
		return nil
	})
	p.Sinks[0].MaxAttempts = 1 // which the other sink's outage must not use up
	err := runPipeline(p)
	if err == nil || !strings.Contains(err.Error(), "sink sink1: no such table") || len(writes) != 61 {
		t.Fatalf("wrote %d records: %v", len(writes), err)
	}
}
