package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/graph"
)

func newGraphCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "graph FILE|DIR...",
		Short: "Draw pipelines as Mermaid or DOT",
		Long: `Draw pipelines as Mermaid, which GitHub and GitLab show in Markdown, or as DOT
for Graphviz. A dotted line joins a sink to what reads a topic of the same name.`,
		Example: "  pipectl graph examples/wordcount.yaml --format dot | dot -Tsvg > wordcount.svg",
		Args:    needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			draw := map[string]func([]*graph.Graph) string{"mermaid": graph.Mermaid, "dot": graph.DOT}[format]
			if draw == nil {
				return badInputError{fmt.Errorf("--format is mermaid or dot, not %q", format)}
			}
			all, err := load(paths)
			if err != nil {
				return err
			}
			var graphs []*graph.Graph
			for _, p := range all {
				graphs = append(graphs, graph.Of(p))
			}
			return printOut(cmd, []byte(draw(graphs)))
		},
	}
	cmd.Flags().StringVar(&format, "format", "mermaid", "the `LANGUAGE`: mermaid or dot")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"mermaid", "dot"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
