package steps

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/pipectl/pipectl/pipelines"
)

// Throttle is the throttle step.
var Throttle = pipelines.DefineStep(pipelines.Doc{
	Name: "throttle",
	Text: "Limits the rate of records by holding the source back. Records pass evenly, not in a burst at the " +
		"start of each period. The limit applies to each running copy of the pipeline.",
	Example: `throttle: {rate: 100, per: 1s}`,
}, newThrottle)

type throttleConfig struct {
	Rate int           `yaml:"rate" required:"true" min:"1" doc:"How many records pass in each period."`
	Per  time.Duration `yaml:"per" default:"1s" min:"1ms" doc:"The period."`
}

// throttleTick is how much time's worth of records passes at once: little enough
// to look even, and enough that a high rate does not cost a timer for each record.
const throttleTick = 20 * time.Millisecond

type throttle struct{ limiter *rate.Limiter }

func newThrottle(_ *pipelines.Builder, config *throttleConfig) (pipelines.Step, error) {
	perSecond := float64(config.Rate) / config.Per.Seconds()
	burst := min(max(perSecond*throttleTick.Seconds(), 1), math.MaxInt32)
	return throttle{rate.NewLimiter(rate.Limit(perSecond), int(burst))}, nil
}

// Admit does not use the limiter's Wait, which fails at once if ctx has a
// deadline that is too near.
func (t throttle) Admit(ctx context.Context, n int) (int, error) {
	n = min(n, t.limiter.Burst())
	reservation := t.limiter.ReserveN(time.Now(), n)
	delay := reservation.Delay()
	if delay == 0 {
		return n, nil
	}
	select {
	case <-time.After(delay):
		return n, nil
	case <-ctx.Done():
		reservation.Cancel()
		return 0, ctx.Err()
	}
}

// PreservesRecords implements [pipelines.RecordPreserver].
func (throttle) PreservesRecords() {}
