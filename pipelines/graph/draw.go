package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipectl/pipectl/pipelines"
)

// A notation is how a language for diagrams writes each part. All its formats take quoted text.
type notation struct {
	begin, end           string
	beginGroup, endGroup string
	// The formats of nodes take a name and a label.
	step, store, edgeOfPipeline string
	// The formats of edges take two names, and all but the first a label.
	edge, labelledEdge, topic string
	escape                    *strings.Replacer
}

var (
	mermaid = notation{
		begin: "flowchart LR\n", beginGroup: "  subgraph p%d [\"%s\"]\n", endGroup: "  end\n",
		step: `%s["%s"]`, store: `%s[("%s")]`, edgeOfPipeline: `%s(["%s"])`,
		edge: "%s --> %s", labelledEdge: `%[1]s -->|"%[3]s"| %[2]s`, topic: `%[1]s -.->|"%[3]s"| %[2]s`,
		escape: strings.NewReplacer("\n", "<br>", `"`, "#34;", "#", "#35;", "%", "#37;", "$", "#36;", "&", "#38;", "<", "#60;", ">", "#62;",
			"`", "#96;", "*", "#42;", `\`, "#92;"),
	}
	dot = notation{
		begin: "digraph {\n  rankdir=LR\n  node [shape=box]\n", end: "}\n",
		beginGroup: "  subgraph cluster_%d {\n    label=\"%s\"\n", endGroup: "  }\n",
		step: `%s [label="%s"]`, store: `%s [label="%s", shape=cylinder]`, edgeOfPipeline: `%s [label="%s", style=rounded]`,
		edge: "%s -> %s", labelledEdge: `%s -> %s [label="%s"]`, topic: `%s -> %s [label="%s", style=dashed]`,
		escape: strings.NewReplacer("\n", `\n`, `"`, `\"`, `\`, `\\`, "&", "&amp;"),
	}
)

// Mermaid draws pipelines as a Mermaid flowchart.
func Mermaid(graphs []*Graph) string { return mermaid.draw(graphs) }

// DOT draws pipelines in the language of Graphviz.
func DOT(graphs []*Graph) string { return dot.draw(graphs) }

func (n *notation) draw(graphs []*Graph) string {
	var out strings.Builder
	out.WriteString(n.begin)
	for p, g := range graphs {
		fmt.Fprintf(&out, n.beginGroup, p, n.escape.Replace(g.Name))
		for i, node := range g.Nodes {
			fmt.Fprintf(&out, "    "+n.shape(node)+"\n", nameOf(p, i), n.escape.Replace(node.label()))
		}
		for _, edge := range g.Edges {
			if from, to := nameOf(p, edge.From), nameOf(p, edge.To); edge.Label == "" {
				fmt.Fprintf(&out, "    "+n.edge+"\n", from, to)
			} else {
				fmt.Fprintf(&out, "    "+n.labelledEdge+"\n", from, to, n.escape.Replace(edge.Label))
			}
		}
		out.WriteString(n.endGroup)
	}
	writers, readers := topicEnds(graphs)
	for _, w := range writers {
		for _, r := range readers {
			if w.topic == r.topic {
				fmt.Fprintf(&out, "  "+n.topic+"\n", w.node, r.node, n.escape.Replace(w.topic))
			}
		}
	}
	return out.String() + n.end
}

func nameOf(pipeline, node int) string { return fmt.Sprintf("p%dn%d", pipeline, node) }

func (n *notation) shape(node Node) string {
	switch {
	case node.Stateful:
		return n.store
	case node.Role == pipelines.StepRole || node.Role == pipelines.InterceptorRole:
		return n.step
	default:
		return n.edgeOfPipeline
	}
}

func (n Node) label() string {
	title := n.ID
	if !strings.HasPrefix(strings.TrimPrefix(n.ID, n.Stream+"-"), n.Kind) {
		title += " (" + n.Kind + ")"
	}
	if n.Role == pipelines.InterceptorRole || n.Role == pipelines.DeadLetterRole {
		title = string(n.Role) + ": " + title
	}
	return strings.TrimSpace(title + "\n" + n.Detail)
}

// A topicEnd is a node that writes or reads a topic.
type topicEnd struct{ node, topic string }

func topicEnds(graphs []*Graph) (writers, readers []topicEnd) {
	for p, g := range graphs {
		for i, node := range g.Nodes {
			for _, topic := range node.Topics {
				if end := (topicEnd{nameOf(p, i), topic}); slices.Contains([]pipelines.Role{pipelines.SinkRole, pipelines.DeadLetterRole}, node.Role) {
					writers = append(writers, end)
				} else {
					readers = append(readers, end)
				}
			}
		}
	}
	return writers, readers
}
