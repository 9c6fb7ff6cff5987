package consumer_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

// createTopicWithValue creates a topic with one record.
func (k *fixture) createTopicWithValue(topic, value string) {
	k.Helper()
	k.CreateTopic(topic, 1, nil)
	client := k.NewClient() // one that has not known an earlier topic of the name
	testutil.RequireNoError(k.T, client.ProduceSync(k.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
}

func (k *fixture) waitForValues(topic string, expected ...string) {
	k.Helper()
	testutil.WaitUntil(k.T, topic+" holds "+strings.Join(expected, " "), func() bool { return slices.Equal(k.ReadValues(topic), expected) })
}

func TestPatternFollowsTopicsAsTheyComeAndGo(t *testing.T) {
	k := newFixture(t, 1)
	p, waitForLog := k.StartLogged("run", k.WritePipeline(`
sources: [kafka: {pattern: 'IN\..', exclude: .*x, start: latest, discovery_interval: 100ms}]
sinks: [kafka: {topic: OUT}]`))
	waitForLog("matches the pattern yet")
	k.createTopicWithValue(k.InputTopic+".x", "0")
	k.createTopicWithValue(k.InputTopic+".longer", "0")
	k.createTopicWithValue(k.InputTopic+".a", "1")
	k.waitForValues(k.OutputTopic, "1")
	k.createTopicWithValue(k.InputTopic+".b", "2")
	k.waitForValues(k.OutputTopic, "1", "2")

	k.DeleteTopic(k.InputTopic + ".a")
	waitForLog(k.InputTopic + ".a was deleted")
	k.createTopicWithValue(k.InputTopic+".a", "3")
	k.waitForValues(k.OutputTopic, "1", "2", "3")
	k.Terminate(p)
}

func TestPatternLeavesOutInternalTopics(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues(`"a"`)
	k.createTopicWithValue(k.Group+"-truck-positions", `"b"`)
	path := k.WritePipeline(`
sources: [kafka: {pattern: '` + k.Group + `-.*', exclude: OUT}]
steps: [aggregate: {by: value, value: count(), partitions: 1}]
sinks: [kafka: {topic: OUT}]`)
	k.RunOnce(path, testutil.StatusOK)
	k.createTopicWithValue(k.InputTopic+"2", `"a"`)
	log := k.RunOnce(path, testutil.StatusOK)
	k.ExpectLatest(map[string]string{"a": "2"})
	if strings.Count(log, "named like an internal one") != 1 || !strings.Contains(log, "-truck-positions") {
		t.Errorf("expected one warning, of the topic that only looks internal:\n%s", log)
	}
	_, plan := k.RunCommand(testutil.StatusOK, "", "reset", path, "--yes")
	testutil.ExpectContains(t, plan, "in topic "+k.InputTopic+"\n", "in topic "+k.InputTopic+"2\n")
}

func TestOnceReadsMatchesThatItsProcessCreates(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("1")
	section := "brokers: '" + k.Brokers + "', create_topics: true"
	k.RunOnce(k.WritePipelineWithSection(section, `
sources: [kafka: {pattern: 'IN\..*'}]
sinks: [kafka: {topic: OUT}]
---
name: IN
kafka: {`+section+`}
sources: [kafka: {topics: IN}]
sinks: [kafka: {topic: 'IN.{{ value }}'}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1")
}

func TestPatternThatMatchesItsSinkDoesNotLoop(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("1")
	for sink, status := range map[string]int{
		"{topic: IN}":                 testutil.StatusBadInput,
		"{topic: '{{ meta.topic }}'}": testutil.StatusFailed,
		"{topic: IN, cluster: {brokers: '" + k.Brokers + "', compression: lz4}}": testutil.StatusFailed,
	} {
		log := k.RunOnce(k.WritePipeline("\nsources: [kafka: {pattern: IN.*}]\nsinks: [kafka: "+sink+"]"), status)
		testutil.ExpectContains(t, log, "matches the pattern at", "would loop forever")
	}
	k.ExpectValues(k.InputTopic, "1")
}

// One instance learns of each change long after the other.
func TestInstancesThatDisagreeOnTheMatchesCountExactly(t *testing.T) {
	k := newFixture(t, 2)
	for _, interval := range []string{"100ms", "1h"} {
		k.StartLogged("run", k.WritePipeline(`
sources: [kafka: {pattern: IN.*, discovery_interval: `+interval+`}]
steps: [aggregate: {by: value, value: count(), partitions: 2}]
sinks: [kafka: {topic: OUT}]`))
	}
	k.WaitForMembers(2)
	for i, topic := range []string{k.InputTopic + "1", k.InputTopic + "2"} {
		k.createTopicWithValue(topic, `"a"`)
		k.ProduceValues(`"a"`)
		testutil.WaitUntil(t, "both records are counted", func() bool { return k.ReadLatest()["a"] == strconv.Itoa(2*i+2) })
		k.DeleteTopic(topic)
	}
}

func TestWindowsWaitForEveryMatchButADeletedOne(t *testing.T) {
	k := newFixture(t, 1)
	k.createTopicWithValue(k.InputTopic+"2", "200")
	k.ProduceValues("100", "5000")
	_, waitForLog := k.StartLogged("run", k.WritePipeline(`
sources: [kafka: {pattern: IN.*, discovery_interval: 100ms}]
steps: [aggregate: {by: '"k"', value: count(), partitions: 1, window: {tumbling: 1s, grace: 0s, time: value, idle: 1h}}]
sinks: [kafka: {topic: OUT}]`))
	k.WaitForCommitted(2)
	k.createTopicWithValue(k.InputTopic+"3", "300")
	waitForLog("reading new topics")
	k.Produce(&kgo.Record{Topic: k.InputTopic + "3", Value: []byte("5000")})
	testutil.WaitUntil(t, "each match is read", func() bool {
		offsets, _ := k.Admin.FetchOffsets(t.Context(), k.Group)
		return offsets[k.InputTopic+"2"][0].At == 1 && offsets[k.InputTopic+"3"][0].At == 2
	})
	k.ExpectValues(k.OutputTopic)
	k.DeleteTopic(k.InputTopic + "2")
	k.ProduceValues("6000")
	k.waitForValues(k.OutputTopic, "3")
}
