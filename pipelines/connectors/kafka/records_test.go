package kafka_test

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestForwardingChangesNothing(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	headers := []kgo.RecordHeader{{Key: "b", Value: []byte("1")}, {Key: "a"}, {Key: "b", Value: []byte{}}, {Key: "", Value: []byte{0xff}}}
	in := []*kgo.Record{
		{Key: nil, Value: nil},
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte{0, 0xfe, 0xff}, Value: []byte("null")},
		{Key: []byte("k"), Value: []byte("{ \"n\" : 1.10 }\n"), Headers: headers},
		{Value: []byte("not JSON \xff")},
	}
	for i, r := range in {
		r.Timestamp = time.UnixMilli(1700000000000 - int64(i))
	}
	k.Produce(in...)
	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusOK)

	content := func(records []*kgo.Record) (all []any) {
		for _, r := range records {
			all = append(all, r.Key, r.Value, r.Timestamp.UnixMilli(), append([]kgo.RecordHeader{}, r.Headers...))
		}
		return all
	}
	if got, expected := content(k.ReadRecords(k.OutputTopic)), content(in); !reflect.DeepEqual(got, expected) {
		t.Fatalf("got %#v\nwant %#v", got, expected)
	}
}

// librdkafka's murmur2_random is its own implementation of the Java partitioner.
func TestKeysArePartitionedAsInJava(t *testing.T) {
	if _, err := exec.LookPath("kcat"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs kcat")
	}
	k := testutil.NewKafka(t, 7)
	var lines strings.Builder
	for i := range 300 {
		fmt.Fprintf(&lines, "%s%d=1\n", strings.Repeat("é", i%9), i)
	}
	kcat := exec.Command("kcat", "-P", "-b", k.Brokers, "-t", k.InputTopic, "-K=", "-X", "partitioner=murmur2_random")
	kcat.Stdin = strings.NewReader(lines.String())
	testutil.RequireNoError(t, kcat.Run())
	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusOK)

	getPartitions := func(topic string) map[string]int32 {
		partitions := map[string]int32{}
		for _, r := range k.ReadRecords(topic) {
			partitions[string(r.Key)] = r.Partition
		}
		return partitions
	}
	if got, expected := getPartitions(k.OutputTopic), getPartitions(k.InputTopic); len(expected) != 300 || !reflect.DeepEqual(got, expected) {
		t.Fatalf("got %v\nwant %v", got, expected)
	}
}

func TestBigIntegerKeepsItsDigits(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues(`{"id":9007199254740993}`)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN}]
steps:
  - map: {id: value.id, next: value.id + 2}
  - aggregate: {by: value.id, value: {id: max(value.id), next: sum(value.next)}}
sinks: [kafka: {topic: OUT}]
`), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"9007199254740993": `{"id":9007199254740993,"next":9007199254740995}`})
}

func TestTombstones(t *testing.T) {
	pipeline := func(option, steps string) string {
		return "\nsources: [kafka: {topics: IN, tombstones: " + option + "}]\nsteps: [" + steps + "]\nsinks: [kafka: {topic: OUT}]"
	}
	feed := func(t *testing.T) *testutil.Kafka {
		k := testutil.NewKafka(t, 1)
		k.Produce(kgo.KeyStringRecord("a", `{"n":1}`), &kgo.Record{Key: []byte("b")})
		return k
	}
	t.Run("process", func(t *testing.T) {
		k := feed(t)
		testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(pipeline("process", "filter: value.n > 0")), testutil.StatusFailed), "tombstone", "tombstones: skip", "offset 1")
	})
	t.Run("skip", func(t *testing.T) {
		k := feed(t)
		k.RunOnce(k.WritePipeline(pipeline("skip", "filter: value.n > 0")), testutil.StatusOK)
		k.ExpectValues(k.OutputTopic, `{"n":1}`)
		k.ExpectCommitted(2)
	})
	t.Run("pass", func(t *testing.T) {
		k := feed(t)
		k.RunOnce(k.WritePipeline(pipeline("pass", "filter: value.n > 0, throttle: {rate: 100}, aggregate: {value: sum(value.n)}")), testutil.StatusOK)
		k.ExpectLatest(map[string]string{"a": "1", "b": ""})
		if tombstone := k.ReadRecords(k.OutputTopic)[0]; tombstone.Value != nil {
			t.Fatalf("the tombstone became %q", tombstone.Value)
		}
	})
}

func TestTooLargeRecordFailsAlone(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues("1", strings.Repeat("x", 2<<20), "3")
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusFailed), "too large", "max.message.bytes", "offset 1")
	k.ExpectValues(k.OutputTopic, "1")

	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline+"dead_letter: {kafka: {topic: DEAD}}"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1", "3")
	deadLetters := k.ReadRecords(k.DeadLetterTopic)
	if len(deadLetters) != 1 || testutil.GetHeader(deadLetters[0], "pipectl-offset") != "1" || testutil.GetHeader(deadLetters[0], "pipectl-omitted") == "" {
		t.Fatalf("the dead letters are %+v", deadLetters)
	}
}

func TestRecordsNearTheLimitArriveOrFailAlone(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	const limit = 2000
	k.CreateTopic(k.OutputTopic+"-small", 1, map[string]*string{"max.message.bytes": new(fmt.Sprint(limit))})
	var records []*kgo.Record
	for size := limit - 200; size < limit; size++ {
		records = append(records, &kgo.Record{Key: make([]byte, 200), Value: make([]byte, size-200), Headers: []kgo.RecordHeader{{Key: "h"}}})
	}
	k.Produce(records...)
	k.RunOnce(k.WritePipeline("\nsources: [kafka: {topics: IN}]\nsinks: [kafka: {topic: OUT-small}]\ndead_letter: {kafka: {topic: DEAD}}"), testutil.StatusOK)
	if arrived, failed := len(k.ReadRecords(k.OutputTopic+"-small")), len(k.ReadRecords(k.DeadLetterTopic)); arrived < 90 || arrived+failed != len(records) {
		t.Fatalf("%d arrived and %d failed, of %d", arrived, failed, len(records))
	}
}

func TestBadRecordStopsThePipelineOrGoesToDeadLetter(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues(`{"n":1}`, `{"n":2}`, `{"n":"secret"}`, `{"n":4}`)
	const doubling = `
sources: [kafka: {topics: IN}]
steps:
  - map: value.n * 2
sinks: [kafka: {topic: OUT}]
`
	for range 2 {
		log := k.RunOnce(k.WritePipeline(doubling), testutil.StatusFailed)
		testutil.ExpectContains(t, log, "p.yaml:5:", "step map", "topic "+k.InputTopic+", partition 0, offset 2")
		if strings.Contains(log, "secret") {
			t.Fatalf("the log shows the record's content: %s", log)
		}
		k.ExpectCommitted(2)
		k.ExpectValues(k.OutputTopic, "2", "4")
	}

	k.RunOnce(k.WritePipeline(doubling+"dead_letter: {kafka: {topic: DEAD}}"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "2", "4", "8")
	k.ExpectValues(k.DeadLetterTopic, `{"n":"secret"}`)
	deadLetter := k.ReadRecords(k.DeadLetterTopic)[0]
	for name, expected := range map[string]string{"step": "map", "source": k.InputTopic, "partition": "0", "offset": "2"} {
		if got := testutil.GetHeader(deadLetter, "pipectl-"+name); got != expected {
			t.Errorf("pipectl-%s is %q, expected %q", name, got, expected)
		}
	}
}

func TestTopicAndPartitionFromTheRecord(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.CreateTopic(k.OutputTopic+"-a", 3, nil)
	k.ProduceValues(`{"to":"a","p":2}`, `{"to":"a","p":3}`, `{"to":"missing"}`, `{"to":"a b"}`)
	k.RunOnce(k.WritePipeline(`
sources: [kafka: {topics: IN}]
sinks: [kafka: {topic: "OUT-{{ value.to }}", partition: value.p}]
dead_letter: {kafka: {topic: DEAD}}
`), testutil.StatusOK)
	if got := k.ReadRecords(k.OutputTopic + "-a"); len(got) != 1 || got[0].Partition != 2 {
		t.Fatalf("got %+v", got)
	}
	var causes []string
	for _, deadLetter := range k.ReadRecords(k.DeadLetterTopic) {
		causes = append(causes, testutil.GetHeader(deadLetter, "pipectl-error"))
	}
	testutil.ExpectContains(t, strings.Join(causes, "\n"), "no partition 3", "does not exist", "a topic's name")
}

func TestMissingTopic(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	log := k.RunOnce(k.WritePipeline("\nsources: [kafka: {topics: IN-missing}]\nsinks: [stdout: {}]"), testutil.StatusFailed)
	testutil.ExpectContains(t, log, "p.yaml:3:", k.InputTopic+"-missing does not exist", "create_topics: true")
	if strings.Count(log, "\n") != 1 {
		t.Fatalf("expected one message, got:\n%s", log)
	}
}

func TestAbortedInputIsNotRead(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	writer := k.NewClient(kgo.TransactionalID(k.Group+"-writer"), kgo.DefaultProduceTopic(k.InputTopic))
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		testutil.RequireNoError(t, writer.BeginTransaction())
		testutil.RequireNoError(t, writer.ProduceSync(t.Context(), kgo.StringRecord(fmt.Sprint(bool(outcome)))).FirstErr())
		testutil.RequireNoError(t, writer.EndTransaction(t.Context(), outcome))
	}
	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "true")
}

func TestSourcesAreMerged(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues("1")
	k.Produce(&kgo.Record{Topic: k.DeadLetterTopic, Value: []byte("two")})
	k.RunOnce(k.WritePipeline(`
sources:
  - kafka: {topics: IN}
  - kafka: {topics: DEAD, format: text}
  - generate: {value: "true", count: 1}
steps: [set: {key: type(value)}]
sinks: [kafka: {topic: OUT}]
`), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"int": "1", "string": "two", "bool": "true"})
}

func TestPassedTombstoneReachesTheSourcesInterceptors(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.Produce(&kgo.Record{Key: []byte("name")})
	k.RunOnce(k.WritePipeline(`
sources:
  - kafka: {topics: IN, tombstones: pass}
    interceptors: [set: {key: upper(key)}]
steps: [fail: not for tombstones]
sinks: [kafka: {topic: OUT}]
`), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"NAME": ""})
}

func TestTimestampThatTheTopicRefusesFailsAlone(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	if os.Getenv("PIPECTL_TEST_BROKERS") == "" {
		t.Skip("the embedded broker takes any timestamp")
	}
	k.ProduceValues("1700000000000", "4102444800000", "1700000000001")
	k.RunOnce(k.WritePipeline(testutil.ForwardingPipeline+"steps: [set: {timestamp: value}]\ndead_letter: {kafka: {topic: DEAD}}"), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1700000000000", "1700000000001")
	k.ExpectValues(k.DeadLetterTopic, "4102444800000")
}
