package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/plugins/starter"
)

func newNewPluginCommand() *cobra.Command {
	var python bool
	cmd := &cobra.Command{
		Use:   "plugin DIR",
		Short: "Write a plugin in Go or Python",
		Long: `Write a plugin whose handler upper-cases text, with a test, a pipeline from
standard input to standard output, and a copy of the SDK. The directory is created
if it is missing. If one of its files exists, nothing is written.`,
		Args: requireDirectory,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, s := args[0], starter.Go(runtime.GOOS)
			if python {
				s = starter.Python(runtime.GOOS)
			}
			switch err := s.Write(dir); {
			case errors.As(err, new(*starter.ConflictError)):
				return badInputError{err}
			case err != nil:
				return fmt.Errorf("cannot write the plugin: %w", err)
			}
			return printOut(cmd, formatNextCommands(dir, s))
		},
	}
	cmd.Flags().BoolVar(&python, "python", false, "write it in Python instead of Go")
	return cmd
}

func requireDirectory(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("new %s needs one directory", cmd.Name())
	}
	return nil
}

func formatNextCommands(dir string, s starter.Starter) []byte {
	commands := s.Commands
	if dir = filepath.Clean(dir); dir != "." {
		commands = append([]string{"cd " + quoteShellPath(dir)}, commands...)
	}
	return fmt.Appendf(nil, "Wrote a %s plugin to %s. Next:\n\n  %s\n", s.Language, dir, strings.Join(commands, "\n  "))
}

var simplifyPath = regexp.MustCompile(`^[\pL\pN_./:+-]+$`)

// quoteShellPath quotes a path so that it can be pasted into a shell.
func quoteShellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	switch {
	case simplifyPath.MatchString(filepath.ToSlash(path)):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	default:
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
}
