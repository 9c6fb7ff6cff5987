//go:build unix

package host_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

const pluginFromKafka = "\nsources: [kafka: {topics: IN, format: text}]"

func TestPluginFailureIsWhereARestartBegins(t *testing.T) {
	for name, yaml := range map[string]string{
		"sink":             "\nsinks: [plugin: {name: p, handler: obey}]",
		"sink, one by one": "\nsinks: [plugin: {name: p, handler: obey}]\ncommit_records: 1",
		"step":             pluginObeys + "\nsinks: [kafka: {topic: OUT}]",
	} {
		t.Run(name, func(t *testing.T) {
			k := testutil.NewKafka(t, 1)
			r := newFixture(t, k.ExpandPipeline(pluginProbe+pluginFromKafka+yaml))
			values := []string{"a", "b", "c", "fail", "e", "f"}
			k.ProduceValues(values...)
			testutil.ExpectContains(t, r.run("", testutil.StatusFailed, "--once"), "partition 0, offset 3: told to fail")
			k.ExpectCommitted(3)
			r.write("cured", "")
			r.run("", testutil.StatusOK, "--once")
			k.ExpectCommitted(6)
			if got := strings.Join(r.handled(), " "); got != "0 1 2 3 3 4 5" {
				t.Fatalf("the handler saw the offsets %s", got)
			}
			if name == "step" {
				k.ExpectValues(k.OutputTopic, values...)
			}
		})
	}
}

func TestPluginCrashCommitsNothingPastItsRecord(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	r := newFixture(t, k.ExpandPipeline(pluginProbe+pluginFromKafka+pluginObeys+"\nsinks: [kafka: {topic: OUT}]"))
	k.ProduceValues("a", "b", "exit", "d")
	testutil.ExpectContains(t, r.run("", testutil.StatusFailed, "--once"), "offset 2: the plugin died")
	k.ExpectCommitted(2)
	k.ExpectValues(k.OutputTopic, "a", "b")
}

func TestPluginSeesKafkaPositionsAndCommits(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	r := newFixture(t, k.ExpandPipeline(pluginProbe+`
sources: [{kafka: {topics: IN, format: text}, `+pluginWatches+`}]
steps: [plugin: {name: p, handler: describe}, map: value.record]
sinks: [stdout: {}]
commit_records: 1`))
	k.ProduceValues("a", "b")
	r.run("", testutil.StatusOK, "--once")
	testutil.ExpectContains(t, r.read("out"), fmt.Sprintf("{Topic:%s Partition:0 Offset:1 ID:%[1]s:0:1 Target:}", k.InputTopic))
	r.expectJournal("outcome", "0 "+k.InputTopic+" at 0 1", "1 "+k.InputTopic+" at 0 2")
	r.expectOneLifecycle()
}

func TestPluginInterceptorObservesAbortsAndOffsets(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	r := newFixture(t, k.ExpandPipeline(pluginProbe+pluginFromKafka+`
sinks:
  - {kafka: {topic: OUT}, `+pluginWatches+`}
  - plugin: {name: p, handler: obey}`))
	k.ProduceValues("wait-fail")

	// The second sink fails once the first has written in the transaction.
	host := r.start(nil, "--once")
	testutil.WaitUntil(t, "the record is written", func() bool { return k.GetEndOffsets(k.OutputTopic)[0] > 0 })
	r.expectJournal("outcome")
	r.write("open", "")
	r.wait(host, testutil.StatusFailed)
	r.expectJournal("outcome", "0 "+k.OutputTopic+" failed")
	r.expectOneLifecycle()
	k.ExpectValues(k.OutputTopic)

	testutil.RequireNoError(t, os.Remove(r.path("journal")))
	r.write("cured", "")
	k.ProduceValues(slices.Repeat([]string{"a"}, 50)...)
	r.run("", testutil.StatusOK, "--once")
	var expected []string
	for i, written := range k.ReadRecords(k.OutputTopic) {
		expected = append(expected, fmt.Sprintf("%d %s at 0 %d", i, k.OutputTopic, written.Offset))
	}
	k.ExpectCommitted(int64(len(expected)))
	r.expectJournal("outcome", expected...)
	r.expectOneLifecycle()
}

func TestPluginlessInterceptorsWrapAndAudit(t *testing.T) {
	k := testutil.NewKafka(t, 2)
	log := k.RunOnce(k.WritePipeline(`
sources: [generate: {value: '"hello " + string(index)', count: 2}]
sinks:
  - kafka: {topic: OUT, partition: 1}
    interceptors: [map: {topic: meta.target, value: value}, audit: {}]`), testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, `{"topic":"`+k.OutputTopic+`","value":"hello 0"}`, `{"topic":"`+k.OutputTopic+`","value":"hello 1"}`)
	testutil.ExpectContains(t, log, "partition=1 offset=0", "partition=1 offset=1")
	if n := strings.Count(log, "msg=acknowledged"); n != 2 {
		t.Fatalf("%d acknowledgements in:\n%s", n, log)
	}
}

func TestPluginGetsAvroAsJSON(t *testing.T) {
	const userV1 = `{"type":"record","name":"shop.User","fields":[{"name":"name","type":"string"}]}`
	k := testutil.NewRegistry(t)
	key, user := k.RegisterAvro(`"long"`, "keys")(7), k.RegisterAvro(userV1, k.InputTopic)
	// Encoding again would shorten this length.
	padded := user(map[string]any{"name": ""})[:5] + "\x82\x00a"
	k.Produce(&kgo.Record{Key: []byte(key), Value: []byte(padded)}, &kgo.Record{Value: []byte("not avro")})
	r := newFixture(t, strings.Replace(k.ExpandPipeline(pluginProbe+`
sources: [kafka: {topics: IN, format: avro, key_format: avro}]
steps: [plugin: {name: p, handler: obey}]
sinks:
  - kafka: {topic: OUT}
  - {kafka: {topic: DEAD}, interceptors: [plugin: {name: p, handler: upper}]}
dead_letter: {plugin: {name: p, handler: obey}, interceptors: [plugin: {name: p, handler: upper}]}`),
		"kafka: {", "kafka: {schema_registry: {"+k.Options+"}, ", 1))
	r.run("", testutil.StatusOK, "--once")
	testutil.ExpectContains(t, r.read("journal"), `handle 0 {"name":"a"} `, "handle 1 NOT ")
	k.ExpectValues(k.OutputTopic, padded)
	k.ExpectValues(k.DeadLetterTopic, `{"NAME":"A"}`)
	if got := string(k.ReadRecords(k.DeadLetterTopic)[0].Key); got != key {
		t.Errorf("the key beside a changed value is %q, expected %q", got, key)
	}
}
