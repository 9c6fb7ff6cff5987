package aggregate

import (
	"slices"
	"sort"
)

// runLength is where a run of a sessionIndex is split.
const runLength = 512

// A sessionIndex holds one key's sessions in order of time. It is cut into runs, so
// that input in any order moves only a few of them for each record.
type sessionIndex struct {
	// runs has no empty one, unless that is the only one.
	runs [][]session
	size int
}

func newSessionIndex(sessions []session) sessionIndex {
	if len(sessions) <= runLength {
		return sessionIndex{[][]session{sessions}, len(sessions)}
	}
	return sessionIndex{slices.Collect(slices.Chunk(sessions, runLength)), len(sessions)}
}

// removeWhile removes the first sessions for which hasExpired is true.
func (x *sessionIndex) removeWhile(hasExpired func(session) bool) {
	for run := x.runs[0]; len(run) > 0 && hasExpired(run[0]); run = x.runs[0] {
		if x.runs[0], x.size = run[1:], x.size-1; len(run) == 1 && len(x.runs) > 1 {
			x.runs = x.runs[1:]
		}
	}
}

// A indexRange is runs[run][from:to].
type indexRange struct{ run, from, to int }

// find returns the sessions that overlap [start, end], or the position for one.
func (x *sessionIndex) find(start, end int64) (indexRange, []session) {
	r := sort.Search(len(x.runs)-1, func(i int) bool { return x.runs[i][len(x.runs[i])-1].End >= start })
	for r+1 < len(x.runs) && x.runs[r+1][0].Start <= end {
		x.runs[r] = append(x.runs[r], x.runs[r+1]...)
		x.runs = slices.Delete(x.runs, r+1, r+2)
	}
	run := x.runs[r]
	from := sort.Search(len(run), func(i int) bool { return run[i].End >= start })
	to := sort.Search(len(run), func(i int) bool { return run[i].Start > end })
	return indexRange{r, from, to}, run[from:to]
}

// replace substitutes merged for the sessions that were last found.
func (x *sessionIndex) replace(found indexRange, merged session) {
	run := slices.Replace(x.runs[found.run], found.from, found.to, merged)
	x.runs[found.run], x.size = run, x.size+1-(found.to-found.from)
	if half := len(run) / 2; len(run) > runLength {
		x.runs = slices.Replace(x.runs, found.run, found.run+1, run[:half:half], run[half:])
	}
}

// backward yields the sessions from the latest.
func (x *sessionIndex) backward(yield func(session) bool) {
	for _, run := range slices.Backward(x.runs) {
		for _, current := range slices.Backward(run) {
			if !yield(current) {
				return
			}
		}
	}
}
