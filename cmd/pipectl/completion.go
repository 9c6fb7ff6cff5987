package main

import (
	"strings"

	"github.com/spf13/cobra"
)

var yamlExtensions = []string{"yaml", "yml"}

// addCompletion registers shell completion for each command's arguments and flags.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Short = "Print a shell's completion script"
			cmd.Args, cmd.RunE = requireSubcommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	completeByUsage(root)
}

// completeByUsage goes by the words in a command's usage line, so a new command needs nothing more.
func completeByUsage(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completeArguments
	}
	for flag, complete := range map[string]cobra.CompletionFunc{
		"state-dir": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		"log-level": cobra.FixedCompletions([]string{"debug", "info", "warn", "error"}, cobra.ShellCompDirectiveNoFileComp),
		"pipeline":  completePipeline,
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // which fails where there is no such flag
	}
	for _, sub := range cmd.Commands() {
		completeByUsage(sub)
	}
}

func completeArguments(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	switch _, takes, _ := strings.Cut(cmd.Use, " "); {
	case strings.HasPrefix(takes, "FILE|DIR..."), strings.HasPrefix(takes, "FILE") && len(args) == 0:
		return yamlExtensions, cobra.ShellCompDirectiveFilterFileExt
	case takes == "DIR" && len(args) == 0:
		return nil, cobra.ShellCompDirectiveFilterDirs
	default:
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func completePipeline(_ *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	all, _ := load(args[:min(1, len(args))]) // a file with errors offers nothing
	for _, p := range all {
		names = append(names, p.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
