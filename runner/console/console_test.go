package console

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/runner/stats"
)

func TestSampling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var recent Recent
		handler := NewSamplingHandler(slog.NewTextHandler(&recent, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
				return slog.Attr{}
			}
			return a
		}}))
		log, seen := slog.New(handler), 0
		expect := func(expected string) {
			t.Helper()
			got, lines := "", recent.Lines()
			for _, line := range lines[:len(lines)-seen] {
				got = string(line) + got
			}
			if seen = len(lines); got != expected {
				t.Fatalf("got:\n%swant:\n%s", got, expected)
			}
		}
		for i := range 100 {
			log.Warn("m", "step", "a", "cause", i)
		}
		log.Warn("m", "step", "b")
		log.With("pipeline", "q").Warn("m", "step", "a")
		expect("msg=m step=a cause=0\nmsg=m step=a cause=1\nmsg=m step=a cause=2\nmsg=m step=b\nmsg=m pipeline=q step=a\n")

		time.Sleep(samplingPeriod + time.Second)
		log.Warn("m", "step", "a", "cause", 100)
		expect("msg=m step=a cause=99 times=97\n")
		time.Sleep(2 * samplingPeriod)
		log.Warn("m", "step", "a", "cause", 101)
		expect("msg=m step=a cause=100 times=1\nmsg=m step=a cause=101\n")

		for range 5 {
			log.Info("info")
			log.Warn("trail", "record", "r")
		}
		expect(strings.Repeat("msg=info\nmsg=trail record=r\n", 5))
		for range 5 {
			log.Error("last")
		}
		handler.Flush()
		expect(strings.Repeat("msg=last\n", 3) + "msg=last times=2\n")
	})
}

func TestBar(t *testing.T) {
	var b bar
	type numbers = map[*metrics.Metric]float64
	for i, step := range []struct {
		numbers  numbers
		read     int64
		expected string
	}{
		{numbers{metrics.RestoreOffsets: 100, metrics.RestoreLeft: 75, metrics.Lag: 9000}, 0, "p: restoring state █████░░░░░░░░░░░░░░░ 25%"},
		{numbers{metrics.Lag: 40000}, 0, "p: catching up ░░░░░░░░░░░░░░░░░░░░  0%"},
		{numbers{metrics.Lag: 24000}, 16000, "p: catching up ████████░░░░░░░░░░░░ 40%  16,000 records/s  2s left"},
		{numbers{metrics.Lag: 2000}, 40000, ""},
		{numbers{metrics.Lag: 20000}, 140000, ""}, // keeping up, at a high rate
		{numbers{metrics.FileBytes: 1000, metrics.FileBytesRead: 999}, 140000, "p: reading ███████████████████░ 99%"},
		{numbers{metrics.FileBytes: 0, metrics.FileBytesRead: 5}, 140000, ""}, // a named pipe
	} {
		var samples stats.Samples
		for m, n := range step.numbers {
			samples = append(samples, stats.Sample{Metric: m, Number: n})
		}
		if got := b.advance("p", samples, step.read, time.Unix(int64(i), 0)); got != step.expected {
			t.Errorf("step %d shows %q, expected %q", i, got, step.expected)
		}
	}
}

func TestStatusLineGivesWay(t *testing.T) {
	var terminal strings.Builder
	screen := NewScreen(&terminal, func() int { return 5 })
	write := func(text string) { _, _ = screen.Above(&terminal).Write([]byte(text)) }
	screen.show("123456")
	write("half")
	screen.show("no")
	write(" a line\n")
	screen.show("ab")
	screen.show("")
	if got, expected := terminal.String(), "\r1234\r\r    \rhalf a line\n\rab\r\r  \r"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}
