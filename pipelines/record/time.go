package record

// NoTime is before every event time, with room to subtract from.
const NoTime = -1 << 62

// A Window is a span of event time, in milliseconds since the epoch. End is
// part of a session, and not of any other window.
type Window struct{ Start, End int64 }

// An EventTime is what a step that goes by event time tells the steps after it
// about a record. Records share it, so it does not change.
type EventTime struct {
	// Watermark is the one by which the record is late or not.
	Watermark int64
	// MayBeLate is [Watermark.MayBeLate] of the record's partition.
	MayBeLate bool
	// Window is nil unless the record is a window's result, or was made from one.
	Window *Window
}

// A Watermark is how far event time has come in one source partition. While records
// are in the stages it belongs to the worker that has the partition's records,
// and between epochs to the engine.
type Watermark struct {
	// Time is the highest event time that the partition has shown.
	Time int64
	// HasNewRecords is set for each record that the partition brings.
	HasNewRecords bool
	// LastRecordTime is when it last brought one, by the wall clock, or zero.
	LastRecordTime int64
	// Idle is set while the partition holds no window back.
	Idle bool
	// MayBeLate is set while windows may have closed without the partition.
	MayBeLate bool
}

// Advance notes a record of that event time.
func (w *Watermark) Advance(eventTime int64) { w.Time, w.HasNewRecords = max(w.Time, eventTime), true }
