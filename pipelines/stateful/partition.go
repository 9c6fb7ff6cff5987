package stateful

import (
	"context"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A Partition is one partition of a step's state during one epoch. It is also the timer
// service: a timer is a stored value whose key sorts by fire time, so timers are committed,
// restored and spilled like any other state.
type Partition struct {
	Index int32
	Store pipelines.Store

	tracker watermarkTracker
	// hasUpdate is set when the epoch has brought a watermark update.
	hasUpdate bool
	// cachedTimers has the expired timers of a [TimerCache], in firing order.
	cachedTimers []cachedTimer
	keyBuffer    []byte
}

// A Timer fires once the watermark reaches its Time. A key has at most one for each time.
type Timer struct {
	Time       int64
	Key, Value []byte
}

// Watermark never decreases. Every timer up to it has expired, even if it has not fired yet.
// It is [record.NoTime] before the first update.
func (p *Partition) Watermark() int64 { return p.tracker.watermark }

// GetTimer returns a timer's value, or nil. It is valid until the store is next written.
func (p *Partition) GetTimer(fireTime int64, key []byte) ([]byte, error) {
	p.keyBuffer = AppendTimerKey(p.keyBuffer[:0], fireTime, key)
	return p.Store.Get(p.keyBuffer)
}

// PutTimer sets or replaces a timer. A nil value deletes it.
func (p *Partition) PutTimer(ctx context.Context, fireTime int64, key, value []byte) error {
	p.keyBuffer = AppendTimerKey(p.keyBuffer[:0], fireTime, key)
	return p.Store.Put(ctx, p.keyBuffer, value)
}

// A timerReader copies the earliest timer out of a store, into buffers that it reuses.
type timerReader struct {
	timer Timer
	// expired is set if timer is one, and the watermark has reached it.
	expired   bool
	watermark int64
	err       error
	// visit is copyTimer. Binding it for each scan would allocate.
	visit func(key, value []byte) bool
}

func (t *timerReader) readEarliest(p *Partition) error {
	if t.visit == nil {
		t.visit = t.copyTimer
	}
	t.expired, t.watermark, t.err = false, p.Watermark(), nil
	if err := p.Store.Scan(timersStart, timersEnd, t.visit); err != nil {
		return err
	}
	return t.err
}

func (t *timerReader) copyTimer(storedKey, value []byte) (more bool) {
	fireTime, key, ok := CutTimerKey(storedKey)
	if !ok {
		t.err = wire.ErrCorrupt
	} else if t.expired = fireTime <= t.watermark; t.expired {
		t.timer = Timer{fireTime, append(t.timer.Key[:0], key...), append(t.timer.Value[:0], value...)}
	}
	return false
}
