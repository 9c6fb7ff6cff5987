package aggregate

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/state"
)

// runBounded runs a step with no watermark to the end of its input, with an epoch for each batch.
// beforeEnd is called while the operator holds all of its state.
func runBounded(t *testing.T, yaml string, stateMemory int64, stores []pipelines.Store, records iter.Seq[*record.Record], beforeEnd func(), emit pipelines.Emit) {
	step, worker := buildStep(t, yaml), newStandaloneWorker()
	worker.StateMemory = stateMemory
	operator := step.NewOperator(worker, emit, func(_ *record.Record, err error) { t.Error(err) })
	process := func(partition int32, data []byte) {
		requireNoError(t, operator.ProcessBatch(t.Context(), pipelines.ShuffleBatch{Partition: partition, Data: data, Store: stores[partition]}))
	}
	endEpoch := func(inputEnded bool) {
		requireNoError(t, operator.Flush(t.Context()))
		_, err := operator.AdvanceWatermark(t.Context(), math.MaxInt, inputEnded)
		requireNoError(t, err)
	}
	combiner := step.NewCombiner(newStandaloneWorker(), len(stores), func(partition int32, data []byte) {
		process(partition, data)
		endEpoch(false)
	})
	for r := range records {
		if requireNoError(t, combiner.Add(r)); r.Offset%200 == 0 {
			combiner.EndEpoch()
		}
	}
	combiner.EndEpoch()
	beforeEnd()
	spec := step.Spec().EventTime
	for partition := range stores {
		if spec != nil {
			process(int32(partition), spec.EncodeUpdate(pipelines.WatermarkUpdate{Ended: true}))
			endEpoch(false)
		}
	}
	endEpoch(spec == nil)
}

type countingStore struct {
	mapStore
	writtenBytes int
}

func (s *countingStore) Put(ctx context.Context, key, value []byte) error {
	s.writtenBytes += len(value)
	return s.mapStore.Put(ctx, key, value)
}

func TestLargeWindowOfAFileIsStoredOnce(t *testing.T) {
	const recordCount, size, stateMemory = 40, 300 << 10, 8 << 20 // together more than stateMemory
	records := func(yield func(*record.Record) bool) {
		for i := 0; i < recordCount && yield(newInput("hot", fmt.Sprintf(`"%0*d"`, size, i), i, 0)); i++ {
		}
	}
	for _, window := range []string{"tumbling: 1h", "session: 1h"} {
		store, emittedBytes := &countingStore{mapStore: mapStore{}}, 0
		runBounded(t, "{window: {"+window+", grace: 0s}, value: collect(value)}", stateMemory, []pipelines.Store{store}, records, func() {},
			func(r *record.Record) { emittedBytes += len(r.Value.Data) })
		if emittedBytes < recordCount*size || store.writtenBytes > 2*recordCount*size {
			t.Errorf("%s: %d bytes were emitted and %d stored, of %d", window, emittedBytes, store.writtenBytes, recordCount*size)
		}
	}
}

func measureLiveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSpillingBoundsMemoryAndKeepsResults(t *testing.T) {
	const recordCount, smallMemory, maxHeapGrowth = 16_000, 1 << 20, 5 << 20
	records := func(yield func(*record.Record) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := 0; i < recordCount && yield(newInput("", fmt.Sprintf(`"%01000d"`, random.IntN(recordCount)), i, random.Int64N(3000))); i++ {
		}
	}
	for _, mode := range []string{"emit: final", "window: {tumbling: 2s, grace: 0s}", "window: {session: 1s, grace: 0s}"} {
		t.Run(mode, func(t *testing.T) {
			run := func(memory int64) (results []string, heapGrowth int64) {
				spilling, before := state.NewSpilling(t.TempDir(), memory, slog.New(slog.DiscardHandler)), measureLiveHeap()
				defer spilling.Close()
				stores := make([]pipelines.Store, 3)
				for i := range stores {
					store, err := spilling.Partition(t.Context(), "aggregate", int32(i))
					requireNoError(t, err)
					stores[i] = store
				}
				runBounded(t, "{by: '[value]', value: {n: count(), last: last(timestamp)}, "+mode+"}", memory, stores, records,
					func() { heapGrowth = measureLiveHeap() - before },
					func(r *record.Record) {
						results = append(results, fmt.Sprintf("%s %v %s %d %s", r.Key.Data, r.Key.IsJSON(), r.Value.Data, r.Timestamp, r.AppendID(nil)))
					})
				return results, heapGrowth
			}
			expected, unboundedGrowth := run(1 << 30)
			actual, growth := run(smallMemory)
			if !slices.Equal(actual, expected) || len(actual) < recordCount/2 {
				t.Errorf("the %d results after spilling differ from the %d in memory", len(actual), len(expected))
			}
			if growth > maxHeapGrowth || unboundedGrowth < 2*maxHeapGrowth {
				t.Errorf("the heap grew by %d bytes with spilling and %d without; the limit is %d", growth, unboundedGrowth, maxHeapGrowth)
			}
		})
	}
}
