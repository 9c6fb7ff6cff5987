package kafka_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/broker"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestSourceAndSinkOnOtherClusters(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	other, err := broker.Start("127.0.0.1:0")
	testutil.RequireNoError(t, err)
	defer other.Close()
	otherCluster := "cluster: {brokers: '" + other.Addr() + "', create_topics: true}"
	k.ProduceValues("1", "2")

	// The same name on another cluster is no loop.
	k.RunOnce(k.WritePipeline("\nsources: [kafka: {pattern: IN}]\nsinks: [kafka: {topic: '{{ meta.topic }}', "+otherCluster+"}]"), testutil.StatusOK)
	k.ExpectCommitted(2)
	back := k.WritePipeline("\nsources: [kafka: {topics: IN, " + otherCluster + "}]\nsinks: [kafka: {topic: OUT}]")
	k.RunOnce(back, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1", "2")

	k.RunCommand(testutil.StatusOK, "", "reset", back, "--yes")
	k.ExpectCommitted(2) // the group of that name on this cluster is another
	k.RunOnce(back, testutil.StatusOK)
	k.ExpectValues(k.OutputTopic, "1", "2", "1", "2")
}

func TestNothingIsCommittedThatTheOtherClusterLacks(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	other, err := broker.Start("127.0.0.1:0")
	testutil.RequireNoError(t, err)
	_, waitForLog := k.StartLogged("run", k.WritePipeline(
		"\nsources: [kafka: {topics: IN}]\nsinks: [kafka: {topic: OUT, cluster: {brokers: '"+other.Addr()+"', create_topics: true}}]"))
	k.ProduceValues("1")
	k.WaitForCommitted(1)
	_, waitForConsumer := k.StartLogged("consume", k.OutputTopic, "--brokers", other.Addr())
	waitForConsumer("1\n")

	testutil.RequireNoError(t, other.Close())
	k.ProduceValues("2")
	waitForLog("cannot reach a Kafka broker")
	waitForConsumer("cannot reach a Kafka broker")
	k.ExpectCommitted(1)
}

func TestDeliveries(t *testing.T) {
	k := &testutil.Kafka{T: t, Group: "p", Brokers: "a:1", InputTopic: "in"}
	const fromKafka = "\nsources: [kafka: {topics: IN}]\n"
	for yaml, expected := range map[string][]string{
		fromKafka + "sinks: [kafka: {topic: t}, stdout: {}]\ndead_letter: {kafka: {topic: d}}":                            {"", "the sink is not Kafka", ""},
		fromKafka + "sinks: [kafka: {topic: t}]\nguarantee: at_least_once":                                                {"the file says guarantee: at_least_once"},
		fromKafka + "sinks: [kafka: {topic: t, cluster: {brokers: 'a:1'}}, kafka: {topic: t, cluster: {brokers: 'b:1'}}]": {"", "the sink is on another cluster than the source"},
		"\nsources: [kafka: {topics: IN, cluster: &b {brokers: 'b:1'}}]\nsinks: [kafka: {topic: t, cluster: *b}]":         {""},
		"\nsources: [kafka: {topics: IN}, stdin: {}]\nsinks: [kafka: {topic: t}]":                                         {"the source is not Kafka"},
	} {
		loaded, err := config.Loader{Catalog: catalog}.Load(k.WritePipeline(yaml))
		testutil.RequireNoError(t, err)
		matches := func(d pipelines.Delivery, reason string) bool {
			return d.Reason == reason && (d.Guarantee == pipelines.ExactlyOnce) == (reason == "")
		}
		if got := loaded[0].Deliveries(); !slices.EqualFunc(got, expected, matches) {
			t.Errorf("%s\ngives %+v, expected %q", yaml, got, expected)
		}
	}
}

func TestCompressionAgreesWithKcat(t *testing.T) {
	if _, err := exec.LookPath("kcat"); (err != nil || os.Getenv("PIPECTL_TEST_BROKERS") == "") && os.Getenv("CI") == "" {
		t.Skip("needs kcat, and PIPECTL_TEST_BROKERS")
	}
	t.Parallel()
	// In the order of their numbers in a batch's attributes.
	for number, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		t.Run(codec, func(t *testing.T) {
			k := testutil.NewKafka(t, 1)
			kcat := func(input string, args ...string) string {
				cmd := exec.CommandContext(t.Context(), "kcat", append(args, "-b", k.Brokers)...)
				cmd.Stdin = strings.NewReader(input)
				out, err := cmd.Output()
				testutil.RequireNoError(t, err)
				return string(out)
			}
			lines := strings.Repeat(`"`+strings.Repeat("squeeze ", 500)+"\"\n", 50)
			kcat(lines, "-P", "-t", k.InputTopic, "-z", codec)
			k.RunOnce(k.WritePipelineWithSection("brokers: '"+k.Brokers+"', compression: "+codec, testutil.ForwardingPipeline), testutil.StatusOK)
			for _, topic := range []string{k.InputTopic, k.OutputTopic} {
				if got := k.ReadRecords(topic)[0].Attrs.CompressionType(); int(got) != number {
					t.Errorf("%s is compressed with codec %d, expected %d", topic, got, number)
				}
			}
			if got := kcat("", "-C", "-t", k.OutputTopic, "-e"); got != lines {
				t.Errorf("kcat read %d bytes that differ from the %d it wrote", len(got), len(lines))
			}
		})
	}
}
