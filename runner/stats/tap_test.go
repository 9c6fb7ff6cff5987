package stats

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestTapNeverWaitsForAWatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			tap  Tap
			seen []int64
		)
		ctx, leave := context.WithCancel(t.Context())
		watch := func(show func(*record.Record)) {
			_ = tap.Watch(ctx, 2, func() {}, func(r *record.Record) error { show(r); return nil })
		}
		go watch(func(*record.Record) { <-ctx.Done() })
		go watch(func(r *record.Record) { seen = append(seen, r.Offset) })
		time.Sleep(time.Second / 2)
		for second := range int64(3) {
			for i := range int64(100) {
				tap.Offer(&record.Record{Position: record.Position{Offset: 100*second + i}})
			}
			if tap.hasCapacity.Load() {
				t.Error("records are still sampled when the allowances are spent")
			}
			time.Sleep(time.Second)
		}
		leave()
		synctest.Wait()
		if want := []int64{0, 1, 100, 101, 200, 201}; !slices.Equal(seen, want) {
			t.Errorf("got the offsets %v, want %v", seen, want)
		}
		if tap.hasCapacity.Load() {
			t.Error("records are still sampled when no one watches")
		}
	})
}
