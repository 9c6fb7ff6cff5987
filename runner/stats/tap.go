package stats

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

// tapBytes bounds the records that wait for one watcher, but for the last.
const tapBytes = 8 << 20

// A Tap lets others sample the records at one place. Each watcher has an
// allowance for each second. When none is left, an offer is one load of a flag.
type Tap struct {
	hasCapacity atomic.Bool

	// mu is never held while waiting.
	mu       sync.Mutex
	watchers []*watcher
}

type watcher struct {
	// samples has room for the whole allowance.
	samples        chan record.Record
	records, bytes int
}

func (w *watcher) hasAllowance() bool { return w.records > 0 && w.bytes > 0 }

// Offer copies r to those who want it. It never waits for them.
func (t *Tap) Offer(r *record.Record) {
	if t.hasCapacity.Load() {
		t.distribute(r)
	}
}

// OfferAll is Offer for a batch.
func (t *Tap) OfferAll(records []record.Record) {
	for i := 0; i < len(records) && t.hasCapacity.Load(); i++ {
		t.distribute(&records[i])
	}
}

func (t *Tap) distribute(r *record.Record) {
	t.change(func() {
		for _, w := range t.watchers {
			if w.hasAllowance() {
				w.records, w.bytes = w.records-1, w.bytes-r.Size()
				w.samples <- *r
			}
		}
	})
}

func (t *Tap) change(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
	t.hasCapacity.Store(slices.ContainsFunc(t.watchers, (*watcher).hasAllowance))
}

// Watch calls opened, and then show with the first perSecond records of each
// second, until show fails or ctx ends. A slow show only gets fewer.
func (t *Tap) Watch(ctx context.Context, perSecond int, opened func(), show func(*record.Record) error) error {
	w := &watcher{samples: make(chan record.Record, perSecond), records: perSecond, bytes: tapBytes}
	t.change(func() { t.watchers = append(t.watchers, w) })
	defer t.change(func() { t.watchers = slices.DeleteFunc(t.watchers, func(other *watcher) bool { return other == w }) })
	opened()

	for seconds := time.Tick(time.Second); ; {
		select {
		case r := <-w.samples:
			if err := show(&r); err != nil {
				return err
			}
		case <-seconds:
			t.change(func() {
				if len(w.samples) == 0 {
					w.records, w.bytes = perSecond, tapBytes
				}
			})
		case <-ctx.Done():
			// What was sampled last is still worth showing.
			for range len(w.samples) {
				if err := show(new(<-w.samples)); err != nil {
					return err
				}
			}
			return nil
		}
	}
}
