package stateful

import "encoding/binary"

// The first byte of a stored key. An aggregate with no window has none: it stores the user's key.
const (
	// timerPrefix is followed by the fire time and the user's key.
	timerPrefix = iota
	// watermarkPrefix is the whole key of the partition's watermark tracker.
	watermarkPrefix
	// IndexPrefix is for keys whose layout is up to the step, such as a key's list of sessions.
	IndexPrefix
	// statePrefix is followed by the user's key.
	statePrefix
)

// TimerKeyOverhead is the number of bytes that [AppendTimerKey] puts before the user's key.
const TimerKeyOverhead = 9

var (
	timersStart, timersEnd = []byte{timerPrefix}, []byte{timerPrefix + 1}
	watermarkKey           = []byte{watermarkPrefix}
)

// AppendTimerKey appends the stored key of a timer. These sort by fireTime, and then by key.
func AppendTimerKey(dst []byte, fireTime int64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, timerPrefix), uint64(fireTime)^1<<63), key...)
}

// CutTimerKey is the inverse of [AppendTimerKey]. ok is false for any other stored key.
func CutTimerKey(storedKey []byte) (fireTime int64, key []byte, ok bool) {
	if len(storedKey) < TimerKeyOverhead || storedKey[0] != timerPrefix {
		return 0, nil, false
	}
	return int64(binary.BigEndian.Uint64(storedKey[1:]) ^ 1<<63), storedKey[TimerKeyOverhead:], true
}

// FloorTime returns the last multiple of period that is not after millis, which may be negative.
func FloorTime(millis, period int64) int64 {
	remainder := millis % period
	if remainder < 0 {
		remainder += period
	}
	return millis - remainder
}
