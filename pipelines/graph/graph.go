// Package graph shows a pipeline as nodes and edges.
package graph

import (
	"github.com/pipectl/pipectl/pipelines"
)

// A Graph is one pipeline. It holds no secret: no URL, and no value that a
// variable gave to an expression.
type Graph struct {
	Name string `json:"name"`
	// Nodes are in the order of flow: every edge leads to a later one.
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// A Node is one component. Its role and its ID together are unique.
type Node struct {
	Role pipelines.Role `json:"role"`
	ID   string         `json:"id"`
	// Kind is the component's name, such as kafka or filter.
	Kind string `json:"kind"`
	// Stream is empty for the main chain.
	Stream string `json:"stream,omitempty"`
	// Detail is one short line on what it works on, or empty.
	Detail string `json:"detail,omitempty"`
	// Line is where it is written in the pipeline's file.
	Line     int  `json:"line"`
	Stateful bool `json:"stateful,omitempty"`
	// Topics are those that it reads or writes.
	Topics []string `json:"-"`
	// Origin is the node of the topology.
	Origin *pipelines.Node `json:"-"`
}

// An Edge is a path of records. From and To are indexes of Nodes.
type Edge struct {
	From int `json:"from"`
	To   int `json:"to"`
	// Label is the condition of a branch or a sink, or empty.
	Label string `json:"label,omitempty"`
	// FansOut is set where the records fan out to the sinks. When is then the end of
	// Label that is the sink's own condition.
	FansOut bool   `json:"parts,omitempty"`
	When    string `json:"when,omitempty"`
}

// Of returns the graph of a pipeline's topology, in which each interceptor is a node
// and each case of a switch an edge.
func Of(p *pipelines.Pipeline) *Graph {
	g := &Graph{Name: p.Name}
	// leaving has the edges that leave each source, and the last step of each stream.
	leaving := map[*pipelines.Node][]Edge{}
	collectInputs := func(n *pipelines.Node) (open []Edge) {
		for _, input := range n.Inputs {
			open = append(open, leaving[input]...)
		}
		return open
	}
	for _, source := range p.Sources {
		leaving[source] = g.addChain(g.addNode(nil, source), source.Interceptors, 0)
	}
	for steps := p.Steps; len(steps) > 0; {
		count := 1
		for count < len(steps) && steps[count].Stream == steps[0].Stream {
			count++
		}
		leaving[steps[count-1]], steps = g.addChain(collectInputs(steps[0]), steps[:count], 0), steps[count:]
	}
	for _, sink := range p.Sinks {
		toSink, when := collectInputs(sink), ""
		if sink.When != nil {
			when = shorten(sink.When.Written())
			toSink = addLabel(toSink, when)
		}
		for i := range toSink {
			toSink[i].FansOut, toSink[i].When = true, when
		}
		g.addNode(g.addChain(toSink, sink.Interceptors, 0), sink)
	}
	if sink := p.DeadLetter; sink != nil {
		g.addNode(g.addChain(nil, sink.Interceptors, 0), sink)
	}
	return g
}

// addNode ends the open edges at a new node, and returns the one that leaves it.
func (g *Graph) addNode(open []Edge, n *pipelines.Node) []Edge {
	for _, edge := range open {
		edge.To = len(g.Nodes)
		g.Edges = append(g.Edges, edge)
	}
	node := Node{Role: n.Role, ID: n.ID, Kind: n.Kind, Stream: n.Stream, Line: n.Position.Line, Detail: detail(n.ComponentInfo), Stateful: n.IsStateful(), Origin: n}
	if n.Kind == "kafka" || n.Kind == "lookup" {
		node.Topics = texts(n.Written, "topic", "topics")
	}
	g.Nodes = append(g.Nodes, node)
	return []Edge{{From: len(g.Nodes) - 1}}
}

// addChain adds the steps of one branch, and returns the edges that are then open.
func (g *Graph) addChain(open []Edge, steps []*pipelines.Node, branch int32) []Edge {
	for _, step := range steps {
		if step.Branches.First != branch {
			continue
		}
		open = g.addNode(open, step)
		if picker, ok := step.Step.(pipelines.BranchPicker); ok {
			open = g.addForks(open, steps, picker.Forks())
		}
	}
	return open
}

func (g *Graph) addForks(from []Edge, steps []*pipelines.Node, forks []pipelines.Fork) (open []Edge) {
	const otherwise = "otherwise"
	for _, fork := range forks {
		if fork.When == nil {
			return append(open, g.addChain(addLabel(from, otherwise), steps, fork.Branch)...)
		}
		open = append(open, g.addChain(addLabel(from, shorten(fork.When.Written())), steps, fork.Branch)...)
	}
	return append(open, addLabel(from, otherwise)...)
}

// addLabel returns copies of edges with one more condition.
func addLabel(edges []Edge, condition string) (copies []Edge) {
	for _, edge := range edges {
		if edge.Label != "" {
			edge.Label += "; "
		}
		edge.Label += condition
		copies = append(copies, edge)
	}
	return copies
}
