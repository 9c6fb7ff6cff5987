package backend_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

// createSecondInput creates the topic that pipelines call IN2.
func (k *fixture) createSecondInput(partitionCount int32) string {
	k.Helper()
	k.CreateTopic(k.InputTopic+"2", partitionCount, nil)
	return k.InputTopic + "2"
}

func (k *fixture) produceTo(topic string, values ...string) {
	k.Helper()
	for _, value := range values {
		k.Produce(&kgo.Record{Topic: topic, Key: []byte("a"), Value: []byte(value)})
	}
}

func (k *fixture) fetchMetadata(topic string) string {
	k.Helper()
	offsets, err := k.Admin.FetchOffsets(k.Context(), k.Group)
	testutil.RequireNoError(k.T, err)
	return offsets[topic][0].Metadata
}

func TestTwoSourcesCountExactlyOnceThroughKills(t *testing.T) {
	k := newWordProducer(t)
	second := k.createSecondInput(2)
	path := k.WritePipeline(`
commit_interval: 20ms
streams:
  events:
    sources: [kafka: {topics: IN2}]
    steps: [map: value.word]
  lines:
    sources: [kafka: {topics: IN, format: text}]
    steps: [flat_map: words(value)]
sources: [stream: events, stream: lines]
steps: [aggregate: {by: value, value: count()}]
sinks: [kafka: {topic: OUT}]`)
	produceToBoth := func() {
		k.produceLines(20)
		var events []*kgo.Record
		for i := range int32(20) {
			word := "w" + strconv.Itoa(k.random.IntN(50))
			k.counts[word]++
			events = append(events, &kgo.Record{Topic: second, Partition: i % 2, Value: fmt.Appendf(nil, `{"word":%q}`, word)})
		}
		k.Produce(events...)
	}
	for range 5 {
		p, committed := testutil.Start(t, "run", path), k.SumCommittedOffsets()
		testutil.WaitUntil(t, "more is committed", func() bool {
			produceToBoth()
			return k.SumCommittedOffsets() > committed
		})
		for range k.random.IntN(30) {
			produceToBoth()
		}
		if members := k.GetMembers(); len(members) > 1 {
			t.Fatalf("expected 1 member for both sources, got %d", len(members))
		}
		p.SendSignal(t, syscall.SIGKILL)
		_ = p.Wait()
	}
	k.RunOnce(path, testutil.StatusOK)
	k.expectCounts()
	lastCounts := map[string]int{}
	for _, r := range k.ReadRecords(k.OutputTopic) {
		count, _ := strconv.Atoi(string(r.Value))
		if count <= lastCounts[string(r.Key)] {
			t.Fatalf("key %s has the count %d after %d", r.Key, count, lastCounts[string(r.Key)])
		}
		lastCounts[string(r.Key)] = count
	}
}

func TestEachSourceKeepsItsOwnOptions(t *testing.T) {
	k := newFixture(t, 1)
	second := k.createSecondInput(1)
	path := k.WritePipeline(`
sources:
  - kafka: {pattern: IN, format: text, tombstones: skip}
  - kafka: {pattern: IN2, start: latest}
steps: [aggregate: {by: type(value), value: count(), partitions: 1}]
sinks: [kafka: {topic: OUT}]`)
	produceToBoth := func() {
		for _, topic := range []string{k.InputTopic, second} {
			k.Produce(&kgo.Record{Topic: topic, Value: []byte("1")}, &kgo.Record{Topic: topic})
		}
	}
	for range 2 {
		produceToBoth()
		k.RunOnce(path, testutil.StatusOK)
	}
	k.ExpectLatest(map[string]string{"string": "2", "int": "1", "nil": "1"})
}

func TestTopicThatMatchesTwoPatternsIsRejected(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(strings.Replace(countingPipeline, "{topics: IN}", "{pattern: IN}, kafka: {pattern: IN.*}", 1))
	testutil.ExpectContains(t, k.RunOnce(path, testutil.StatusFailed), "topic "+k.InputTopic+" also matches the pattern at", "set exclude")
}

func TestSourcesOfOneTaskMustAgree(t *testing.T) {
	t.Parallel()
	for options, expected := range map[[2]string]string{
		{"", ""}:                    "",
		{"session_timeout: 5s", ""}: "",
		{"session_timeout: 5s", "session_timeout: 5s"}:         "",
		{"group: a", "group: b"}:                               "give both the same group",
		{"", "group: b"}:                                       "give both the same group",
		{"session_timeout: 5s", "session_timeout: 45s"}:        "session_timeout is 45s here and 5s at",
		{"transaction_timeout: 5s", "transaction_timeout: 6s"}: "set it on only one of them",
	} {
		err := testutil.Validate(t, fmt.Sprintf(`name: p
kafka: {brokers: embedded}
sources: [kafka: {topics: a, %s}, kafka: {topics: b, %s}]
steps: [aggregate: {value: count()}]`, options[0], options[1]))
		if (err == nil) != (expected == "") || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%q: expected %q, got %v", options, expected, err)
		}
	}
}

func TestAddedSourceKeepsOpenWindowsAndWatermarks(t *testing.T) {
	k := newFixture(t, 1)
	second := k.createSecondInput(1)
	yaml := formatWindowPipeline("tumbling: 1s, grace: 0s, idle: 1h")
	k.produceTimes(0, "a", 100, 1100, 1200)
	k.RunOnce(k.WritePipeline(yaml), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "a 0 1")

	path := k.WritePipeline(strings.Replace(yaml, "IN}]", "IN}, stream: added]", 1) + "streams: {added: {sources: [kafka: {topics: IN2}]}}")
	k.produceTimes(0, "a", 5, 3000)
	k.produceTo(second, "1300")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.DeadLetterTopic, "5")
	k.ExpectValues(k.OutputTopic, "a 0 1") // the added source holds the next window open

	k.produceTo(second, "2000")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "a 0 1", "a 1000 3")
}

// The branches of a fan-out, as streams that read the stream input.
const (
	fanOutHead = `
sources: [stream: input]
sinks: [discard: {}]
streams:
  input:
    sources: [kafka: {topics: IN}]`
	sumBranch = `
  sums:
    sources: [stream: input]
    steps: [{id: total, aggregate: {value: sum(value), partitions: 2}}]
    sinks: [kafka: {topic: OUT}]`
	windowBranch = `
  windows:
    sources: [stream: input]
    steps:
      - {id: seconds, aggregate: {window: {tumbling: 1s, grace: 0s, time: value, idle: 1h}, value: count(), partitions: 2}}
      - {id: longer, aggregate: {window: {tumbling: 2s, grace: 0s}, value: collect(value), partitions: 2}}
    sinks: [kafka: {topic: DEAD}]`
)

func TestFanOutSurvivesReorderingItsBranches(t *testing.T) {
	k := newFixture(t, 1)
	k.produceTimes(0, "a", 100, 200, 1100, 2000)
	k.RunOnce(k.WritePipeline(fanOutHead+sumBranch+windowBranch), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"a": "3400"})
	k.ExpectValues(k.DeadLetterTopic, "[2,1]")
	testutil.ExpectContains(t, k.fetchMetadata(k.InputTopic), " total:", " seconds:", " clock=2000,")

	// The positions topic has the name of the step that was first.
	reordered := k.WritePipeline(fanOutHead + windowBranch + sumBranch)
	var moved kadm.Offsets
	moved.AddOffset(k.InputTopic, 0, 1, -1)
	testutil.RequireNoError(t, k.Admin.CommitAllOffsets(t.Context(), k.Group, moved))
	testutil.ExpectContains(t, k.RunOnce(reordered, testutil.StatusFailed), "records would count twice")

	k.RunCommand(testutil.StatusOK, "", "reset", reordered, "--resume", "--yes")
	k.produceTimes(0, "a", 1500, 4000)
	testutil.ExpectContains(t, k.RunOnce(reordered, testutil.StatusOK), "late=1")
	k.ExpectLatest(map[string]string{"a": "8900"})
	k.ExpectValues(k.DeadLetterTopic, "[2,1]", "[1]")

	_, plan := k.RunCommand(testutil.StatusOK, "", "reset", reordered, "--yes")
	if !strings.Contains(plan, k.Group+"-total-positions") || strings.Count(plan, "-positions") != 1 {
		t.Fatalf("expected the deletion of one positions topic:\n%s", plan)
	}
}

func TestOnlyASourceThatFeedsAWindowHasWatermarks(t *testing.T) {
	k := newFixture(t, 1)
	second := k.createSecondInput(1)
	k.produceTimes(0, "a", 100, 1000)
	k.produceTo(second, "7")
	k.RunOnce(k.WritePipeline(fanOutHead+strings.Replace(sumBranch, "input]", "input, kafka: {topics: IN2}]", 1)+windowBranch), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"a": "1107"})
	if withWindow, without := k.fetchMetadata(k.InputTopic), k.fetchMetadata(second); !strings.Contains(withWindow, " clock=") || strings.Contains(without, " clock=") {
		t.Fatalf("expected a watermark only in the first of %q and %q", withWindow, without)
	}
}

func TestResetCoversEveryStatelessTaskOfAGroup(t *testing.T) {
	k := newFixture(t, 1)
	k.produceTo(k.createSecondInput(1), "1")
	k.ProduceValues("1")
	path := k.WritePipeline("\nsources: [kafka: {topics: IN}, kafka: {topics: IN2}]\nsinks: [kafka: {topic: OUT}]")
	k.RunOnce(path, testutil.StatusOK)
	k.RunCommand(testutil.StatusOK, "", "reset", path, "--yes")
	k.RunOnce(path, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1", "1", "1", "1")
}
