package main

import "github.com/spf13/cobra"

func newNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new",
		Short: "Create a pipeline or a plugin from a template",
		// Without these two, cobra would take an unknown kind of starter as a call for help.
		Args: requireSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newNewPipelineCommand(), newNewPluginCommand())
	return cmd
}
