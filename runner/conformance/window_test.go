package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/steps/aggregate"
	"github.com/pipectl/pipectl/pipelines/steps/dedupe"
)

// A windowCase is a pipeline and its input. Times are in milliseconds.
type windowCase struct {
	// gap is zero but for sessions.
	length, advance, gap, grace int64
	emit                        string
	// within is zero for no dedupe before the window, and longer for no window after it.
	within, longer int64
	folds          bool
	input          [][]event
}

type event struct {
	id        int
	key       string
	time      int64
	partition int
}

type windowKey struct {
	key string
	record.Window
}

func drawWindowCase(random *rand.Rand, partitionCount int) windowCase {
	c := windowCase{grace: random.Int64N(13), emit: []string{"final", "final", "updates", "every"}[random.IntN(4)]}
	if random.IntN(3) == 0 {
		c.gap = 1 + random.Int64N(6)
	} else {
		c.length = 1 + random.Int64N(12)
		c.advance = c.length - random.Int64N(c.length)
	}
	if random.IntN(2) == 0 {
		c.within = 1 + random.Int64N(15)
	}
	if c.emit == "final" && random.IntN(2) == 0 {
		c.longer = 1 + random.Int64N(30)
	}
	c.folds = random.IntN(2) == 0
	c.input = make([][]event, partitionCount)
	for p := range c.input {
		now := random.Int64N(20) - 30
		for i := range 1 + random.IntN(80) {
			now += random.Int64N(4)
			// Copies share a partition, or else which of them comes first would be chance.
			id := 1000*p + max(i-random.IntN(2)*random.IntN(6), 0)
			c.input[p] = append(c.input[p], event{id, string(rune('a' + random.IntN(4))), now - random.Int64N(2)*random.Int64N(16), p})
		}
	}
	return c
}

func (c windowCase) formatSteps() string {
	var text string
	if c.within > 0 {
		text += fmt.Sprintf("  - dedupe: {by: value.id, within: %dms}\n", c.within)
	}
	window := fmt.Sprintf("hopping: %dms, advance: %dms", c.length, c.advance)
	if c.gap > 0 {
		window = fmt.Sprintf("session: %dms", c.gap)
	} else if c.advance == c.length {
		window = fmt.Sprintf("tumbling: %dms", c.length)
	}
	sum := "sum(value.id)"
	if c.folds {
		sum = "'fold(0, acc + value.id)'"
	}
	text += fmt.Sprintf("  - aggregate: {by: value.key, emit: %s, window: {%s, grace: %dms, time: value.time}, value: {n: count(), sum: %s, first: first(value.time)}}\n",
		c.emit, window, c.grace, sum)
	if c.longer > 0 {
		text += fmt.Sprintf("  - id: longer\n    aggregate: {window: {tumbling: %dms, grace: 0s}, value: sum(value.sum)}\n", c.longer)
	}
	return text
}

func floorTo(n, unit int64) int64 { return n - (n%unit+unit)%unit }

// predict follows the rules as the manual gives them, one partition after another.
func (c windowCase) predict() (results map[windowKey]string, late, open int) {
	windows, low := map[windowKey][]event{}, int64(math.MaxInt64)
	for _, events := range c.input {
		watermark, kept := int64(math.MinInt64), []event{}
		for _, e := range events {
			watermark = max(watermark, e.time)
			if c.within > 0 && slices.ContainsFunc(kept, func(k event) bool {
				return k.id == e.id && max(k.time-e.time, e.time-k.time) < c.within && floorTo(k.time, c.within)+3*c.within > watermark
			}) {
				continue
			}
			if kept = append(kept, e); c.assign(windows, e, watermark-c.grace) {
				late++
			}
		}
		low = min(low, watermark)
	}
	results, longer := map[windowKey]string{}, map[windowKey]int{}
	for w, events := range windows {
		closed, last := w.End <= low-c.grace, w.End-1
		if c.gap > 0 {
			closed, last = w.End+c.gap < low-c.grace, w.End
		}
		sum := 0
		for _, e := range events {
			sum += e.id
		}
		if !closed {
			open++
		}
		switch first := slices.MinFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) }); {
		case c.emit == "final" && !closed:
		case c.longer > 0:
			longer[windowKey{w.key, record.Window{Start: floorTo(last, c.longer), End: floorTo(last, c.longer) + c.longer}}] += sum
		default:
			results[w] = fmt.Sprintf(`{"n":%d,"sum":%d,"first":%d}`, len(events), sum, first.time)
		}
	}
	for w, sum := range longer {
		if w.End <= low-c.grace-c.gap {
			results[w] = fmt.Sprint(sum)
		}
	}
	return results, late, open
}

func (c windowCase) assign(windows map[windowKey][]event, e event, closed int64) (late bool) {
	if c.gap == 0 {
		for start := floorTo(e.time, c.advance); start+c.length > e.time; start -= c.advance {
			if w := (windowKey{e.key, record.Window{Start: start, End: start + c.length}}); w.End > closed {
				windows[w] = append(windows[w], e)
			} else {
				late = true
			}
		}
		return late
	}
	if e.time < closed {
		return true
	}
	joined, events := windowKey{e.key, record.Window{Start: e.time, End: e.time}}, []event{e}
	for w, others := range windows {
		if w.key == e.key && w.Start-c.gap <= e.time && e.time <= w.End+c.gap {
			joined.Start, joined.End, events = min(joined.Start, w.Start), max(joined.End, w.End), append(events, others...)
			delete(windows, w)
		}
	}
	windows[joined] = events
	return false
}

func TestWindows(t *testing.T) {
	Run(t, func(random *rand.Rand, partitionCount int) Case {
		c, input := drawWindowCase(random, partitionCount), make([][]string, partitionCount)
		for partition, events := range c.input {
			for _, e := range events {
				input[partition] = append(input[partition], fmt.Sprintf(`{"id":%d,"key":%q,"time":%d}`, e.id, e.key, e.time))
			}
		}
		return Case{Steps: c.formatSteps(), Components: []pipelines.Component{aggregate.Step, dedupe.Step}, Input: input, Verify: c.verify}
	})
}

func (c windowCase) verify(t *testing.T, result *Result) {
	actual, ids := map[windowKey]string{}, map[string]bool{}
	for _, r := range result.Output {
		w, id := windowKey{string(r.Key.Data), *r.EventTime.Window}, string(r.AppendID(nil))
		if _, known := actual[w]; known && c.emit == "final" || !known && r.Value.IsNil() || ids[id] {
			t.Fatalf("%v came twice, or was retracted before it came, or has the id of another", w)
		}
		if actual[w], ids[id] = string(r.Value.Data), true; r.Value.IsNil() {
			delete(actual, w)
		}
	}
	expected, lateCount, openCount := c.predict()
	if !maps.Equal(actual, expected) || len(result.DeadLetters) != lateCount {
		t.Fatalf("got %d late and %v\nexpected %d late and %v", len(result.DeadLetters), actual, lateCount, expected)
	}
	if result.State == nil {
		return
	}
	step := slices.IndexFunc(result.Pipeline.Steps, func(n *pipelines.Node) bool { return n.ID == "aggregate" })
	windowCount, decoder := 0, result.Pipeline.Steps[step].Stateful().NewStateDecoder()
	for storedKey := range result.State["aggregate"] {
		if _, ok := decoder.DecodeKey([]byte(storedKey)); ok {
			windowCount++
		}
	}
	// Each window may have a timer, and each shuffle partition has its watermarks.
	const maxShufflePartitionCount = 4
	if otherCount := len(result.State["aggregate"]) - windowCount; windowCount != openCount || otherCount > maxShufflePartitionCount+openCount {
		t.Fatalf("the state has %d windows and %d other keys, and %d windows are open", windowCount, otherCount, openCount)
	}
}
