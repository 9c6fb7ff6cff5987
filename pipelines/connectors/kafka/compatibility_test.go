package kafka_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/testutil"
)

const (
	summingPipeline = `
sources: [kafka: {topics: IN}]
steps: [{id: total, aggregate: {by: '"k"', value: sum(value), partitions: 1}}]
sinks: [kafka: {topic: OUT}]`
	forwardingPipeline = `
sources: [kafka: {topics: IN}]
sinks: [kafka: {topic: OUT}]
dead_letter: {kafka: {topic: DEAD}}`
)

// runOnLegacyBrokers runs test on a fake Kafka 2.7, and on each broker that
// .ci/legacy-kafka/run has started. All enforce the same CreateTopicPolicy.
func runOnLegacyBrokers(t *testing.T, test func(*fixture)) {
	t.Parallel()
	fake := startFakeBroker(t, kfake.MaxVersions(kversion.V2_7_0()))
	enforceTopicPolicy(fake)
	for _, broker := range append(strings.Fields(os.Getenv("PIPECTL_TEST_LEGACY_BROKERS")), "fake="+fake.ListenAddrs()[0]) {
		version, address, _ := strings.Cut(broker, "=")
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(newFixture(t, address))
		})
	}
}

// enforceTopicPolicy mirrors .ci/legacy-kafka/RestrictivePolicy.java.
func enforceTopicPolicy(cluster *kfake.Cluster) {
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, config := range topic.Configs {
			var size int
			_, _ = fmt.Sscan(*config.Value, &size)
			if strings.HasPrefix(topic.Topic, "managed-") && (strings.HasPrefix(config.Name, "segment.") || config.Name == "max.message.bytes" && size > 8<<20) {
				response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{{
					Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("this service does not allow " + config.Name + "=" + *config.Value),
				}}
				return response, nil, true
			}
		}
		return nil, nil, false
	})
}

func (f *fixture) resetPipeline(yaml string) {
	f.Helper()
	env := &pipelines.Env{Log: f.newLogger(), Process: &pipelines.Process{}}
	defer env.Process.Close()
	plan, err := f.loadPipeline(yaml)[0].Tasks[0].Backend.PlanReset(f.Context(), env, pipelines.ResetOptions{})
	testutil.RequireNoError(f.T, err)
	for _, action := range plan {
		testutil.RequireNoError(f.T, action.Do(f.Context()))
	}
}

func (f *fixture) requireLastOutput(expected string) {
	f.Helper()
	records := f.ReadRecords(f.OutputTopic)
	if actual := string(records[len(records)-1].Value); actual != expected {
		f.Fatalf("expected the last output %s, got %s\n%s", expected, actual, &f.log)
	}
}

func TestCompatibilityLocalStoreIsNotReusedAfterReset(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produceValues("100")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.resetPipeline(summingPipeline)
		f.DeleteTopic(f.InputTopic)
		f.createTopic(f.InputTopic)

		// Another instance advances the new changelog beyond the first one's checkpoint.
		firstDirectory := f.directory
		f.directory = f.TempDir()
		f.produce(f.InputTopic, kgo.StringRecord("1"))
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.directory = firstDirectory
		f.produceValues("1")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.requireLastOutput("2")
	})
}

func TestCompatibilityDeletedChangelogIsRefused(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produceValues("100")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.DeleteTopic(f.Group + "-total-changelog")
		f.produceValues("1")
		for range 2 {
			requireContains(f.T, f.runOnce(summingPipeline), "-total-changelog was deleted")
		}
	})
}

func TestCompatibilityRecreatedSourceIsReadFromItsStart(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produceValues("100", "200")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.DeleteTopic(f.InputTopic)
		f.createTopic(f.InputTopic)
		f.produceValues("1", "2", "3")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.requireLastOutput("306")
	})
}

func TestCompatibilityExpiredOffsetsAreRefused(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produceValues("100")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		_, err := f.Admin.DeleteGroup(f.Context(), f.Group)
		testutil.RequireNoError(f.T, err)
		requireContains(f.T, f.runOnce(summingPipeline), "would count twice")
	})
}

const lookupPipeline = `
sources: [kafka: {topics: IN, format: text}]
steps: [lookup: {topic: DEAD, key: value, into: value, format: text}]
sinks: [kafka: {topic: OUT}]`

func (f *fixture) recreateTable() {
	f.Helper()
	f.DeleteTopic(f.DeadLetterTopic)
	f.createTopic(f.DeadLetterTopic)
	f.produce(f.DeadLetterTopic, kgo.KeyStringRecord("a", "new"), kgo.KeyStringRecord("b", "new"))
}

func TestCompatibilityLookupStoreOfRecreatedTopicIsRebuilt(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produce(f.DeadLetterTopic, kgo.KeyStringRecord("a", "old"))
		f.produceValues("a")
		testutil.RequireNoError(f.T, f.runOnce(lookupPipeline))
		f.recreateTable()
		f.produceValues("a")
		testutil.RequireNoError(f.T, f.runOnce(lookupPipeline))
		f.requireValues(f.OutputTopic, "old", "new")
	})
}

func TestCompatibilityLookupStopsWhenItsTopicIsRecreated(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.produce(f.DeadLetterTopic, kgo.KeyStringRecord("a", "old"))
		f.produceValues("a")
		p := f.startPipeline(lookupPipeline)
		f.waitForRecords(p, 2)
		f.recreateTable()
		testutil.WaitUntil(f.T, "the pipeline stops", func() bool {
			f.produceValues("a")
			return p.hasEnded()
		})
		requireContains(f.T, p.err, "a restart rebuilds the table")
	})
}

func TestCompatibilityOptionalTopicConfigsAreOmitted(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.Group = "managed-" + f.Group
		f.produceValues("1", "2")
		testutil.RequireNoError(f.T, f.runOnce(summingPipeline))
		f.requireLastOutput("3")
		for topic, expected := range map[string]string{
			"changelog": "cleanup.policy=compact", "shuffle": "message.timestamp.type=LogAppendTime", "positions": "delete.retention.ms=600000",
		} {
			name, _, _ := strings.Cut(expected, "=")
			requireContains(f.T, name+"="+f.GetTopicConfig(f.Group+"-total-"+topic, name), expected)
		}
	})
}

func TestCompatibilityPolicyViolationHasTheBrokerMessage(t *testing.T) {
	runOnLegacyBrokers(t, func(f *fixture) {
		f.Group = "managed-" + f.Group
		err := f.runOnce(strings.Replace(summingPipeline, "partitions: 1", "max_state_size: 8MiB", 1))
		requireContains(f.T, err, "this service does not allow max.message.bytes=9437184", "max_state_size")
	})
}

// requireTimestampLimit expects that config rejects the timestamps at offsets from now, also in the dead-letter topic.
func (f *fixture) requireTimestampLimit(config string, offsets ...time.Duration) {
	f.Helper()
	records := []*kgo.Record{kgo.StringRecord("first")}
	for _, offset := range offsets {
		records = append(records, &kgo.Record{Value: []byte("invalid"), Timestamp: time.Now().Add(offset)})
	}
	f.produce(f.InputTopic, append(records, kgo.StringRecord("last"))...)
	testutil.RequireNoError(f.T, f.runOnce(forwardingPipeline))
	f.requireValues(f.OutputTopic, "first", "last")
	f.requireValues(f.DeadLetterTopic, slices.Repeat([]string{"invalid"}, len(offsets))...)
	requireContains(f.T, &f.log, config)
}

const differenceLimitConfig = "message.timestamp.difference.max.ms"

func TestCompatibilityTimestampDifferenceLimit(t *testing.T) {
	t.Parallel()
	// The fake broker reports the limit, and does not enforce it.
	fake := startFakeBroker(t)
	fake.ControlKey(kmsg.DescribeConfigs.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.DescribeConfigsResponse)
		response.Resources = []kmsg.DescribeConfigsResponseResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: request.(*kmsg.DescribeConfigsRequest).Resources[0].ResourceName,
			Configs: []kmsg.DescribeConfigsResponseResourceConfig{
				{Name: differenceLimitConfig, Value: new("600000")}, {Name: "message.timestamp.before.max.ms", Value: new("9223372036854775807")},
			},
		}}
		return response, nil, true
	})
	newFixture(t, fake.ListenAddrs()[0]).requireTimestampLimit(differenceLimitConfig, -time.Hour, time.Hour)

	for broker := range strings.FieldsSeq(os.Getenv("PIPECTL_TEST_LEGACY_BROKERS")) {
		_, address, _ := strings.Cut(broker, "=")
		f := newFixture(t, address)
		f.SetTopicConfig(f.OutputTopic, differenceLimitConfig, "600000")
		f.SetTopicConfig(f.DeadLetterTopic, differenceLimitConfig, "600000")
		f.requireTimestampLimit(differenceLimitConfig, -time.Hour, time.Hour)
	}
}

func TestCompatibilityOldBrokerIsRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, startFakeBroker(t, kfake.MaxVersions(kversion.V2_4_0())).ListenAddrs()[0])
	requireContains(t, f.runOnce(forwardingPipeline), "p.yaml:2:", "too old", "exactly_once", "Kafka 2.5 or later")
}

func TestCompatibilityRejectedDeleteRecordsIsReportedOnce(t *testing.T) {
	t.Parallel()
	fake := startFakeBroker(t)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DeleteRecords}, Err: kerr.PolicyViolation, Count: -1})
	f := newFixture(t, fake.ListenAddrs()[0])
	f.produceValues("1", "2")
	testutil.RequireNoError(t, f.runOnce(summingPipeline))
	f.requireLastOutput("3")
	if count := strings.Count(f.log.String(), "does not allow DeleteRecords"); count != 1 {
		t.Fatalf("expected 1 warning, got %d:\n%s", count, &f.log)
	}
}
