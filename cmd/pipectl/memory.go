package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The garbage that may pile up between collections is leastGarbage, or this
// share of the live heap if that is more. Go's own rule, as much as is live,
// collects too often for a pipeline without state, and doubles one that has much.
const (
	leastGarbage        = 32 << 20
	leastGarbagePercent = 35
)

// tuneGarbageCollector does nothing if GOGC is set. GOMEMLIMIT applies either way.
func tuneGarbageCollector() {
	if os.Getenv("GOGC") == "" {
		setGarbageLimit([]metrics.Sample{{Name: "/gc/heap/live:bytes"}})
	}
}

// setGarbageLimit runs again after each collection.
func setGarbageLimit(live []metrics.Sample) {
	const smallestHeap = 4 << 20 // the runtime counts a smaller one as this
	metrics.Read(live)
	debug.SetGCPercent(int(max(100*leastGarbage/max(live[0].Value.Uint64(), smallestHeap), leastGarbagePercent)))
	runtime.AddCleanup(new([64]byte), setGarbageLimit, live)
}
