package admin

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/graph"
	"github.com/pipectl/pipectl/runner/stats"
)

// A status is the data that the page polls.
type status struct {
	Version string `json:"version"`
	// Started and Time are in milliseconds since the epoch.
	Started   int64             `json:"started"`
	Time      int64             `json:"time"`
	Pipelines []pipelineStatus  `json:"pipelines"`
	Errors    []json.RawMessage `json:"errors,omitempty"`
}

type pipelineStatus struct {
	Name  string       `json:"name"`
	Phase stats.Phase  `json:"phase"`
	Nodes []nodeStatus `json:"nodes"`
	Edges []graph.Edge `json:"edges"`
	// Totals has each metric, added up over its labels.
	Totals map[string]float64 `json:"totals"`
}

type nodeStatus struct {
	graph.Node
	Queue     bool                `json:"queue,omitempty"`
	Guarantee pipelines.Guarantee `json:"guarantee,omitempty"`
	Why       string              `json:"why,omitempty"`
	In        int64               `json:"in"`
	Out       int64               `json:"out"`
	Errors    int64               `json:"errors"`
	Late      int64               `json:"late"`
	Retries   int64               `json:"retries"`
	Seconds   float64             `json:"seconds"`
}

func (s *Server) status(r *http.Request) (any, error) {
	measured := s.measure(r.Context())
	answer := status{Version: s.Version, Started: s.started.UnixMilli(), Time: time.Now().UnixMilli(), Errors: s.Errors()}
	for i, p := range s.Pipelines {
		one := pipelineStatus{Name: p.Name, Phase: p.Phase(), Edges: p.Graph.Edges, Totals: map[string]float64{}}
		for _, sample := range measured[i] {
			one.Totals[sample.Name] += sample.Number
		}
		for _, n := range p.Nodes {
			one.Nodes = append(one.Nodes, getStatus(p, n))
		}
		answer.Pipelines = append(answer.Pipelines, one)
	}
	return answer, nil
}

func getStatus(p *stats.Pipeline, n *stats.Node) nodeStatus {
	shown := nodeStatus{
		Node: n.Node, Queue: getQueue(n) != nil,
		In: n.In.Load(), Out: n.Out.Load(), Errors: n.Errors.Load(), Late: n.Late.Load(),
		Retries: n.Retries.Load(), Seconds: time.Duration(n.Busy.Load()).Seconds(),
	}
	for _, d := range p.Loaded.Deliveries() {
		if d.Sink == n.Origin {
			shown.Guarantee, shown.Why = d.Guarantee, d.Reason
		}
	}
	return shown
}
