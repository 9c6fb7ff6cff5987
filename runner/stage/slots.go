package stage

import (
	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
)

// A slot makes one call at a time, and reuses its memory for the next.
type slot struct {
	invoke pipelines.CallFunc
	call   pipelines.Call
}

func (s *slot) load(records []*pendingRecord, stopAtFailure bool) {
	s.call = pipelines.Call{
		Records: s.call.Records[:0], Results: s.call.Results[:0], SinkIndexes: s.call.SinkIndexes[:0],
		Failures: records[0].failureCount, StopAtFailure: stopAtFailure,
	}
	for _, p := range records {
		s.call.Records, s.call.Results = append(s.call.Records, p.record), append(s.call.Results, pipelines.Result{})
		s.call.SinkIndexes = append(s.call.SinkIndexes, p.member)
	}
}

// A slotPool has a processor's slots, which it binds as they are needed.
type slotPool struct {
	processor            pipelines.AsyncProcessor
	env                  *pipelines.Env
	capacity, boundCount int
	idle                 []*slot
}

func (p *slotPool) countFree() int { return len(p.idle) + p.capacity - p.boundCount }

func (p *slotPool) countBusy() int { return p.boundCount - len(p.idle) }

func (p *slotPool) take() *slot {
	if len(p.idle) == 0 {
		p.boundCount++
		return &slot{invoke: p.processor.Bind(&pipelines.Worker{Env: p.env, Scope: expression.NewScope()}, p.boundCount-1)}
	}
	taken := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return taken
}

func (p *slotPool) put(used *slot) {
	clear(used.call.Records)
	clear(used.call.Results)
	p.idle = append(p.idle, used)
}
