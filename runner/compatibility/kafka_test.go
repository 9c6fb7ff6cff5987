package compatibility

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A kafkaFixture is all that a pipeline has stored in a cluster.
type kafkaFixture struct {
	// Group is the prefix of every topic name. Records contain it too.
	Group  string
	Topics []topicDump
}

type topicDump struct {
	// Suffix follows the group in the topic's name.
	Suffix string
	// ID is the first 8 bytes of the topic ID in hexadecimal, as in offset metadata.
	ID         string
	Configs    map[string]*string
	Partitions []partitionDump
}

type partitionDump struct {
	// Records holds the records of committed transactions.
	Records   []recordDump     `json:",omitempty"`
	Committed *committedOffset `json:",omitempty"`
}

type recordDump struct {
	Offset     int64
	Key, Value []byte
}

type committedOffset struct {
	Offset   int64
	Metadata string
}

// translateOffset converts a recorded offset to one in the loaded partition, which has no transaction markers.
func (p partitionDump) translateOffset(offset int64) int64 {
	index, _ := slices.BinarySearchFunc(p.Records, offset, func(r recordDump, offset int64) int { return int(r.Offset - offset) })
	return int64(index)
}

func TestContinuesFromReleasedKafkaState(t *testing.T) {
	t.Parallel()
	for _, step := range statefulSteps {
		path := "testdata/kafka-" + step.id + ".json"
		t.Run("backlog in "+step.id, func(t *testing.T) {
			if *releaseDir != "" {
				// The subtest is parallel, and the group waits for it.
				t.Run("record", func(t *testing.T) {
					t.Run(step.id, func(t *testing.T) { writeFixture(t, path, recordKafka(t, step.id)) })
				})
			}
			k := testutil.NewKafka(t, 2)
			var fixture kafkaFixture
			readFixture(t, path, &fixture)
			if countBacklog(fixture, step.id) == 0 {
				t.Fatalf("%s has no backlog in the shuffle of %s", path, step.id)
			}
			loadFixture(k, fixture)
			produceEvents(k, newEvents)
			k.RunOnce(writeKafkaPipeline(k, ""), testutil.StatusOK)
			expected := maps.Clone(expectedTotals)
			if step.id == "totals" {
				// The release fired the second window itself, and it summed in binary floating point.
				expected["b"] = strings.Replace(expected["b"], `"sum":2.6,`, `"sum":2.5999999999999996,`, 1)
			}
			k.ExpectLatest(expected)
			k.ExpectCommitted(int64(len(processedEvents) + len(backlogEvents) + len(newEvents)))
		})
	}
}

func writeKafkaPipeline(k *testutil.Kafka, failAfter string) string {
	return k.WritePipeline("\nsources: [kafka: {topics: IN}]\nsinks: [kafka: {topic: OUT}]\n" + formatSteps(failAfter))
}

func produceEvents(k *testutil.Kafka, events []string) {
	for index, event := range events {
		k.Produce(&kgo.Record{Partition: int32(index % 2), Value: []byte(event)})
	}
}

func countBacklog(fixture kafkaFixture, stepID string) (recordCount int) {
	for _, topic := range fixture.Topics {
		if topic.Suffix != "-"+stepID+"-shuffle" {
			continue
		}
		for _, partition := range topic.Partitions {
			recordCount += len(partition.Records)
			if partition.Committed != nil {
				recordCount -= int(partition.translateOffset(partition.Committed.Offset))
			}
		}
	}
	return recordCount
}

func getTopicID(k *testutil.Kafka, topic string) string {
	var id kadm.TopicID
	testutil.WaitUntil(k.T, topic+" has an ID", func() bool {
		details, _ := k.Admin.ListTopics(k.Context(), topic)
		id = details[topic].ID
		return id != kadm.TopicID{}
	})
	return hex.EncodeToString(id[:8])
}

// loadFixture recreates the topics and offsets of fixture under the names of k.
func loadFixture(k *testutil.Kafka, fixture kafkaFixture) {
	if len(k.Group) != len(fixture.Group) {
		k.Fatalf("group %q must be as long as %q, since records contain length-prefixed topic names", k.Group, fixture.Group)
	}
	replacements := []string{fixture.Group, k.Group}
	partitions := map[string]partitionDump{} // by the key of a position record
	for _, topic := range fixture.Topics {
		name := k.Group + topic.Suffix
		if name != k.InputTopic {
			k.CreateTopic(name, int32(len(topic.Partitions)), topic.Configs)
		}
		replacements = append(replacements, topic.ID, getTopicID(k, name))
		for index, partition := range topic.Partitions {
			partitions[fmt.Sprint(name, " ", index)] = partition
		}
	}
	replacer := strings.NewReplacer(replacements...)
	substitute := func(data []byte) []byte {
		if data == nil {
			return nil
		}
		return []byte(replacer.Replace(string(data)))
	}

	var records []*kgo.Record
	var offsets kadm.Offsets
	for _, topic := range fixture.Topics {
		name := k.Group + topic.Suffix
		for index, partition := range topic.Partitions {
			for _, dumped := range partition.Records {
				r := &kgo.Record{Topic: name, Partition: int32(index), Key: substitute(dumped.Key), Value: substitute(dumped.Value)}
				if strings.HasSuffix(name, "-positions") && r.Value != nil {
					digits, rest, _ := bytes.Cut(r.Value, []byte(" "))
					offset, err := strconv.ParseInt(string(digits), 10, 64)
					testutil.RequireNoError(k.T, err)
					r.Value = fmt.Appendf(nil, "%d %s", partitions[string(r.Key)].translateOffset(offset), rest)
				}
				records = append(records, r)
			}
			if committed := partition.Committed; committed != nil {
				offsets.Add(kadm.Offset{
					Topic: name, Partition: int32(index), LeaderEpoch: -1,
					At: partition.translateOffset(committed.Offset), Metadata: replacer.Replace(committed.Metadata),
				})
			}
		}
	}
	k.Produce(records...)
	testutil.RequireNoError(k.T, k.Admin.CommitAllOffsets(k.Context(), k.Group, offsets))
}

// recordKafka runs the release until it fails behind the shuffle of stepID, and dumps what it stored.
func recordKafka(t *testing.T, stepID string) kafkaFixture {
	testutil.RequireEnv(t, "PIPECTL_TEST_BROKERS")
	k := testutil.NewKafka(t, 2)
	produceEvents(k, processedEvents)
	testutil.StartProgram(t, getReleasedBinary(), "run", writeKafkaPipeline(k, ""), "--once").WaitForExit(testutil.StatusOK)
	produceEvents(k, backlogEvents)
	testutil.StartProgram(t, getReleasedBinary(), "run", writeKafkaPipeline(k, stepID), "--once").WaitForExit(testutil.StatusFailed)

	offsets, err := k.Admin.FetchOffsets(t.Context(), k.Group)
	testutil.RequireNoError(t, err)
	suffixes := []string{"-in", "-" + statefulSteps[0].id + "-positions"}
	for _, step := range statefulSteps {
		suffixes = append(suffixes, "-"+step.id+"-shuffle", "-"+step.id+"-changelog")
	}
	fixture := kafkaFixture{Group: k.Group}
	for _, suffix := range suffixes {
		fixture.Topics = append(fixture.Topics, dumpTopic(k, suffix, offsets[k.Group+suffix]))
	}
	return fixture
}

func dumpTopic(k *testutil.Kafka, suffix string, offsets map[int32]kadm.OffsetResponse) topicDump {
	name := k.Group + suffix
	topic := topicDump{Suffix: suffix, ID: getTopicID(k, name), Configs: map[string]*string{}}
	described, err := k.Admin.DescribeTopicConfigs(k.Context(), name)
	testutil.RequireNoError(k.T, err)
	for _, config := range described[0].Configs {
		if config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			topic.Configs[config.Key] = config.Value
		}
	}
	topic.Partitions = make([]partitionDump, len(k.GetEndOffsets(name)))
	for _, r := range k.ReadRecords(name) {
		partition := &topic.Partitions[r.Partition]
		partition.Records = append(partition.Records, recordDump{r.Offset, r.Key, r.Value})
	}
	for index, offset := range offsets {
		topic.Partitions[index].Committed = &committedOffset{offset.At, offset.Metadata}
	}
	return topic
}
