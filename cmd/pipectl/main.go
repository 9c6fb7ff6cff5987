// Command pipectl runs stream pipelines that are described in YAML.
//
// Data goes to standard output, and logs and errors to standard error.
package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
)

// The exit statuses.
const (
	statusOK       = 0
	statusFailed   = 1
	statusBadInput = 2
)

// A badInputError is an error in a pipeline file or on the command line.
type badInputError struct{ error }

func (e badInputError) Unwrap() error { return e.error }

func main() { os.Exit(execute(os.Args[1:])) }

func execute(args []string) int {
	ignoreSIGPIPE()

	root := newRootCommand()
	root.SetArgs(args)
	// Cobra has checked the command line by the time that it calls this.
	isUsageValid := false
	root.PersistentPreRun = func(*cobra.Command, []string) { isUsageValid = true }

	cmd, err := root.ExecuteContextC(context.Background())
	switch {
	case err == nil || isOnlyClosedOutput(err):
		return statusOK
	case !isUsageValid:
		root.PrintErrln(formatUsageError(cmd, args, err))
		return statusBadInput
	}
	root.PrintErrln(err)
	if errors.As(err, &badInputError{}) {
		return statusBadInput
	}
	return statusFailed
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "pipectl",
		Short: "Run stream pipelines that are described in YAML",
		Long: `Run stream pipelines that are described in YAML.

Data goes to standard output, and logs to standard error. The exit status is
0 for success, 1 for a failure at run time, and 2 for a bad file or bad usage.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("pipectl {{.Version}}\n")
	root.AddCommand(
		newRunCommand(),
		newValidateCommand(),
		newTestCommand(),
		newGraphCommand(),
		newExplainCommand(),
		newSchemaCommand(),
		newNewCommand(),
		newStateCommand(),
		newResetCommand(),
		newJobsCommand(),
		newTapCommand(),
		newBrokerCommand(),
		newProduceCommand(),
		newConsumeCommand(),
		newVersionCommand(),
	)
	addCompletion(root)
	addSynonyms(root)
	return root
}
