//go:build unix

package main

import (
	"slices"
	"testing"
)

func TestAShortPlanHasEachKindOnce(t *testing.T) {
	for seed := range uint64(20) {
		faults := planFaults(seed, len(kinds))
		for _, k := range kinds {
			if !slices.ContainsFunc(faults, func(f fault) bool { return f.kind == k }) {
				t.Errorf("seed %d lacks %q", seed, k.name)
			}
		}
	}
}

func TestOnlyAJoinPicksTheInstanceThatIsAway(t *testing.T) {
	for seed := range uint64(20) {
		var away [instanceCount]bool
		for n, f := range planFaults(seed, 300) {
			if away[f.target] != (f.kind == join) || f.kind == leave && slices.Contains(away[:], true) {
				t.Fatalf("seed %d, fault %d: %q picks instance %d, and those away are %v", seed, n, f.name, f.target, away)
			}
			away[f.target] = f.kind == leave
		}
	}
}

func TestTheSeedFixesThePlan(t *testing.T) {
	same := func(a, b fault) bool {
		return a.kind == b.kind && a.target == b.target && a.random.Uint64() == b.random.Uint64()
	}
	if !slices.EqualFunc(planFaults(1, 50), planFaults(1, 50), same) {
		t.Error("one seed gave two plans")
	}
	if slices.EqualFunc(planFaults(1, 50), planFaults(2, 50), same) {
		t.Error("two seeds gave one plan")
	}
}
