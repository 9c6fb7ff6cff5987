package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/admin"
	"github.com/pipectl/pipectl/runner/state"
)

type stateFlags struct {
	pipeline, step string
	stateDir       string
	query          state.Query
	json           bool
}

func newStateCommand() *cobra.Command {
	var f stateFlags
	cmd := &cobra.Command{
		Use:   "state FILE [KEY]",
		Short: "Show a pipeline's committed state",
		Long: `Show one key's state, or list keys in the order of their bytes. A key has a
line for each of its open windows.

With Kafka it reads the changelog, so it shows what all instances together have committed,
whether or not they are running. A list reads the whole changelog, and a key one
partition of it.`,
		Example: "  pipectl state wordcount.yaml hello\n  pipectl state wordcount.yaml --prefix he --json",
		Args:    cobra.RangeArgs(1, 2),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.pipeline, "pipeline", "", "the pipeline's `NAME`, if the file has several with state")
	cmd.Flags().StringVar(&f.step, "step", "", "the step's `ID` (default the first with state)")
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "the `DIR` that was given to run, for state that is not in Kafka")
	cmd.Flags().StringVar(&f.query.From, "from", "", "list from this `KEY` on")
	cmd.Flags().StringVar(&f.query.To, "to", "", "list up to this `KEY`, but not it")
	cmd.Flags().StringVar(&f.query.Prefix, "prefix", "", "list the keys that start with `TEXT`")
	cmd.Flags().IntVar(&f.query.Limit, "limit", 1000, "list at most `N` keys; 0 for all")
	cmd.Flags().BoolVar(&f.json, "json", false, "print a line of JSON for each key")
	return cmd
}

func (f *stateFlags) run(cmd *cobra.Command, args []string) error {
	p, err := pickPipeline(args[0], f.pipeline, "a step with state", func(p *pipelines.Pipeline) bool { return len(p.StatefulSteps()) > 0 })
	if err != nil {
		return err
	}
	index := slices.IndexFunc(p.StatefulSteps(), func(n *pipelines.Node) bool { return f.step == "" || n.ID == f.step })
	if index < 0 {
		return badInputError{fmt.Errorf("pipeline %s has no step %q with state; its first is %q", p.Name, f.step, p.StatefulSteps()[0].ID)}
	}
	if len(args) == 2 {
		f.query.Key = []byte(args[1])
	}
	step, stored := p.StatefulSteps()[index], runner.NewStored(p, runner.Options{StateDir: f.stateDir, Log: logOf(cmd)})
	entries, next, err := f.query.Run(step.Stateful().NewStateDecoder(), func(key []byte, visit func(storedKey, state []byte) error) error {
		return errors.Join(stored.ScanState(cmd.Context(), step, key, visit), stored.Close())
	})
	if err != nil {
		return err
	}
	if f.query.Key != nil && len(entries) == 0 {
		return errors.New("that key has no state")
	}
	if err := f.print(cmd, entries); err != nil || next == "" {
		return err
	}
	cmd.PrintErrf("There are more keys: raise --limit, or go on with --from %q\n", next)
	return nil
}

func (f *stateFlags) print(cmd *cobra.Command, entries []state.Entry) error {
	if f.json {
		var shown []admin.ShownEntry
		for _, e := range entries {
			shown = append(shown, admin.ShowEntry(e))
		}
		return printJSON(cmd, shown...)
	}
	rows := [][]string{{"KEY", "VALUE"}}
	for _, e := range entries {
		row := []string{printable(e.Key), printable(string(e.Value.Data))}
		if e.Err != nil {
			row[1] = fmt.Sprintf("(%v)", e.Err)
		}
		if shown := admin.ShowEntry(e); e.Window != nil {
			rows[0], row = []string{"KEY", "START", "END", "VALUE"}, slices.Insert(row, 1, shown.WindowStart, shown.WindowEnd)
		}
		rows = append(rows, row)
	}
	return printOut(cmd, alignRows(rows))
}

// printable quotes text that would be invisible, or would steer a terminal.
func printable(text string) string {
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
