package kafka_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
	"github.com/pipectl/pipectl/runner/testutil"
)

const (
	fileSource    = ", file: {paths: numbers.jsonl}"
	mixedPipeline = `
sources: [kafka: {topics: IN}` + fileSource + `]
steps: [aggregate: {by: '"sum"', value: sum(value), partitions: 1}]
sinks: [kafka: {topic: OUT}]
`
)

// writeMixedPipeline also writes the file that it reads, which holds 1000.
func writeMixedPipeline(k *testutil.Kafka, yaml string) string {
	path := k.WritePipeline(yaml)
	testutil.RequireNoError(k.T, os.WriteFile(filepath.Join(filepath.Dir(path), "numbers.jsonl"), []byte("1000\n"), 0o600))
	return path
}

func expectSum(k *testutil.Kafka, path, expected string) {
	k.Helper()
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectLatest(map[string]string{"sum": expected})
}

func TestCheckpointOverridesTheGroupsOffsets(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	path := writeMixedPipeline(k, mixedPipeline)
	k.ProduceValues("1", "2")
	expectSum(k, path, "1003")
	k.ExpectCommitted(2)

	for _, c := range []struct {
		groupOffset int64
		expected    string
	}{{0, "1013"}, {4, "1023"}} {
		k.ProduceValues("10")
		var moved kadm.Offsets
		moved.AddOffset(k.InputTopic, 0, c.groupOffset, -1)
		testutil.RequireNoError(t, k.Admin.CommitAllOffsets(t.Context(), k.Group, moved))
		expectSum(k, path, c.expected)
		k.ExpectCommitted(k.GetEndOffsets(k.InputTopic)[0])
	}

	k.RunCommand(testutil.StatusOK, "", "reset", path, "--yes")
	k.ExpectCommitted(0)
	k.ProduceValues("100")
	expectSum(k, path, "1123")
}

func TestMixedSourcesCountExactlyThroughKills(t *testing.T) {
	k := testutil.NewKafka(t, 2)
	path, sum := writeMixedPipeline(k, mixedPipeline+"commit_interval: 20ms"), 1000
	for range 4 {
		p, committed := testutil.Start(t, "run", path), k.SumCommittedOffsets()
		testutil.WaitUntil(t, "more is committed", func() bool {
			k.Produce(&kgo.Record{Value: []byte("1")}, &kgo.Record{Partition: 1, Value: []byte("2")})
			sum += 3
			return k.SumCommittedOffsets() > committed+20
		})
		p.SendSignal(t, syscall.SIGKILL)
		_ = p.Wait()
	}
	expectSum(k, path, strconv.Itoa(sum))
}

func TestWithoutACheckpointStartApplies(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	path := writeMixedPipeline(k, strings.Replace(mixedPipeline, "IN}", "IN, start: latest}", 1))
	k.ProduceValues("1")
	expectSum(k, path, "1000")
	k.ProduceValues("2")
	expectSum(k, path, "1002")

	// Another state directory starts at the group's offsets.
	k.ProduceValues("4")
	testutil.ExpectContains(t, k.RunOnce(writeMixedPipeline(k, mixedPipeline), testutil.StatusOK), "has no checkpoint")
	k.ExpectLatest(map[string]string{"sum": "1004"})
}

func TestCheckpointOfARecreatedTopicIsIgnored(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	path := writeMixedPipeline(k, mixedPipeline)
	k.ProduceValues("1")
	expectSum(k, path, "1001")
	k.DeleteTopic(k.InputTopic)
	k.CreateTopic(k.InputTopic, 1, nil)
	k.Client = k.NewClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	k.ProduceValues("10", "20")
	expectSum(k, path, "1031")
}

func TestCheckpointHoldsTheWatermarksOfTwoClusters(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	otherBroker, err := broker.Start("127.0.0.1:0")
	testutil.RequireNoError(t, err)
	defer otherBroker.Close()
	other := &testutil.Kafka{T: t, Brokers: otherBroker.Addr(), InputTopic: k.InputTopic + "2"}
	other.Client = other.NewClient()
	other.Admin = kadm.NewClient(other.Client)
	other.CreateTopic(other.InputTopic, 1, nil)
	path := k.WritePipeline(`
sources: [kafka: {topics: IN}, kafka: {topics: IN2, cluster: {brokers: '` + other.Brokers + `'}}]
steps: [aggregate: {by: '"a"', window: {tumbling: 1s, grace: 0s, time: value, idle: 1h}, value: count()}]
sinks: [kafka: {topic: OUT}]
dead_letter: {kafka: {topic: DEAD}}`)
	k.ProduceValues("100", "5000")
	other.ProduceValues("200")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic)

	k.ProduceValues("300")
	other.ProduceValues("400", "1000")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.DeadLetterTopic, "300")
	k.ExpectValues(k.OutputTopic, "3")
}

func TestSecondInstanceOfMixedSourcesIsRejected(t *testing.T) {
	k := testutil.NewKafka(t, 2)
	first := testutil.Start(t, "run", writeMixedPipeline(k, mixedPipeline))
	k.WaitForMembers(1)
	testutil.ExpectContains(t, k.RunOnce(writeMixedPipeline(k, mixedPipeline), testutil.StatusFailed), "another member of group "+k.Group, "stop the other instance")
	k.ProduceValues("1")
	k.WaitForCommitted(1)

	// A member that makes no such check stops the first instance instead.
	testutil.Start(t, "run", k.WritePipeline(testutil.ForwardingPipeline))
	testutil.ExpectContains(t, k.WaitForExit(first, testutil.StatusFailed), "another member of group "+k.Group)
}

func TestChangeOfBackendNeedsAReset(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	kafkaOnly, mixed := k.WritePipeline(strings.Replace(mixedPipeline, fileSource, "", 1)), writeMixedPipeline(k, mixedPipeline)
	k.ProduceValues("1")
	expectSum(k, kafkaOnly, "1")

	testutil.ExpectContains(t, k.RunOnce(mixed, testutil.StatusFailed), "has state in topic "+k.GetInternalTopic("changelog"), "pipectl reset")
	k.RunCommand(testutil.StatusOK, "", "reset", mixed, "--yes")
	expectSum(k, mixed, "1001")

	testutil.ExpectContains(t, k.RunOnce(kafkaOnly, testutil.StatusFailed), "the state is in a state directory", "pipectl reset")
	// The refused run has left no state, so the mixed pipeline can continue.
	k.ProduceValues("2")
	expectSum(k, mixed, "1003")
	k.RunCommand(testutil.StatusOK, "", "reset", kafkaOnly, "--yes")
	expectSum(k, kafkaOnly, "3")
}
