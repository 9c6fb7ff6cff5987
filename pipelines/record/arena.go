package record

import "bytes"

const (
	arenaChunk = 64 << 10
	// arenaLarge is the size from which a value gets memory of its own.
	arenaLarge = arenaChunk / 8
)

// An Arena gives small values a home without an allocation for each. It never
// reuses memory: the garbage collector frees a chunk with its last value.
// The zero Arena is ready for use by one goroutine.
type Arena struct {
	free []byte
}

// Copy returns a copy of data that is never reused, and never nil.
func (a *Arena) Copy(data []byte) []byte { return a.Join(data) }

// Join is Copy for data that comes in parts.
func (a *Arena) Join(parts ...[]byte) []byte {
	n := 0
	for _, part := range parts {
		n += len(part)
	}
	if n >= arenaLarge {
		return bytes.Join(parts, nil)[:n:n] // which does not zero the memory first
	}
	kept := a.allocate(n)
	for _, part := range parts {
		kept = append(kept, part...)
	}
	return kept
}

// allocate returns an empty slice of capacity n.
func (a *Arena) allocate(n int) []byte {
	if n >= arenaLarge {
		return make([]byte, 0, n)
	}
	if n > len(a.free) || a.free == nil {
		a.free = make([]byte, arenaChunk)
	}
	allocated := a.free[:0:n]
	a.free = a.free[n:]
	return allocated
}
