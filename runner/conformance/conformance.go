// Package conformance runs stateful steps on every backend and kind of source, under
// crashes that are drawn from a seed, and checks that the committed result is the one
// that a model predicts.
//
// A new stateful step calls [Run] with its model. A new checkpointed source calls
// [CheckReader]. A new backend is one more item of environments.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/backend"
	"github.com/pipectl/pipectl/runner/testutil"
)

// A Case is some steps, their input, and the check of their result.
type Case struct {
	// Steps is the YAML that follows "steps:", and Components are those that it names.
	Steps      string
	Components []pipelines.Component
	// Input has the JSON values of each partition. The input is unbounded.
	Input  [][]string
	Verify func(t *testing.T, result *Result)
}

// A Result is what was committed once all input was processed.
type Result struct {
	Output, DeadLetters []record.Record
	// State has the stored keys of each stateful step, by its id. It is nil for a backend that keeps none.
	State    map[string]map[string][]byte
	Pipeline *pipelines.Pipeline
}

// maxRunCount ends a case that makes no progress.
const maxRunCount = 5000

// Run runs the cases that draw returns in each environment. A subtest's name is its seed.
func Run(t *testing.T, draw func(random *rand.Rand, partitionCount int) Case) {
	for _, e := range environments {
		t.Run(e.name, func(t *testing.T) {
			for seed := range uint64(e.caseCount) {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					random := rand.New(rand.NewPCG(seed, 0))
					c := draw(random, 1+random.IntN(e.maxPartitionCount))
					t.Log(c.Steps)
					c.Verify(t, runCase(t, c, e.newSystem(t, random, c.Input), &faultInjector{random: random, period: e.crashPeriod}))
				})
			}
		})
	}
}

// runCase starts the pipeline again after each crash, until it has caught up.
func runCase(t *testing.T, c Case, system *system, faults *faultInjector) *Result {
	options := runner.Options{Once: true, StateDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)}
	path := filepath.Join(t.TempDir(), "pipeline.yaml")
	text := system.yaml + "\ncommit_interval: 20ms\nsinks: [output: {}]\ndead_letter: {failed: {}}\nsteps:\n" + c.Steps
	testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
	loader := config.Loader{Catalog: pipelines.NewCatalog(slices.Concat(c.Components, system.components, faults.defineSinks())...)}

	load := func() *pipelines.Pipeline {
		loaded, err := loader.Load(path)
		testutil.RequireNoError(t, err)
		task := loaded[0].Tasks[0]
		if system.newBackend != nil {
			task.Backend = system.newBackend(task)
		} else if task.Backend == nil {
			task.Backend = backend.NewLocal(task, backend.Options{StateMemory: loaded[0].StateMemory})
		}
		task.Backend = &faultyBackend{task.Backend, faults}
		return loaded[0]
	}
	for range maxRunCount {
		err := runner.Run(t.Context(), []*pipelines.Pipeline{load()}, options)
		if errors.Is(err, errCrash) {
			continue
		}
		if testutil.RequireNoError(t, err); system.isDone == nil || system.isDone() {
			result := &Result{Output: faults.output.committed, DeadLetters: faults.deadLetters.committed, Pipeline: load()}
			if result.Pipeline.Tasks[0].Backend.Properties().Name != "memory" {
				result.State = readState(t, result.Pipeline, options)
			}
			return result
		}
	}
	t.Fatalf("the pipeline has not caught up after %d runs", maxRunCount)
	return nil
}

func readState(t *testing.T, p *pipelines.Pipeline, options runner.Options) map[string]map[string][]byte {
	stored, all := runner.NewStored(p, options), map[string]map[string][]byte{}
	for _, step := range p.StatefulSteps() {
		states := map[string][]byte{}
		testutil.RequireNoError(t, stored.ScanState(t.Context(), step, nil, func(key, state []byte) error {
			if states[string(key)] = slices.Clone(state); state == nil {
				delete(states, string(key))
			}
			return nil
		}))
		all[step.ID] = states
	}
	testutil.RequireNoError(t, stored.Close())
	return all
}

// CheckReader reads a source to its end, while it closes and reopens it at checkpoints that
// are drawn from seed. Each of the count records must come exactly once, and in the order
// of its partition.
func CheckReader(t *testing.T, seed uint64, count int, open func(context.Context, pipelines.Checkpoint) (pipelines.Reader, error)) {
	t.Helper()
	random, nextOffsets := rand.New(rand.NewPCG(seed, 0)), map[string]int64{}
	var durable pipelines.Checkpoint
	for committedCount, runCount := 0, 0; committedCount < count; runCount++ {
		if runCount == maxRunCount {
			t.Fatalf("read %d records, expected %d", committedCount, count)
		}
		opened, err := open(t.Context(), durable)
		testutil.RequireNoError(t, err)
		var committed []record.Record
		committed, durable = commitOneEpoch(t, random, opened.(pipelines.CheckpointReader), durable)
		testutil.RequireNoError(t, opened.Close())
		for _, r := range committed {
			partition := fmt.Sprint(r.SourcePartition.Name, "/", r.SourcePartition.Partition)
			if next, isKnown := nextOffsets[partition]; isKnown && r.Offset != next {
				t.Fatalf("partition %s has offset %d, expected %d", partition, r.Offset, next)
			}
			nextOffsets[partition] = r.Offset + 1
		}
		if committedCount += len(committed); committedCount > count {
			t.Fatalf("read %d records, expected %d", committedCount, count)
		}
	}
}

// commitOneEpoch may crash before the checkpoint is stored, stop at a record, or skip the acknowledgement.
func commitOneEpoch(t *testing.T, random *rand.Rand, reader pipelines.CheckpointReader, from pipelines.Checkpoint) ([]record.Record, pipelines.Checkpoint) {
	batch := pipelines.Batch{Limit: 1 + random.IntN(20)}
	for len(batch.Records) == 0 {
		testutil.RequireNoError(t, reader.Read(t.Context(), &batch))
	}
	if random.IntN(5) == 0 {
		return nil, from
	}
	var stop *record.Position
	if random.IntN(3) == 0 {
		index := random.IntN(len(batch.Records))
		stop, batch.Records = &batch.Records[index].Position, batch.Records[:index]
	}
	checkpoint, err := reader.Snapshot(stop)
	if testutil.RequireNoError(t, err); random.IntN(2) == 0 {
		testutil.RequireNoError(t, reader.Acknowledge(t.Context(), checkpoint))
	}
	return batch.Records, checkpoint
}
