package backend_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

// comparedJob is one of the jobs of testdata/Windows.java.
const comparedJob = `
name: %[1]s-%[2]s
kafka: {brokers: '%[3]s'}
commit_records: 500
sources: [kafka: {topics: %[1]s-%[4]s}]
steps:
  - aggregate: {window: {%[5]s, grace: 3s}, value: sum(value)}
  - map: '["%[2]s", key, to_epoch_ms(meta.window_start), to_epoch_ms(meta.window_end), value]'
sinks: [kafka: {topic: %[1]s-out}]
dead_letter: {kafka: {topic: %[1]s-dead}}
`

const comparedEvents = 3000

// generateOutOfOrderEvents are up to disorder behind their time. Most lie on a grid, or a
// millisecond beside it, so that they meet every edge of a window, gap or grace.
// Their values are so large that equal sums mean equal events.
func generateOutOfOrderEvents(topic string, disorder time.Duration) []*kgo.Record {
	const grid = 250 * time.Millisecond
	random, now := rand.New(rand.NewPCG(6, uint64(disorder))), time.UnixMilli(1_700_000_000_000)
	events := make([]*kgo.Record, comparedEvents)
	for i := range events {
		now = now.Add(grid * time.Duration(random.IntN(2)))
		beside := [8]time.Duration{-time.Millisecond, time.Millisecond}[random.IntN(8)]
		at := now.Add(beside - grid*time.Duration(random.Int64N(int64(disorder/grid))))
		if i == len(events)-1 {
			// Kafka Streams closes a session a millisecond before the last record that could join it is late.
			at = now.Add(grid / 2)
		}
		events[i] = &kgo.Record{
			Topic: topic, Timestamp: at,
			Key: fmt.Appendf(nil, "k%d", random.IntN(6)), Value: strconv.AppendInt(nil, random.Int64N(1<<48), 10),
		}
	}
	return events
}

func TestWindowsEqualThoseOfKafkaStreams(t *testing.T) {
	if os.Getenv("PIPECTL_TEST_BROKERS") == "" && os.Getenv("CI") == "" {
		t.Skip("needs Apache Kafka in PIPECTL_TEST_BROKERS, Java and Maven")
	}
	k := newFixture(t, 1)
	onTime := k.Group + "-on-time"
	k.CreateTopic(onTime, 1, nil)
	k.Produce(generateOutOfOrderEvents(k.InputTopic, 14*time.Second)...)
	k.Produce(generateOutOfOrderEvents(onTime, 3*time.Second)...)

	path := filepath.Join(t.TempDir(), "p.yaml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(strings.Join([]string{
		fmt.Sprintf(comparedJob, k.Group, "tumbling", k.Brokers, "in", "tumbling: 5s"),
		fmt.Sprintf(comparedJob, k.Group, "hopping", k.Brokers, "in", "hopping: 7s, advance: 2s"),
		fmt.Sprintf(comparedJob, k.Group, "session", k.Brokers, "on-time", "session: 1s"),
	}, "---")), 0o666))
	k.RunOnce(path, testutil.StatusOK)

	got, expected := k.ReadValues(k.OutputTopic), k.runKafkaStreams(onTime)
	slices.Sort(got)
	slices.Sort(expected)
	for i := range min(len(got), len(expected)) {
		if got[i] != expected[i] {
			t.Fatalf("result %d is %s, and from Kafka Streams %s", i, got[i], expected[i])
		}
	}
	if len(got) != len(expected) {
		t.Fatalf("got %d results, and %d from Kafka Streams", len(got), len(expected))
	}
	for _, kind := range []string{"tumbling", "hopping", "session"} {
		if n := strings.Count(strings.Join(got, ""), kind); n < 300 {
			t.Errorf("only %d %s windows were compared", n, kind)
		}
	}
	late := map[string]int{}
	for _, deadLetter := range k.ReadRecords(k.DeadLetterTopic) {
		late[testutil.GetHeader(deadLetter, "pipectl-source")]++
	}
	if late[k.InputTopic] < 300 || late[onTime] > 0 {
		t.Errorf("the late records are %v; expected many, and none for the sessions", late)
	}
	t.Logf("%d equal results, with %d dead letters for late records", len(got), late[k.InputTopic])
}

// runKafkaStreams returns what Kafka Streams makes of the input and the sessions' topic.
func (k *fixture) runKafkaStreams(sessions string) []string {
	k.Helper()
	jars, err := exec.CommandContext(k.Context(), filepath.Join(testutil.RepositoryRoot(k.T), ".ci", "kafka"), "classpath").Output()
	testutil.RequireNoError(k.T, err)
	java := exec.CommandContext(k.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", string(bytes.TrimSpace(jars)),
		"testdata/Windows.java", k.Brokers, k.Group, k.TempDir(), k.InputTopic, sessions)
	var results strings.Builder
	java.Stdout, java.Stderr = &results, k.Output()
	testutil.RequireNoError(k.T, java.Start())
	stop := func() {
		_ = java.Process.Kill()
		_ = java.Wait()
	}
	defer stop()
	testutil.WaitUntil(k.T, "Kafka Streams has committed its input", func() bool {
		offsets, _ := k.Admin.FetchOffsets(k.Context(), k.Group)
		return offsets[k.InputTopic][0].At == comparedEvents && offsets[sessions][0].At == comparedEvents
	})
	stop()
	return strings.Fields(results.String())
}
