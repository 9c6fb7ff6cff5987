package stats

import (
	"slices"

	"github.com/pipectl/pipectl/pipelines"
)

// A Phase is what a pipeline is busy with.
type Phase string

// The phases. A pipeline goes back to Connecting after an abort, and to
// Restoring after a rebalance.
const (
	Starting   Phase = "starting"
	Connecting Phase = "connecting"
	Restoring  Phase = "restoring"
	Running    Phase = "running"
	Stopping   Phase = "stopping"
	Ended      Phase = "ended"
)

// A Member is a source or a backend that, once open, must still be given its share of the
// input, and the state that goes with it.
type Member interface {
	Joined() bool
	Restoring() bool
}

// Phase waits for nothing.
func (p *Pipeline) Phase() Phase {
	switch reading := p.reading.Load(); {
	case reading == nil:
		return Starting
	case p.serving.Err() != nil:
		return Ended
	case (*reading).Err() != nil:
		return Stopping
	case slices.ContainsFunc(p.Nodes, func(n *Node) bool { return n.Role == pipelines.SourceRole && !n.Open.Load() }),
		p.hasMember(func(m Member) bool { return !m.Joined() }):
		return Connecting
	case p.hasMember(Member.Restoring):
		return Restoring
	default:
		return Running
	}
}

func (p *Pipeline) hasMember(matches func(Member) bool) bool {
	return slices.ContainsFunc(p.Loaded.Services, func(service pipelines.Service) bool {
		member, ok := service.(Member)
		return ok && matches(member)
	})
}
