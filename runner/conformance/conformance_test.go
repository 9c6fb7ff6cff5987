package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestRunningSums(t *testing.T) {
	Run(t, func(random *rand.Rand, partitionCount int) Case {
		emit, input, expected, recordCount := []string{"updates", "every"}[random.IntN(2)], make([][]string, partitionCount), map[string]int{}, 0
		for partition := range input {
			for range 1 + random.IntN(100) {
				key, amount := string(rune('a'+random.IntN(5))), 1+random.IntN(1000)
				input[partition] = append(input[partition], fmt.Sprintf(`{"key":%q,"amount":%d}`, key, amount))
				expected[key], recordCount = expected[key]+amount, recordCount+1
			}
		}
		return Case{
			Steps: "  - aggregate: {by: value.key, value: sum(value.amount), emit: " + emit + "}", Components: []pipelines.Component{aggregate.Step}, Input: input,
			Verify: func(t *testing.T, result *Result) {
				sums := map[string]int{}
				for _, r := range result.Output {
					sum, _ := strconv.Atoi(string(r.Value.Data))
					if sum <= sums[string(r.Key.Data)] {
						t.Fatalf("the sum of %s went from %d to %d", r.Key.Data, sums[string(r.Key.Data)], sum)
					}
					sums[string(r.Key.Data)] = sum
				}
				if !maps.Equal(sums, expected) || emit == "every" && len(result.Output) != recordCount {
					t.Fatalf("%d results end at %v, expected %v from %d records", len(result.Output), sums, expected, recordCount)
				}
				if result.State != nil && len(result.State["aggregate"]) != len(expected) {
					t.Fatalf("the state has %d keys, expected %d", len(result.State["aggregate"]), len(expected))
				}
			},
		}
	})
}

// Each job is settled once, with its own outcome, and not before the sink has all its records.
func TestJobLoop(t *testing.T) {
	for seed := range uint64(20) {
		jobs, faults := &simulatedQueue{random: rand.New(rand.NewPCG(seed, 0))}, &faultInjector{}
		for index := range 100 {
			jobs.values = append(jobs.values, fmt.Sprintf(`{"index":%d,"parts":%d}`, index, jobs.random.IntN(4)))
		}
		path, source := filepath.Join(t.TempDir(), "pipeline.yaml"), newSimulatedSystem(jobs)
		testutil.RequireNoError(t, os.WriteFile(path, []byte(source.yaml+`
steps:
  - switch: [{when: value.index % 7 == 0, steps: [fail: rejected]}]
  - flat_map: 1..value.parts
sinks: [output: {}]`), 0o600))
		loader := config.Loader{Catalog: pipelines.NewCatalog(slices.Concat(source.components, faults.defineSinks(), []pipelines.Component{steps.Switch, steps.Fail, steps.FlatMap})...)}
		for err := errCrash; err != nil; {
			loaded, loadErr := loader.Load(path)
			testutil.RequireNoError(t, loadErr)
			if err = runner.Run(t.Context(), loaded, runner.Options{Once: true, Log: slog.New(slog.DiscardHandler)}); !errors.Is(err, errCrash) {
				testutil.RequireNoError(t, err)
			}
		}
		verifyJobs(t, jobs, faults.output.pending)
	}
}

func verifyJobs(t *testing.T, jobs *simulatedQueue, output []record.Record) {
	written := map[string]bool{}
	for _, r := range output {
		written[r.SourcePartition.Name+"/"+string(r.Value.Data)] = true
	}
	for index, value := range jobs.values {
		var partCount int
		_, err := fmt.Sscanf(value, `{"index":%d,"parts":%d}`, new(int), &partCount)
		testutil.RequireNoError(t, err)
		job, isSettled := jobs.settled[index]
		if isRejected := index%7 == 0; !isSettled || isRejected != (job.Err != nil) {
			t.Fatalf("job %d was settled as %+v", index, job)
		} else if isRejected {
			continue
		}
		if partCount > 0 && string(job.Result.Data) != strconv.Itoa(partCount) {
			t.Fatalf("job %d has the result %s, expected %d", index, job.Result.Data, partCount)
		}
		for part := 1; part <= partCount; part++ {
			if !written[fmt.Sprint(index, "/", part)] {
				t.Fatalf("job %d was settled without part %d", index, part)
			}
		}
	}
}

func TestKafkaReader(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues(slices.Repeat([]string{"1"}, 60)...)
	// Beside another source the topic is read as a checkpointed source, and not by its own backend.
	components := slices.Concat((&faultInjector{}).defineSinks(), newSimulatedSystem(&simulatedLog{}).components, []pipelines.Component{kafka.Section, kafka.Source, aggregate.Step})
	loader := config.Loader{Catalog: pipelines.NewCatalog(components...)}
	loaded, err := loader.Load(k.WritePipeline("\nsources: [kafka: {topics: IN}, source0: {}]\nsteps: [aggregate: {value: count()}]\nsinks: [output: {}]"))
	testutil.RequireNoError(t, err)
	env := &pipelines.Env{Log: slog.New(slog.DiscardHandler), Process: &pipelines.Process{}, Instance: func() (string, error) { return "conformance", nil }}
	t.Cleanup(func() { testutil.RequireNoError(t, env.Process.Close()) })
	source := loaded[0].Sources[0].Source
	for _, service := range loaded[0].Services {
		testutil.RequireNoError(t, service.Start(t.Context(), env))
		t.Cleanup(func() { testutil.RequireNoError(t, service.Stop(context.Background(), pipelines.Finished)) })
	}
	CheckReader(t, 1, 60, func(ctx context.Context, from pipelines.Checkpoint) (pipelines.Reader, error) {
		return source.Open(ctx, env, from)
	})
}
