package stateful

import (
	"math"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

func TestWatermarkOfSeveralStreams(t *testing.T) {
	type watermarks = []pipelines.PartitionWatermark
	const topic, source, step = "orders", "source:file", "step:window"
	for name, c := range map[string]struct {
		inputs   watermarks
		expected int64
	}{
		"one has not reported": {watermarks{{Stream: topic, Time: 5}, {Stream: source, Time: 7}}, record.NoTime},
		"all active":           {watermarks{{Stream: topic, Time: 5}, {Stream: source, Time: 7}, {Stream: step, Time: 6}}, 5},
		"lowest is idle":       {watermarks{{Stream: topic, Time: 5, Idle: true}, {Stream: source, Time: 7}, {Stream: step, Time: 6}}, 6},
		"unlisted stream":      {watermarks{{Stream: "", Time: 1}, {Stream: topic, Time: 5}, {Stream: source, Time: 7}, {Stream: step, Time: 6}}, 5},
		"ended beside active":  {watermarks{{Stream: topic, Time: 5}, {Stream: source, Time: math.MaxInt64}, {Stream: step, Time: EndOfTime}}, 5},
		"ended beside idle": {
			watermarks{{Stream: topic, Time: 5, Idle: true, IdleAdvance: 3}, {Stream: source, Time: EndOfTime}, {Stream: step, Time: EndOfTime - 100}}, 8,
		},
		"all ended": {watermarks{{Stream: topic, Time: EndOfTime}, {Stream: source, Time: math.MaxInt64}, {Stream: step, Time: EndOfTime}}, EndOfTime},
	} {
		// Each stream reports by itself, through the encoding.
		tracker := watermarkTracker{watermark: record.NoTime}
		for i := range c.inputs {
			src := wire.NewReader(appendUpdate(nil, pipelines.WatermarkUpdate{
				PartitionCounts: map[string]int{topic: 1, source: 1, step: 1}, Watermarks: c.inputs[i : i+1],
			}))
			tracker.applyUpdate(readUpdate(&src), 0)
		}
		if tracker.watermark != c.expected {
			t.Errorf("%s: expected the watermark %d, got %d", name, c.expected, tracker.watermark)
		}
	}
}
