package aggregate

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pipectl/pipectl/pipelines/record"
)

func TestSessionIndexActsAsASortedList(t *testing.T) {
	random, index := rand.New(rand.NewPCG(1, 2)), newSessionIndex(nil)
	var expected []session
	maxRunCount := 0
	for round := range int64(6000) {
		hasExpired := func(current session) bool { return current.End < 10*round }
		index.removeWhile(hasExpired)
		expected = slices.DeleteFunc(expected, hasExpired)

		start := 10*round + random.Int64N(100_000)
		joined := session{Window: record.Window{Start: start, End: start + random.Int64N(1<<random.IntN(7))}}
		own := joined.Window
		at, parts := index.find(own.Start, own.End)
		for _, part := range parts {
			joined.Window = coverWindows(joined.Window, part.Window)
		}
		index.replace(at, joined)

		expected = slices.DeleteFunc(expected, func(current session) bool { return current.Start <= own.End && own.Start <= current.End })
		i, _ := slices.BinarySearchFunc(expected, joined, func(a, b session) int { return cmp.Compare(a.Start, b.Start) })
		expected = slices.Insert(expected, i, joined)
		if maxRunCount = max(maxRunCount, len(index.runs)); round%500 == 499 {
			got := slices.Collect(index.backward)
			if slices.Reverse(got); !slices.Equal(got, expected) || index.size != len(expected) {
				t.Fatalf("round %d: %d sessions, counted as %d, are not the %d expected", round, len(got), index.size, len(expected))
			}
			if round%1000 == 999 {
				index = newSessionIndex(got)
			}
		}
	}
	if maxRunCount < 4 {
		t.Errorf("the sessionIndex had only %d runs", maxRunCount)
	}
}
