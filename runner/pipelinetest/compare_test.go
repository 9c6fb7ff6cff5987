package pipelinetest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// mostPairs tries every way to pair the expected records from w on.
func mostPairs(fits [][]bool, w int, taken map[int]bool, after int, ordered bool) int {
	if w == len(fits) {
		return 0
	}
	most := mostPairs(fits, w+1, taken, after, ordered)
	for g, fit := range fits[w] {
		if fit && !taken[g] && (!ordered || g > after) {
			taken[g] = true
			most = max(most, 1+mostPairs(fits, w+1, taken, g, ordered))
			taken[g] = false
		}
	}
	return most
}

func TestMisfitsAreAsFewAsCanBe(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		_ = seed.Value.Set("1") // the same cases every time
	}
	rapid.Check(t, func(t *rapid.T) {
		got, ordered := rapid.IntRange(0, 5).Draw(t, "got"), rapid.Bool().Draw(t, "ordered")
		fits := rapid.SliceOfN(rapid.SliceOfN(rapid.Bool(), got, got), 0, 5).Draw(t, "fits")
		find := misfitsInAnyOrder
		if ordered {
			find = misfitsInOrder
		}
		wantPaired, gotPaired := len(fits), got
		for _, p := range find(fits, got) {
			if p.expected != none {
				wantPaired--
			}
			if p.got != none {
				gotPaired--
			}
			if p.expected != none && p.got != none && fits[p.expected][p.got] {
				t.Fatalf("%v fits, and is reported", p)
			}
		}
		if most := mostPairs(fits, 0, map[int]bool{}, none, ordered); wantPaired != most || gotPaired != most {
			t.Fatalf("%d expected and %d real records are paired, want %d", wantPaired, gotPaired, most)
		}
	})
}
