package main

import (
	"fmt"
	"log/slog"
	"time"
)

// A measurement is the outcome of one trial.
type measurement struct {
	records int
	wall    time.Duration
	cpu     time.Duration // of the subject and its plugins, without jit
	jit     time.Duration // what a JVM spent compiling
	peakRSS int64         // bytes, over the processes' whole lives
	resumed time.Duration // after a restart, the part of wall until output came
	// median and p99 are latencies. wall and cpu are then those of the idle time that followed.
	median, p99 time.Duration
}

func (m measurement) perSecond() float64          { return float64(m.records) / m.wall.Seconds() }
func (m measurement) perCPUSecond() float64       { return float64(m.records) / m.cpu.Seconds() }
func (m measurement) peakMB() float64             { return float64(m.peakRSS) / 1e6 }
func (m measurement) jitShare() float64           { return m.jit.Seconds() / (m.cpu + m.jit).Seconds() }
func (m measurement) wallMillis() float64         { return float64(m.wall.Milliseconds()) }
func (m measurement) resumedMillis() float64      { return float64(m.resumed.Milliseconds()) }
func (m measurement) medianMillis() float64       { return float64(m.median.Milliseconds()) }
func (m measurement) p99Millis() float64          { return float64(m.p99.Milliseconds()) }
func (m measurement) cpuMillisPerSecond() float64 { return 1000 * m.cpu.Seconds() / m.wall.Seconds() }

func (m measurement) LogValue() slog.Value {
	if m.p99 > 0 {
		return slog.GroupValue(slog.Duration("median", m.median), slog.Duration("p99", m.p99), slog.Duration("idle_cpu", m.cpu))
	}
	if m.resumed > 0 {
		return slog.GroupValue(
			slog.Duration("resumed", m.resumed.Round(time.Millisecond)),
			slog.Duration("caught_up", m.wall.Round(time.Millisecond)),
		)
	}
	return slog.GroupValue(
		slog.Int("records", m.records),
		slog.Duration("wall", m.wall.Round(time.Millisecond)),
		slog.Duration("cpu", m.cpu),
		slog.Duration("jit", m.jit),
		slog.String("peak", fmt.Sprintf("%.0fMB", m.peakMB())),
	)
}
