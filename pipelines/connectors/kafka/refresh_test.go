package kafka_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/runner/testutil"
)

// runWithEachSource runs test with a sink in the source's transaction, and with
// one that has its own producer. send delivers a value, and waits until it is written.
func runWithEachSource(t *testing.T, sinkOptions string, test func(f *fixture, send func(value string))) {
	t.Parallel()
	for name, source := range map[string]string{"kafka": "kafka: {topics: IN}", "stdin": "stdin: {}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, getDefaultBroker(t))
			f.SetTopicConfig(f.OutputTopic, "max.message.bytes", "1000")
			p := f.startPipeline("sources: [" + source + "]\nsinks: [kafka: {topic: OUT" + sinkOptions + "}]\ndead_letter: {kafka: {topic: DEAD}}")
			sentCount := 0
			test(f, func(value string) {
				if name == "kafka" {
					f.produceValues(value)
				} else {
					fmt.Fprintln(p.stdin, value)
				}
				sentCount++
				f.waitForRecords(p, sentCount)
			})
		})
	}
}

func TestSinkUsesAddedPartition(t *testing.T) {
	runWithEachSource(t, ", partition: value", func(f *fixture, send func(string)) {
		send("0")
		_, err := f.Admin.CreatePartitions(f.Context(), 1, f.OutputTopic)
		testutil.RequireNoError(f.T, err)
		testutil.WaitUntil(f.T, "the partition exists", func() bool { return len(f.GetEndOffsets(f.OutputTopic)) == 2 })
		send("1")
		send("2")
		f.requireValues(f.DeadLetterTopic, "2")
	})
}

func TestSinkUsesRaisedSizeLimit(t *testing.T) {
	runWithEachSource(t, "", func(f *fixture, send func(string)) {
		tooLarge, accepted := strings.Repeat("1", 2000), strings.Repeat("2", 2000)
		send("0")
		send(tooLarge)
		f.SetTopicConfig(f.OutputTopic, "max.message.bytes", "10000")
		send(accepted)
		f.requireValues(f.OutputTopic, "0", accepted)
		f.requireValues(f.DeadLetterTopic, tooLarge)
	})
}

func TestSinkAcceptsNilKeysOnceCompactionIsDisabled(t *testing.T) {
	t.Parallel()
	f := newFixture(t, getDefaultBroker(t))
	f.SetTopicConfig(f.OutputTopic, "cleanup.policy", "compact")
	p := f.startPipeline(forwardingPipeline)
	f.produceValues("1")
	f.waitForRecords(p, 1)
	f.SetTopicConfig(f.OutputTopic, "cleanup.policy", "delete")
	f.produceValues("2")
	f.waitForRecords(p, 2)
	f.requireValues(f.OutputTopic, "2")
}

func TestTightenedLimitFailsOnlyTheInvalidRecord(t *testing.T) {
	for config, value := range map[string]string{"max.message.bytes": "1000", "message.timestamp.before.max.ms": "600000", "cleanup.policy": "compact"} {
		t.Run(config, func(t *testing.T) {
			if config != "max.message.bytes" && os.Getenv("PIPECTL_TEST_BROKERS") == "" && os.Getenv("CI") == "" {
				t.Skip("only Apache Kafka enforces " + config)
			}
			t.Parallel()
			f := newFixture(t, getDefaultBroker(t))
			p := f.startPipeline(forwardingPipeline)
			f.produce(f.InputTopic, kgo.KeyStringRecord("k", "1"))
			f.waitForRecords(p, 1)
			f.SetTopicConfig(f.OutputTopic, config, value)
			invalid := strings.Repeat("2", 2000)
			f.produce(f.InputTopic, &kgo.Record{Value: []byte(invalid), Timestamp: time.Now().Add(-time.Hour)}, kgo.KeyStringRecord("k", "3"))
			f.waitForRecords(p, 3)
			f.requireValues(f.OutputTopic, "1", "3")
			f.requireValues(f.DeadLetterTopic, invalid)
		})
	}
}

func TestBacklogOfInvalidRecordsDoesNotRefreshForEach(t *testing.T) {
	t.Parallel()
	const recordCount = 5000
	fake := startFakeBroker(t)
	requests := fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Observe: true, Count: -1})
	f := newFixture(t, fake.ListenAddrs()[0])
	f.produceValues(strings.Fields(strings.Repeat("7 ", recordCount))...)
	testutil.RequireNoError(t, f.runOnce(strings.Replace(forwardingPipeline, "OUT", "OUT, partition: value", 1)))
	if deadLetterCount := len(f.ReadRecords(f.DeadLetterTopic)); deadLetterCount != recordCount || requests.Hits() > recordCount/5 {
		t.Fatalf("got %d dead letters and %d requests for %d records", deadLetterCount, requests.Hits(), recordCount)
	}
}
