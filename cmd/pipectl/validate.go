package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE|DIR...",
		Short: "Check pipeline files",
		Long: `Check pipeline files, and report all their errors at once. Nothing is
connected to or written, and no input is opened.`,
		Args: needsFiles,
		RunE: func(cmd *cobra.Command, paths []string) error {
			all, err := load(paths)
			if err != nil {
				return err
			}
			var report []byte
			for _, p := range all {
				report = fmt.Appendf(report, "%s: pipeline %s is valid\n", p.Position.File, p.Name)
			}
			return printOut(cmd, report)
		},
	}
}
