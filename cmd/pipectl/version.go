package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  needsNothing,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printOut(cmd, fmt.Appendf(nil, "pipectl %s\n", version()))
		},
	}
}

// version is what the Go toolchain stamped from the repository: a tag or a commit.
func version() string {
	stamp := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", stamp, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
