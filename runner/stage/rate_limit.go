package stage

import (
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/runner/plan"
	"github.com/pipectl/pipectl/runner/stats"
)

// A rateLimitStage passes records on as fast as its limiter admits them.
type rateLimitStage struct {
	*Runtime
	limiter  pipelines.RateLimiter
	branches pipelines.Branches
	stats    *stats.Node
	input    chan *workItem
	next     stage
}

func startRateLimit(g *Graph, s *plan.Stage) stage {
	o := s.Operations[0]
	l := &rateLimitStage{
		Runtime: g.Runtime, limiter: o.Node.Step.(pipelines.RateLimiter), branches: o.Branches,
		stats: g.Stats.Get(o.Node), input: make(chan *workItem, 1), next: g.getNext(s),
	}
	g.Depth += 2
	g.Go(l.serve)
	return l
}

func (l *rateLimitStage) submit(records []record.Record) error {
	return send(l.Ctx, l.input, &workItem{records: records})
}

func (l *rateLimitStage) drain(bool) error { return awaitMarker(l.Ctx, l.input) }

func (l *rateLimitStage) serve() error {
	for {
		item, err := receive(l.Ctx, l.input)
		if err != nil {
			return err
		}
		if err := l.forward(item.records); err != nil {
			return err
		}
		recycleRecords(item.records)
		if item.forwarded != nil {
			close(item.forwarded)
		}
	}
}

func (l *rateLimitStage) forward(records []record.Record) error {
	waiting, admitted := 0, 0
	for i := range records {
		if l.branches.Contains(records[i].Branch) {
			waiting++
		}
	}
	l.stats.In.Add(int64(waiting))
	for len(records) > 0 {
		count := 0
		for ; count < len(records); count++ {
			if l.branches.Contains(records[count].Branch) {
				if admitted == 0 {
					break
				}
				admitted--
				l.stats.Tap.Offer(&records[count])
			}
		}
		err := l.next.submit(append(NewRecords(), records[:count]...))
		if records = records[count:]; err == nil && len(records) > 0 {
			start := time.Now()
			admitted, err = l.admit(waiting, records)
			l.stats.Busy.Add(int64(time.Since(start)))
			l.stats.Out.Add(int64(admitted))
			waiting -= admitted
		}
		if err != nil || admitted == 0 {
			return err
		}
	}
	return nil
}

// admit waits for the limiter. When a job loop stops, it nacks the records instead, and admits none.
func (l *rateLimitStage) admit(waiting int, records []record.Record) (int, error) {
	if l.Tracker == nil {
		return l.limiter.Admit(l.Ctx, waiting)
	}
	admitted, err := l.limiter.Admit(l.Reading, waiting)
	if err == nil || l.Reading.Err() == nil {
		return admitted, err
	}
	for i := range records {
		l.Tracker.Nack(&records[i], true)
	}
	return 0, nil
}
