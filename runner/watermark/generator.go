package watermark

import (
	"context"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/stats"
)

const (
	// resumeDelay is how long a partition that stops being idle holds its watermark back. A
	// burst after a pause reaches all partitions, and the first to be read must not make the
	// records of the others late.
	resumeDelay = 5 * time.Second
	// probeTimeout bounds asking whether partitions are read to their ends.
	probeTimeout = 3 * time.Second
)

// A generator follows the watermarks of the partitions of one source that this instance
// owns, and decides which are idle. It runs only while the stages that advance them are empty.
type generator struct {
	*pipelines.WatermarkStrategy
	source pipelines.SourcePartitions
	stats  *stats.Node
	// once is set for a run that will not be there to see time pass.
	once       bool
	partitions map[*record.SourcePartition]*partitionState
	probedAt   time.Time
	// pending has the changes that are not yet broadcast.
	pending []pipelines.PartitionWatermark
}

type partitionState struct {
	*record.SourcePartition
	// broadcastTime is the watermark that was last broadcast.
	broadcastTime int64
	// inactiveSince is since when the partition is known to have brought nothing, and
	// resumedAt is when it stopped being idle.
	inactiveSince, resumedAt time.Time
}

// getPollInterval returns how often poll must run while nothing is read.
func (g *generator) getPollInterval() time.Duration { return min(g.Idle/4, time.Second) }

// poll adds the changes since the last call to pending.
func (g *generator) poll(ctx context.Context) {
	now := time.Now()
	owned := g.source.ListOwned()
	current := make(map[*record.SourcePartition]*partitionState, len(owned))
	var inactive []*record.SourcePartition
	probe := g.once || now.Sub(g.probedAt) >= g.getPollInterval()
	for _, partition := range owned {
		p := g.partitions[partition]
		if p == nil {
			p = g.addPartition(partition, now)
		}
		current[partition] = p
		// What resumed one partition may have reached the others.
		probe = g.updatePartition(p, now) || probe
		if now.Sub(p.inactiveSince) >= g.Idle && (!p.Watermark.Idle || !g.once) {
			inactive = append(inactive, partition)
		}
	}
	g.partitions = current
	g.publishStats()
	if len(inactive) > 0 && probe {
		g.probedAt = now
		g.probeIdleness(ctx, inactive, now)
	}
}

func (g *generator) publishStats() {
	watermarks := make([]stats.Watermark, 0, len(g.partitions))
	for partition := range g.partitions {
		if time := partition.Watermark.Time; time != record.NoTime {
			watermarks = append(watermarks, stats.Watermark{Topic: partition.Name, Partition: partition.Partition, Time: time})
		}
	}
	g.stats.Watermarks.Store(&watermarks)
}

// addPartition reports a partition as not idle, since records may have come for it while
// no instance was reading.
func (g *generator) addPartition(partition *record.SourcePartition, now time.Time) *partitionState {
	p := &partitionState{SourcePartition: partition, broadcastTime: record.NoTime, inactiveSince: now, resumedAt: now.Add(-resumeDelay)}
	watermark := partition.Watermark
	if watermark.LastRecordTime == 0 {
		watermark.LastRecordTime = now.UnixMilli()
	}
	if g.once {
		p.inactiveSince = time.UnixMilli(watermark.LastRecordTime)
	}
	if watermark.Idle = false; watermark.MayBeLate {
		p.resumedAt = now
	}
	if g.isPastResumeDelay(p, now) {
		p.broadcastTime = watermark.Time
	}
	g.addPending(p, 0)
	return p
}

// isPastResumeDelay holds at once for the unnamed stream, which is a task's only partition.
func (g *generator) isPastResumeDelay(p *partitionState, now time.Time) bool {
	return g.once || p.Name == "" || now.Sub(p.resumedAt) >= min(resumeDelay, g.Idle/2)
}

func (g *generator) updatePartition(p *partitionState, now time.Time) (resumed bool) {
	watermark := p.Watermark
	resumed = watermark.HasNewRecords && watermark.Idle
	if watermark.HasNewRecords {
		watermark.HasNewRecords, watermark.Idle, watermark.LastRecordTime, p.inactiveSince = false, false, now.UnixMilli(), now
	}
	if resumed {
		p.resumedAt = now
	}
	watermark.MayBeLate = watermark.Idle || now.Sub(p.resumedAt) < resumeDelay
	if advanced := watermark.Time != p.broadcastTime && g.isPastResumeDelay(p, now); advanced || resumed {
		if advanced {
			p.broadcastTime = watermark.Time
		}
		g.addPending(p, 0)
	}
	return resumed
}

// probeIdleness declares idle those of the inactive partitions that are read to their ends.
// The others are not idle, even if they were: behind a slow step, records can wait for
// longer than resumeDelay.
func (g *generator) probeIdleness(ctx context.Context, inactive []*record.SourcePartition, now time.Time) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	atEnd, err := g.source.FindReadToEnd(ctx, inactive)
	if err != nil {
		// In an outage producers are silent too, and need time to come back.
		for _, p := range g.partitions {
			p.inactiveSince = time.Now()
		}
	}
	for _, partition := range inactive {
		switch p, watermark := g.partitions[partition], partition.Watermark; {
		case atEnd[partition] && g.AdvanceWhenIdle:
			watermark.Idle, watermark.MayBeLate = true, true
			g.addPending(p, max(now.UnixMilli()-watermark.LastRecordTime, 0))
		case atEnd[partition] != watermark.Idle:
			watermark.Idle, watermark.MayBeLate, p.resumedAt = atEnd[partition], true, now
			g.addPending(p, 0)
		}
	}
}

func (g *generator) addPending(p *partitionState, idleAdvance int64) {
	g.source.IncludeInCommit(p.SourcePartition)
	g.pending = append(g.pending, pipelines.PartitionWatermark{
		Stream: p.Name, Partition: p.Partition, Time: p.broadcastTime, Idle: p.Watermark.Idle, IdleAdvance: idleAdvance,
	})
}
