package consumer_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/steps"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/testutil"
)

// A probe is a sink whose writing a test controls.
type probe func(ctx context.Context, r *record.Record) error

func (probe) Limits() pipelines.CallLimits { return pipelines.CallLimits{Concurrency: 1, Records: 100} }

func (p probe) Bind(*pipelines.Worker, int) pipelines.CallFunc {
	return func(ctx context.Context, call *pipelines.Call) error {
		for i := range call.Records {
			if err := p(ctx, &call.Records[i]); err == nil {
				call.Pass(i)
			} else if call.Fail(i, err) {
				break
			}
		}
		return nil
	}
}

// runWithProbe runs a pipeline with the sink "probe" in this process. It returns
// functions that stop it cleanly and abruptly.
func (k *fixture) runWithProbe(yaml string, sink probe) (stop func(), crash func()) {
	k.Helper()
	catalog := pipelines.NewCatalog(kafka.Section, kafka.Source, kafka.Sink, steps.Filter,
		pipelines.DefineAsyncSink(pipelines.Doc{Name: "probe"}, func(*pipelines.Builder, *struct{}) (pipelines.AsyncProcessor, error) { return sink, nil }))
	all, err := config.Loader{Catalog: catalog}.Load(k.WritePipeline(yaml))
	testutil.RequireNoError(k.T, err)

	ctx, cancel := context.WithCancel(context.Background())
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		err = runner.Run(ctx, all, runner.Options{Log: slog.New(slog.NewTextHandler(k.Output(), nil)), Stop: stopping})
	})
	crash = func() {
		cancel()
		running.Wait()
	}
	k.Cleanup(crash)
	return func() {
		close(stopping)
		running.Wait()
		testutil.RequireNoError(k.T, err)
	}, crash
}

func TestFilteredRecordDoesNotCommitAnUndeliveredOne(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("0", "1", "2")
	const pipeline = "\nsources: [kafka: {topics: IN}]\nsteps: [filter: value != 2]\nsinks: [probe: {}]"
	var attempts atomic.Int64
	_, crash := k.runWithProbe(pipeline, func(_ context.Context, r *record.Record) error {
		if r.Offset != 1 {
			return nil
		}
		attempts.Add(1)
		return pipelines.Transient(errors.New("down"))
	})
	testutil.WaitUntil(t, "the sink was retried", func() bool { return attempts.Load() >= 3 })
	crash()

	var delivered atomic.Bool
	stop, _ := k.runWithProbe(pipeline, func(_ context.Context, r *record.Record) error {
		delivered.CompareAndSwap(false, r.Offset == 1)
		return nil
	})
	k.WaitForCommitted(3)
	stop()
	if !delivered.Load() {
		t.Fatal("offset 1 was never delivered")
	}
}

func TestMemberJoinsDuringAnOpenEpoch(t *testing.T) {
	k := newFixture(t, 4)
	feed := func(from, to int) {
		for n := from; n < to; n++ {
			k.Produce(&kgo.Record{Partition: int32(n % 4), Value: []byte(strconv.Itoa(n))})
		}
	}
	var (
		mu   sync.Mutex
		seen []string
	)
	sink := func(_ context.Context, r *record.Record) error {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, string(r.Value.Data))
		return nil
	}
	saw := func(n int) func() bool {
		return func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(seen) >= n
		}
	}
	const pipeline = "\ncommit_interval: 10m\nsources: [kafka: {topics: IN}]\nsinks: [probe: {}, kafka: {topic: OUT}]"
	feed(0, 40)
	stopFirst, _ := k.runWithProbe(pipeline, sink)
	testutil.WaitUntil(t, "the first member has read", saw(40))
	k.ExpectCommitted(0)

	stopSecond, _ := k.runWithProbe(pipeline, sink)
	k.WaitForMembers(2)
	feed(40, 80)
	testutil.WaitUntil(t, "both have read", saw(80))
	stopFirst()
	stopSecond()

	expected := slices.Sorted(slices.Values(testutil.FormatRange(0, 80)))
	for what, got := range map[string][]string{"the other sink": seen, "Kafka": k.ReadValues(k.OutputTopic)} {
		if slices.Sort(got); !slices.Equal(got, expected) {
			t.Errorf("%s got %v", what, got)
		}
	}
}

func TestStalledMemberCannotCommit(t *testing.T) {
	for name, sinks := range map[string]string{"in a transaction": "[kafka: {topic: OUT}, probe: {}]", "without one": "[probe: {}]"} {
		t.Run(name, func(t *testing.T) {
			k := newFixture(t, 1)
			pipeline := "\ncommit_interval: 10m\ncommit_records: 6\nsources: [kafka: {topics: IN}]\nsinks: " + sinks
			k.ProduceValues(testutil.FormatRange(0, 6)...)
			var stalled atomic.Bool
			resume := make(chan struct{})
			stop, _ := k.runWithProbe(pipeline, func(ctx context.Context, r *record.Record) error {
				if r.Offset == 5 {
					stalled.Store(true)
					select {
					case <-resume:
					case <-ctx.Done():
					}
				}
				return nil
			})
			testutil.WaitUntil(t, "the first member stalls", stalled.Load)
			k.WaitForMembers(1)
			_, err := k.Admin.LeaveGroup(t.Context(), kadm.LeaveGroup(k.Group).InstanceIDs(*k.GetMembers()[0].InstanceID))
			testutil.RequireNoError(t, err)

			k.ProduceValues(testutil.FormatRange(6, 50)...)
			second := testutil.Start(t, "run", k.WritePipeline(testutil.ForwardingPipeline))
			k.WaitForCommitted(50)
			close(resume)
			stop()
			k.ExpectCommitted(50)
			k.Terminate(second)
			k.ExpectValues(k.OutputTopic, testutil.FormatRange(0, 50)...)
		})
	}
}

func TestSignalHalfwayThroughASlowRun(t *testing.T) {
	for _, guarantee := range []string{"exactly_once", "at_least_once"} {
		t.Run(guarantee, func(t *testing.T) {
			k := newFixture(t, 1)
			k.ProduceValues(testutil.FormatRange(0, 100)...)
			path := k.WritePipeline(testutil.ForwardingPipeline + "steps: [throttle: {rate: 40}]\nguarantee: " + guarantee)
			p := testutil.Start(t, "run", path)
			k.WaitForCommitted(20)
			k.Terminate(p)
			if done := k.SumCommittedOffsets(); done == 100 || len(k.ReadValues(k.OutputTopic)) != int(done) {
				t.Fatalf("%d are committed and %d written", done, len(k.ReadValues(k.OutputTopic)))
			}
			if members := k.GetMembers(); len(members) != 0 {
				t.Fatalf("the group still has %+v", members)
			}
			k.RunOnce(path, testutil.StatusOK)
			k.ExpectValues(k.OutputTopic, testutil.FormatRange(0, 100)...)
		})
	}
}

func TestDeletedRecordsAreNotSkippedSilently(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues(testutil.FormatRange(0, 5)...)
	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusOK)
	k.ProduceValues(testutil.FormatRange(5, 22)...)
	var below kadm.Offsets
	below.AddOffset(k.InputTopic, 0, 20, -1)
	_, err := k.Admin.DeleteRecords(t.Context(), below)
	testutil.RequireNoError(t, err)

	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusFailed), "offsets 5 to 19 were deleted", "on_gap: skip")
	k.RunOnce(k.WritePipeline("\nsources: [kafka: {topics: IN, on_gap: skip}]\nsinks: [kafka: {topic: OUT}]"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, append(testutil.FormatRange(0, 5), "20", "21")...)
}

func TestStartLatestIsDecidedOnce(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline("\nsources: [kafka: {topics: IN, start: latest}]\nsinks: [kafka: {topic: OUT}]")
	k.ProduceValues("0")
	k.RunOnce(path, testutil.StatusOK)
	k.ProduceValues("1")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1")
}

func TestStallPastTheTransactionTimeoutEndsInProgress(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues(testutil.FormatRange(0, 10)...)
	var stalled atomic.Bool
	stop, _ := k.runWithProbe("\nsources: [kafka: {topics: IN, transaction_timeout: 1s}]\nsinks: [kafka: {topic: OUT}, probe: {}]",
		func(context.Context, *record.Record) error {
			if stalled.CompareAndSwap(false, true) {
				testutil.WaitUntil(t, "the transaction is open", func() bool { return k.GetEndOffsets(k.OutputTopic)[0] > 0 })
				k.ExpectValues(k.OutputTopic) // returns when the broker has aborted it
			}
			return nil
		})
	k.WaitForCommitted(10)
	stop()
	k.ExpectValues(k.OutputTopic, testutil.FormatRange(0, 10)...)
}

func TestStateDirectoryIsLocked(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(testutil.ForwardingPipeline)
	testutil.Start(t, "run", path)
	k.WaitForMembers(1)
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "another process is using the state directory", "--state-dir")
}

func TestEarliestOfTwoFailuresIsWhereTheCommitStops(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues(testutil.FormatRange(0, 60)...)
	log := k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline+"steps: [filter: 1 / (value - 35) != 0, throttle: {rate: 100}, map: 1 / (value - 30)]"), testutil.StatusFailed)
	testutil.ExpectContains(t, log, "step map", "offset 30")
	k.ExpectCommitted(30)
}

// Each of these holds more than its transaction has time for.
func TestTooSlowAnEpochEndsInProgress(t *testing.T) {
	for name, c := range map[string]struct {
		steps            string
		records, outputs int
	}{
		"the cost jumps":    {"filter: value >= 10000, throttle: {rate: 100}", 10400, 400},
		"one shuffle batch": {"aggregate: {by: value, value: count(), partitions: 1}, throttle: {rate: 30}", 100, 100},
	} {
		t.Run(name, func(t *testing.T) {
			testutil.RequireEnv(t, "PIPECTL_TEST_BROKERS") // the broker in memory never raises a producer's timeout
			k := newFixture(t, 1)
			k.ProduceValues(testutil.FormatRange(0, c.records)...)
			k.RunOnce(k.WritePipeline("\nsources: [kafka: {topics: IN, transaction_timeout: 1s}]\nsinks: [kafka: {topic: OUT}]\nsteps: ["+c.steps+"]"), testutil.StatusOK)
			if got := len(k.ReadRecords(k.OutputTopic)); got != c.outputs {
				t.Fatalf("%d records arrived", got)
			}
		})
	}
}
