package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pipectl/pipectl/schema"
)

// formatUsageError describes an invalid command line, and names the help command.
func formatUsageError(cmd *cobra.Command, args []string, err error) string {
	return fmt.Sprintf("%s%s\nSee %q.", strings.TrimSpace(err.Error()), getUsageHint(cmd, args, err), cmd.CommandPath()+" --help")
}

// getUsageHint ends a message, or is empty.
func getUsageHint(cmd *cobra.Command, args []string, err error) string {
	file := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains(yamlExtensions, strings.TrimPrefix(filepath.Ext(arg), "."))
	})
	unknown, isFlag := errors.AsType[*pflag.NotExistError](err)
	if isFlag {
		var flags []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, "--"+flag.Name) })
		if suggestion := schema.Suggest("--"+cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), flags); suggestion != "" {
			return suggestion
		}
	}
	switch {
	case file == 0, file > 0 && !cmd.HasParent() && isFlag:
		return "; to run a file: pipectl run " + quoteShellPath(args[file])
	case file > 0 && isFlag && slices.Contains([]string{"-c", "-f", "--config", "--file"}, args[file-1]):
		return "; a file needs no flag before it"
	}
	return ""
}

// addSynonyms has the names that other tools use lead to the right command.
func addSynonyms(root *cobra.Command) {
	synonyms := map[string][]string{
		"run": {"start", "up"}, "validate": {"lint", "check"}, "new": {"init", "create"}, "explain": {"list", "docs", "describe"},
	}
	for _, cmd := range root.Commands() {
		cmd.SuggestFor = append(cmd.SuggestFor, synonyms[cmd.Name()]...)
	}
}

// requireSubcommand checks a command that only groups others.
func requireSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("after %s comes one of %s, not %q", cmd.Name(), strings.Join(names, ", "), args[0])
}

// needsFiles checks the arguments of a command that takes pipeline files.
func needsFiles(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("%s needs a pipeline file, or a directory of them", cmd.Name())
	}
	return nil
}

// needsTopic checks the arguments of a command that takes a topic.
func needsTopic(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("%s needs one topic", cmd.Name())
	}
	return nil
}

// needsNothing checks that a command was given no argument.
func needsNothing(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, but got %q", cmd.Name(), args[0])
	}
	return nil
}
