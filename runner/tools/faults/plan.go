//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// A fault is one step of a plan.
type fault struct {
	*kind
	// target is the index of an instance: the one that is away for a join, else a running one.
	target int
	// random is the fault's own, so that what it draws cannot change the others.
	random *rand.Rand
}

func (f fault) within(d time.Duration) time.Duration { return time.Duration(f.random.Int64N(int64(d))) }

// planFaults draws n faults from shuffled pools. The first pool has each kind once, and
// the others as often as its weight. At most one instance is away at a time.
func planFaults(seed uint64, n int) []fault {
	const none = -1
	var (
		random = rand.New(rand.NewPCG(seed, 0))
		pool   = slices.Clone(kinds)
		away   = none
		faults []fault
	)
	for len(faults) < n {
		if len(pool) == 0 {
			for _, k := range kinds {
				pool = append(pool, slices.Repeat([]*kind{k}, k.weight)...)
			}
		}
		i, target := random.IntN(len(pool)), random.IntN(instanceCount)
		switch k := pool[i]; {
		case k == leave && away == none:
			away = target
		case k == join && away != none:
			target, away = away, none
		case k == leave || k == join || target == away:
			continue
		}
		faults = append(faults, fault{pool[i], target, rand.New(rand.NewPCG(seed, random.Uint64()))})
		pool = slices.Delete(pool, i, i+1)
	}
	return faults
}
