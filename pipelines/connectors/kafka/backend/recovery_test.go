package backend_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

const countingPipeline = "\nsources: [kafka: {topics: IN}]\nsteps: [aggregate: {by: value, value: count()}]\nsinks: [kafka: {topic: OUT}]\n"

func (k *fixture) getStoreDirectory(path string) string {
	return filepath.Join(filepath.Dir(path), ".pipectl", k.Group, "state")
}

// countRestoredChanges returns how many changelog records a run's log says that it applied.
func countRestoredChanges(log string) (sum int) {
	for _, match := range regexp.MustCompile(`changes=(\d+)`).FindAllStringSubmatch(log, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

func buildExpectedCounts(keys, times int) map[string]string {
	counts := map[string]string{}
	for _, key := range testutil.FormatRange(0, keys) {
		counts[key] = strconv.Itoa(times)
	}
	return counts
}

func TestRestartReadsOnlyTheTail(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(countingPipeline)
	k.ProduceValues(testutil.FormatRange(0, 100)...)
	k.RunOnce(path, testutil.StatusOK)
	k.ProduceValues(testutil.FormatRange(0, 10)...)
	k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusOK) // another instance, which the first one's local store misses
	k.ProduceValues(testutil.FormatRange(10, 100)...)
	if log := k.RunOnce(path, testutil.StatusOK); countRestoredChanges(log) != 10 {
		t.Fatalf("expected 10 changes restored:\n%s", log)
	}
	k.ExpectLatest(buildExpectedCounts(100, 2))
}

func TestStateLargerThanItsMemory(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(countingPipeline + "state_memory: 1MiB")
	const keys = 20000
	k.ProduceValues(append(testutil.FormatRange(0, keys), testutil.FormatRange(0, keys)...)...)
	k.RunOnce(path, testutil.StatusOK)
	k.ProduceValues(testutil.FormatRange(0, keys)...)
	testutil.RequireNoError(t, os.RemoveAll(k.getStoreDirectory(path)))
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectLatest(buildExpectedCounts(keys, 3))
}

func TestInvalidLocalStoreIsRebuilt(t *testing.T) {
	overwrite := func(pattern string) func(*fixture, string) {
		return func(k *fixture, path string) {
			k.RunOnce(path, testutil.StatusOK) // opening the store turns its log into a table
			files, _ := filepath.Glob(filepath.Join(k.getStoreDirectory(path), pattern))
			for _, file := range files {
				data, err := os.ReadFile(file)
				testutil.RequireNoError(k.T, err)
				copy(data[min(len(data), 20):], strings.Repeat("\xa5", 200))
				testutil.RequireNoError(k.T, os.WriteFile(file, data, 0o600))
			}
		}
	}
	for name, c := range map[string]struct {
		invalidate func(k *fixture, path string)
		log        string
	}{
		"a corrupt table":    {overwrite("*.sst"), "will be rebuilt"},
		"a corrupt manifest": {overwrite("MANIFEST-*"), "rebuil"},
		"stale": {func(k *fixture, _ string) {
			k.SetTopicConfig(k.GetInternalTopic("changelog"), "delete.retention.ms", "1")
		}, "older than the topic's delete.retention.ms"},
		"foreign": {func(k *fixture, _ string) {
			elsewhere := k.WritePipeline(countingPipeline)
			k.RunCommand(testutil.StatusOK, "", "reset", elsewhere, "--yes")
			k.RunOnce(elsewhere, testutil.StatusOK)
		}, "the topic was deleted and created again"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newFixture(t, 1)
			path := k.WritePipeline(countingPipeline)
			k.ProduceValues(testutil.FormatRange(0, 500)...)
			k.RunOnce(path, testutil.StatusOK)
			c.invalidate(k, path)
			k.ProduceValues(testutil.FormatRange(0, 500)...)
			testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusOK), c.log)
			k.ExpectLatest(buildExpectedCounts(500, 2))
		})
	}
}

func TestRestartDoesNotWaitForTheKilledMember(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline("\nsources: [kafka: {topics: IN, session_timeout: 5m, transaction_timeout: 4m}]\nsinks: [kafka: {topic: OUT}]\ncommit_interval: 10m")
	k.ProduceValues("1")
	p := testutil.Start(t, "run", path)
	testutil.WaitUntil(t, "a transaction is open", func() bool { return k.GetEndOffsets(k.OutputTopic)[0] > 0 })
	p.SendSignal(t, syscall.SIGKILL)
	_ = p.Wait()
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1")
}

func TestGroupThatIsBehindItsStateIsRefused(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline("value: sum(value)"))
	k.ProduceValues("4", "5", "3")
	k.RunOnce(path, testutil.StatusOK)

	var moved kadm.Offsets
	moved.AddOffset(k.InputTopic, 0, 1, -1)
	testutil.RequireNoError(t, k.Admin.CommitAllOffsets(t.Context(), k.Group, moved))
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "up to offset 3", "is at offset 1", "pipectl reset --resume")
	_, err := k.Admin.DeleteGroup(t.Context(), k.Group)
	testutil.RequireNoError(t, err)
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "offsets expire", "pipectl reset --resume")
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: sum(value)")+"guarantee: at_least_once"), testutil.StatusFailed), "offsets expire")

	k.RunCommand(testutil.StatusOK, "y\n", "reset", path, "--resume")
	k.ProduceValues("1")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "12", "13")
}

func TestDeletedChangelogIsRefused(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("1")
	k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusOK)
	k.DeleteTopic(k.GetInternalTopic("changelog"))
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusFailed), "was deleted, and state with it", "pipectl reset")
	_, log := k.RunCommand(testutil.StatusFailed, "", "reset", k.WritePipeline(countingPipeline), "--resume", "--yes")
	testutil.ExpectContains(t, log, "was deleted, and state with it")
}

func TestRecreatedSourceTopicIsReadFromItsStart(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline("value: sum(value)"))
	k.ProduceValues("4", "5", "3")
	k.RunOnce(path, testutil.StatusOK)
	k.DeleteTopic(k.InputTopic)
	k.CreateTopic(k.InputTopic, 1, nil)
	testutil.WaitUntil(t, "the old offsets are gone", func() bool {
		_, _ = k.Admin.DeleteOffsets(t.Context(), k.Group, kadm.TopicsSet{k.InputTopic: {0: {}}}) // Apache Kafka does this by itself
		return k.SumCommittedOffsets() == 0
	})
	k.Client = k.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.ProduceValues("1", "1", "1", "1")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "12", "16")
}

func TestDeletedSinkTopicStopsThePipeline(t *testing.T) {
	k := newFixture(t, 1)
	p := testutil.Start(t, "run", k.WritePipeline(testutil.ForwardingPipeline))
	k.ProduceValues("1")
	k.WaitForCommitted(1)
	k.DeleteTopic(k.OutputTopic)
	k.ProduceValues("2")
	testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusFailed), "topic "+k.OutputTopic+" was deleted")
	k.ExpectCommitted(1)
}

func TestShuffleKeepsOnlyUnprocessedBatches(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues(testutil.FormatRange(0, 100)...)
	k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusOK)
	starts, err := k.Admin.ListStartOffsets(t.Context(), k.GetInternalTopic("shuffle"))
	testutil.RequireNoError(t, err)
	for partition, end := range k.GetEndOffsets(k.GetInternalTopic("shuffle")) {
		if start := starts[k.GetInternalTopic("shuffle")][partition].Offset; start != end || end == 0 {
			t.Errorf("partition %d holds the offsets from %d to %d", partition, start, end)
		}
	}
	k.SetTopicConfig(k.GetInternalTopic("shuffle"), "retention.ms", "86400000")
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusFailed), "retention.ms=86400000, which can lose state; set it to -1")
}

func TestRejectionByTheBrokerAbortsTheEpoch(t *testing.T) {
	k := newFixture(t, 1)
	p := testutil.Start(t, "run", k.WritePipeline("\nsources: [kafka: {topics: IN}]\nsinks: [kafka: {topic: OUT}, kafka: {topic: DEAD}]"))
	k.ProduceValues("1")
	k.WaitForCommitted(1)
	k.SetTopicConfig(k.DeadLetterTopic, "max.message.bytes", "1000")
	k.ProduceValues(strings.Repeat("1", 2000))
	testutil.ExpectContains(t, k.WaitForExit(p, testutil.StatusFailed), "MESSAGE_TOO_LARGE", "max.message.bytes", "offset 1")
	k.ExpectValues(k.OutputTopic, "1")
	k.ExpectCommitted(1)
}

func TestShuffleBatchesDoNotWaitForASecondInterval(t *testing.T) {
	k := newFixture(t, 1)
	testutil.Start(t, "run", k.WritePipeline(countingPipeline+"commit_interval: 10m\ncommit_records: 1"))
	k.ProduceValues("7")
	testutil.WaitUntil(t, "there is output", func() bool { return k.GetEndOffsets(k.OutputTopic)[0] > 0 })
	k.ExpectValues(k.OutputTopic, "1")
}

func TestAddedPartitionsArePickedUp(t *testing.T) {
	k := newFixture(t, 1)
	p := testutil.Start(t, "run", k.WritePipeline(strings.Replace(countingPipeline, "IN}", "IN, start: latest}", 1)))
	testutil.WaitUntil(t, "the starting point is committed", func() bool {
		offsets, err := k.Admin.FetchOffsets(t.Context(), k.Group)
		return err == nil && len(offsets[k.InputTopic]) > 0
	})
	k.ProduceValues("0")
	_, err := k.Admin.CreatePartitions(t.Context(), 1, k.InputTopic)
	testutil.RequireNoError(t, err)
	testutil.WaitUntil(t, "the partition exists", func() bool { return len(k.GetEndOffsets(k.InputTopic)) == 2 })
	k.Client = k.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.Produce(&kgo.Record{Partition: 1, Value: []byte("0")})
	k.WaitForCommitted(2)
	k.Terminate(p)
	k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusOK)
	k.ExpectLatest(buildExpectedCounts(1, 2))
}

func TestMemberJoinsWhileAnotherIsRestoring(t *testing.T) {
	k := newFixture(t, 2)
	k.ProduceValues(testutil.FormatRange(0, 200)...)
	k.RunOnce(k.WritePipeline(countingPipeline), testutil.StatusOK)

	// A restore must wait for a transaction that is open in its partition.
	blocker := k.NewClient(kgo.TransactionalID(k.Group+"-blocker"), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.TransactionTimeout(5*time.Minute))
	testutil.RequireNoError(t, blocker.BeginTransaction())
	for partition := range int32(6) {
		testutil.RequireNoError(t, blocker.ProduceSync(t.Context(), &kgo.Record{Topic: k.GetInternalTopic("changelog"), Partition: partition, Key: []byte("k")}).FirstErr())
	}
	outputs := len(k.ReadRecords(k.OutputTopic))
	first := testutil.Start(t, "run", k.WritePipeline(countingPipeline))
	k.ProduceValues(testutil.FormatRange(0, 200)...)
	testutil.WaitUntil(t, "the other partitions go on", func() bool { return len(k.ReadRecords(k.OutputTopic)) > outputs })
	second := testutil.Start(t, "run", k.WritePipeline(countingPipeline))
	k.WaitForMembers(2)
	testutil.RequireNoError(t, blocker.EndTransaction(t.Context(), kgo.TryAbort))

	testutil.WaitUntil(t, "every key is counted again", func() bool { return len(k.ReadRecords(k.OutputTopic)) == 2*outputs })
	for _, p := range []*testutil.Process{first, second} {
		k.Terminate(p)
	}
	k.ExpectLatest(buildExpectedCounts(200, 2))
}

func TestStateCommand(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(strings.Replace(countingPipeline, "IN}", "IN, format: text}", 1))
	_, log := k.RunCommand(testutil.StatusFailed, "", "state", path)
	testutil.ExpectContains(t, log, "no state yet")
	for _, values := range [][]string{{"b", "a", "", "\x1b[2J", "\xff"}, {"ab", "b"}} {
		k.ProduceValues(values...)
		k.RunOnce(k.WritePipeline(strings.Replace(countingPipeline, "IN}", "IN, format: text}", 1)), testutil.StatusOK)
	}
	for expected, args := range map[string][]string{
		"KEY  VALUE\nb    2\n":                                                    {"b"},
		"KEY        VALUE\n\"\"         1\n\"\\x1b[2J\"  1\n":                     {"--to", "a"},
		"KEY  VALUE\na    1\nab   1\n":                                            {"--prefix", "a"},
		`{"key":"b","value":2}` + "\n" + `{"key_base64":"/w==","value":1}` + "\n": {"--from", "b", "--json"},
	} {
		out, _ := k.RunCommand(testutil.StatusOK, "", append([]string{"state", path}, args...)...)
		testutil.ExpectText(t, out, expected)
	}
	out, log := k.RunCommand(testutil.StatusOK, "", "state", path, "--from", "a", "--limit", "1")
	testutil.ExpectContains(t, out+log, "KEY  VALUE\na    1\nThere are more keys", `--from "ab"`)
	_, log = k.RunCommand(testutil.StatusFailed, "", "state", path, "c")
	testutil.ExpectContains(t, log, "no state")
}

func TestResetCommand(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline("value: sum(value)"))
	for i, value := range []string{"4", "5", "3"} {
		k.Produce(&kgo.Record{Value: []byte(value), Timestamp: time.Date(2024, 1, 1+i, 0, 0, 0, 0, time.UTC)})
	}
	k.RunOnce(path, testutil.StatusOK)
	p := testutil.Start(t, "run", path)
	k.WaitForMembers(1)
	_, log := k.RunCommand(testutil.StatusFailed, "", "reset", path, "--yes")
	testutil.ExpectContains(t, log, "has members", "stop them first")
	k.Terminate(p)

	for _, answer := range []string{"", "n\n"} {
		_, log = k.RunCommand(testutil.StatusFailed, answer, "reset", path)
		testutil.ExpectContains(t, log, "delete topic "+k.GetInternalTopic("changelog"), "delete directory "+k.getStoreDirectory(path), "nothing was changed")
		k.ExpectCommitted(3)
	}
	k.RunCommand(testutil.StatusOK, "yes\n", "reset", path)
	k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: max(value)")), testutil.StatusOK)
	k.RunCommand(testutil.StatusOK, "", "reset", path, "--yes", "--to", "2024-01-02")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "12", "5", "8")
}
