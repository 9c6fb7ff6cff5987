package backend_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/runner/testutil"
)

func formatAggregatePipeline(options string) string {
	return "\nsources: [kafka: {topics: IN}]\nsteps: [aggregate: {by: '\"sum\"', " + options + "}]\nsinks: [kafka: {topic: OUT}]\n"
}

const wordCountPipeline = `
sources: [kafka: {topics: IN, format: text}]
steps:
  - flat_map: words(value)
  - aggregate: {by: value, value: count()}
sinks: [kafka: {topic: OUT}]
`

// A wordProducer writes random lines, and counts their words by itself.
type wordProducer struct {
	*fixture
	random *rand.Rand
	counts map[string]int
	lines  int
}

func newWordProducer(t *testing.T) *wordProducer {
	return &wordProducer{fixture: newFixture(t, 4), random: rand.New(rand.NewPCG(1, 2)), counts: map[string]int{}}
}

func (f *wordProducer) produceLines(lines int) {
	var records []*kgo.Record
	for range lines {
		words := make([]string, 10)
		for i := range words {
			words[i] = "w" + strconv.Itoa(f.random.IntN(1+f.random.IntN(500)))
			f.counts[words[i]]++
		}
		records = append(records, &kgo.Record{Partition: f.random.Int32N(4), Value: []byte(strings.Join(words, " "))})
	}
	f.Produce(records...)
	f.lines += lines
}

// produceUntilCommit keeps the input flowing until some more of it is committed.
func (f *wordProducer) produceUntilCommit() {
	before := f.SumCommittedOffsets()
	testutil.WaitUntil(f.T, "more is committed", func() bool {
		f.produceLines(20)
		return f.SumCommittedOffsets() > before
	})
}

func (f *wordProducer) expectCounts() {
	f.Helper()
	expected := map[string]string{}
	for word, n := range f.counts {
		expected[word] = strconv.Itoa(n)
	}
	f.ExpectLatest(expected)
}

func TestStateIsRestoredWithoutTheStateDirectory(t *testing.T) {
	for _, guarantee := range []string{"exactly_once", "at_least_once"} {
		t.Run(guarantee, func(t *testing.T) {
			k := newFixture(t, 1)
			pipeline := formatAggregatePipeline("value: sum(value)") + "guarantee: " + guarantee
			k.ProduceValues("4", "5", "3")
			k.RunOnce(k.WritePipeline(pipeline), testutil.StatusOK)
			k.ExpectLatest(map[string]string{"sum": "12"})
			k.ProduceValues("1")
			k.RunOnce(k.WritePipeline(pipeline), testutil.StatusOK)
			k.ExpectLatest(map[string]string{"sum": "13"})
		})
	}
}

func TestKillsLeaveExactCounts(t *testing.T) {
	f := newWordProducer(t)
	path := f.WritePipeline(wordCountPipeline + "commit_interval: 20ms")
	for range 6 {
		p := testutil.Start(t, "run", path)
		f.produceUntilCommit()
		for range f.random.IntN(60) {
			f.produceLines(20)
		}
		p.SendSignal(t, syscall.SIGKILL)
		_ = p.Wait()
	}
	f.RunOnce(path, testutil.StatusOK)
	f.expectCounts()
}

func TestStateFollowsItsPartitions(t *testing.T) {
	f := newWordProducer(t)
	first := testutil.Start(t, "run", f.WritePipeline(wordCountPipeline))
	f.produceUntilCommit()
	second := testutil.Start(t, "run", f.WritePipeline(wordCountPipeline))
	testutil.WaitUntil(t, "both are members", func() bool {
		f.produceLines(20)
		return len(f.GetMembers()) == 2
	})
	for _, p := range []*testutil.Process{first, second} {
		f.produceUntilCommit()
		f.produceUntilCommit()
		f.Terminate(p)
	}
	f.RunOnce(f.WritePipeline(wordCountPipeline), testutil.StatusOK)
	f.expectCounts()
}

func TestOnceEndsUnderContinuousInput(t *testing.T) {
	f := newWordProducer(t)
	f.produceLines(100)
	p := testutil.Start(t, "run", f.WritePipeline(wordCountPipeline), "--once")
	ended := make(chan error, 1)
	go func() { ended <- p.Wait() }()
	testutil.WaitUntil(t, "the run ends", func() bool {
		f.produceLines(5)
		return len(ended) > 0
	})
	testutil.RequireNoError(t, <-ended)

	words := 0
	for _, count := range f.ReadLatest() {
		n, _ := strconv.Atoi(count)
		words += n
	}
	if lines := f.SumCommittedOffsets(); lines < 100 || int64(words) != 10*lines {
		t.Fatalf("%d lines are committed, and %d words counted", lines, words)
	}
}

func TestFoldSeesAPartitionInOrder(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline(`emit: every, value: "fold(0, (acc * 31 + value) % 1000003)"`))
	var expected []string
	acc := 0
	for round := range 2 {
		k.ProduceValues(testutil.FormatRange(round*3000, (round+1)*3000)...)
		for n := round * 3000; n < (round+1)*3000; n++ {
			acc = (acc*31 + n) % 1000003
			expected = append(expected, strconv.Itoa(acc))
		}
		k.RunOnce(path, testutil.StatusOK)
	}
	k.ExpectValues(k.OutputTopic, expected...)
}

func TestStoredStateRefusesOtherFunctions(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("4")
	k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: {n: count(), total: sum(value)}")), testutil.StatusOK)
	k.ProduceValues("5")
	for _, changed := range []string{"value: {n: count(), total: max(value)}", "value: {n: count(), total: sum(value)}, partitions: 3"} {
		testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(formatAggregatePipeline(changed)), testutil.StatusFailed), "p.yaml:4:", "pipectl reset")
		k.ExpectCommitted(1)
	}
	k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: {total: 'sum(value ?? 0)', n: count()}")), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"sum": `{"total":9,"n":2}`})
}

func TestMergedSumsAreExactBeyond64Bits(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline("value: sum(value)"))
	const large = 1 << 62
	for _, n := range []int64{large, large, -large - 1} {
		k.ProduceValues(fmt.Sprint(n))
		k.RunOnce(path, testutil.StatusOK)
	}
	k.ExpectValues(k.OutputTopic, fmt.Sprint(large), fmt.Sprint(uint64(2*large)), fmt.Sprint(large-1))
}

func TestOverflowOfMergedSumsIsARecordError(t *testing.T) {
	k := newFixture(t, 1)
	path := k.WritePipeline(formatAggregatePipeline("value: sum(value)") + "dead_letter: {kafka: {topic: DEAD}}")
	for range 2 {
		k.ProduceValues("1e308")
		k.RunOnce(path, testutil.StatusOK)
	}
	if values := k.ReadValues(k.OutputTopic); len(values) != 1 {
		t.Fatalf("expected only the first sum, got %q", values)
	}
	testutil.ExpectContains(t, testutil.GetHeader(k.ReadRecords(k.DeadLetterTopic)[0], "pipectl-error"), "sum()", "infinite")
}

func TestBadRecordBeforeStateCommitsNothingPastIt(t *testing.T) {
	k := newFixture(t, 1)
	k.ProduceValues("1", `"two"`, "3")
	testutil.ExpectContains(t, k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: sum(value)")), testutil.StatusFailed), "step aggregate", "offset 1")
	if k.SumCommittedOffsets() > 1 {
		t.Fatalf("the committed offset is %d", k.SumCommittedOffsets())
	}
	k.RunOnce(k.WritePipeline(formatAggregatePipeline("value: sum(value)")+"dead_letter: {kafka: {topic: DEAD}}"), testutil.StatusOK)
	k.ExpectLatest(map[string]string{"sum": "4"})
	k.ExpectValues(k.DeadLetterTopic, `"two"`)
}
