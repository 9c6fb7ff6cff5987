package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A generator returns the next input record. Equal shapes give equal sequences.
type generator func() *kgo.Record

// A dataShape describes an input.
type dataShape struct {
	seed       uint64
	recordSize int
	keys       int
	skew       float64
}

// or fills what the flags left open from a workload's defaults.
func (s dataShape) or(defaults dataShape) dataShape {
	s.recordSize = cmp.Or(s.recordSize, defaults.recordSize)
	s.keys = cmp.Or(s.keys, defaults.keys)
	if s.skew < 0 {
		s.skew = defaults.skew
	}
	return s
}

func (s dataShape) random() *rand.Rand { return rand.New(rand.NewPCG(s.seed, 0)) }

// keyPicker draws from [0, keys), key k in proportion to about 1/(k+1)^skew.
// It inverts the continuous power law, because [rand.Zipf] cannot do a skew of 1 or less.
func (s dataShape) keyPicker(random *rand.Rand) func() int {
	limit, power := float64(s.keys+1), 1-s.skew
	if power == 0 {
		span := math.Log(limit)
		return func() int { return min(int(math.Exp(random.Float64()*span)), s.keys) - 1 }
	}
	span := math.Pow(limit, power) - 1
	return func() int { return min(int(math.Pow(1+random.Float64()*span, 1/power)), s.keys) - 1 }
}

// eventTime is the timestamp of the nth record: one a millisecond from a fixed start.
func eventTime(n int64) time.Time { return time.UnixMilli(1_700_000_000_000 + n) }
