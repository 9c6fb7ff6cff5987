package stateful

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// An EntryProcessor is the logic of an operator that may cache state within an epoch.
// Its errors stop the pipeline.
type EntryProcessor interface {
	ProcessEntry(ctx context.Context, p *Partition, e *Entry) error
	// FireTimer is called for a timer that has expired, and was just deleted. The timer's
	// bytes are valid only during the call.
	FireTimer(ctx context.Context, p *Partition, timer Timer) error
	// Flush stores and emits what has changed, and drops every reference to a partition.
	Flush(ctx context.Context) error
}

// A TimerCache has timers that the processor has not flushed yet. Those that expire fire
// from memory, so in a backlog most windows reach neither the store nor the changelog.
type TimerCache interface {
	// VisitCachedTimers visits them all. Timers of equal time fire in the order of their ids.
	VisitCachedTimers(visit func(p *Partition, fireTime int64, id int))
	// FireCachedTimer must also delete the stored version of the timer, if there is one.
	FireCachedTimer(ctx context.Context, id int) error
}

type cachedTimer struct {
	time int64
	id   int
}

// OperatorOptions configure [NewOperator].
type OperatorOptions struct {
	Header FormatHeader
	// DefersFlush keeps the processor's cache from one epoch to the next, until the input
	// ends. It is for a step that emits and commits nothing before then.
	DefersFlush bool
	// UsesEventTime must be as for the step's [BatchWriter]. The other options need it.
	UsesEventTime bool
	// Grace is the milliseconds by which the watermark trails that of the input.
	Grace int64
	// Lag is how much earlier than its fire time minus 1 a timer's result may be timestamped.
	Lag int64
	// TimersEmit is set unless timers only delete state, which costs less of the budget.
	TimersEmit bool
	// TimerCache may be nil.
	TimerCache TimerCache
}

// silentTimersPerResult is how many timers that emit nothing count as one result.
const silentTimersPerResult = 16

// NewOperator returns an operator that decodes shuffle batches, tracks each partition's
// watermark and fires its timers.
func NewOperator(processor EntryProcessor, options OperatorOptions) pipelines.Operator {
	return &operator{OperatorOptions: options, processor: processor, reader: batchReader{usesEventTime: options.UsesEventTime}}
}

type operator struct {
	OperatorOptions
	processor EntryProcessor
	// partitions has those that got a batch in the epoch.
	partitions []*Partition
	reader     batchReader
	entry      Entry
	stored     timerReader
}

func wrapPartitionError(partition int32, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("partition %d of the state: %w", partition, err)
}

func (o *operator) ProcessBatch(ctx context.Context, batch pipelines.ShuffleBatch) error {
	return wrapPartitionError(batch.Partition, o.processBatch(ctx, batch))
}

func (o *operator) processBatch(ctx context.Context, batch pipelines.ShuffleBatch) error {
	data, err := o.Header.Strip(batch.Data)
	if err != nil {
		return err
	}
	p, err := o.loadPartition(batch)
	if err != nil {
		return err
	}
	if o.reader.reset(data); o.UsesEventTime {
		switch o.reader.Uint() {
		case entryBatch:
		case watermarkBatch:
			p.hasUpdate = true
			p.tracker.applyUpdate(readUpdate(&o.reader.Reader), o.Grace)
			return o.reader.Err()
		default:
			return wire.ErrCorrupt
		}
	}
	for err = o.reader.Err(); err == nil && o.reader.More(); {
		if err = o.reader.readEntry(&o.entry); err == nil {
			err = o.processor.ProcessEntry(ctx, p, &o.entry)
		}
	}
	return err
}

func (o *operator) loadPartition(batch pipelines.ShuffleBatch) (*Partition, error) {
	if i := slices.IndexFunc(o.partitions, func(p *Partition) bool { return p.Index == batch.Partition }); i >= 0 {
		return o.partitions[i], nil
	}
	p := &Partition{Index: batch.Partition, Store: batch.Store, tracker: watermarkTracker{watermark: record.NoTime}}
	if o.UsesEventTime {
		if err := p.tracker.load(p.Store, o.Header); err != nil {
			return nil, err
		}
	}
	o.partitions = append(o.partitions, p)
	return p, nil
}

func (o *operator) hasInputEnded() bool {
	return slices.ContainsFunc(o.partitions, func(p *Partition) bool { return p.Watermark() == EndOfTime })
}

func (o *operator) isDeferring() bool { return o.DefersFlush && !o.hasInputEnded() }

func (o *operator) Flush(ctx context.Context) error {
	switch {
	case o.isDeferring():
		return nil
	case o.TimerCache == nil || o.hasInputEnded(): // results then come in key order, which only the store has
		return o.processor.Flush(ctx)
	}
	o.TimerCache.VisitCachedTimers(func(p *Partition, fireTime int64, id int) {
		if fireTime <= p.Watermark() {
			p.cachedTimers = append(p.cachedTimers, cachedTimer{fireTime, id})
		}
	})
	for _, p := range o.partitions {
		slices.SortFunc(p.cachedTimers, func(a, b cachedTimer) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.id, b.id)) })
	}
	return nil
}

func (o *operator) AdvanceWatermark(ctx context.Context, budget int, _ bool) (all []pipelines.Progress, _ error) {
	if o.isDeferring() {
		return nil, nil
	}
	for _, p := range o.partitions {
		if !p.hasUpdate {
			continue
		}
		progress, err := o.fireTimers(ctx, p, budget)
		if err != nil {
			return nil, wrapPartitionError(p.Index, err)
		}
		all = append(all, progress)
	}
	clear(o.partitions)
	o.partitions = o.partitions[:0]
	return all, o.processor.Flush(ctx)
}

// fireTimers merges p's cached timers with its stored ones, and saves its watermark.
func (o *operator) fireTimers(ctx context.Context, p *Partition, budget int) (pipelines.Progress, error) {
	progress, stored := pipelines.Progress{Partition: p.Index, Watermark: p.Watermark() - o.Lag}, &o.stored
	err := stored.readEarliest(p)
	for firedCount := 1; err == nil && (stored.expired || len(p.cachedTimers) > 0); firedCount++ {
		fireTime := stored.timer.Time
		isCached := len(p.cachedTimers) > 0 && (!stored.expired || p.cachedTimers[0].time <= fireTime)
		if isCached {
			fireTime = p.cachedTimers[0].time
		}
		if progress.EmittedCount == budget {
			progress.Watermark, progress.Unfinished = fireTime-1-o.Lag, true
			break
		}
		if isCached {
			err, p.cachedTimers = o.TimerCache.FireCachedTimer(ctx, p.cachedTimers[0].id), p.cachedTimers[1:]
		} else if err = p.PutTimer(ctx, fireTime, stored.timer.Key, nil); err == nil {
			err = o.processor.FireTimer(ctx, p, stored.timer)
		}
		// A cached timer can only have deleted a stored one of its own time.
		if err == nil && stored.expired && stored.timer.Time == fireTime {
			err = stored.readEarliest(p)
		}
		if o.TimersEmit || firedCount%silentTimersPerResult == 0 {
			progress.EmittedCount++
		}
	}
	if err != nil {
		return progress, err
	}
	return progress, p.tracker.save(ctx, p.Store, o.Header)
}
