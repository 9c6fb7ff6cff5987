package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/timestamp"
	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/schema"
)

var errUnconfirmed = errors.New("nothing was changed; answer yes, or pass --yes")

type resetFlags struct {
	pipeline, stateDir, to string
	resume, yes            bool
}

func newResetCommand() *cobra.Command {
	var f resetFlags
	cmd := &cobra.Command{
		Use:   "reset FILE",
		Short: "Delete a pipeline's state and offsets, so that it starts over",
		Long: `Delete a pipeline's state and offsets, so that it starts over.

It shows what it would do and asks first, and refuses while the pipeline runs.
What the sinks have written stays, and so do queued jobs.`,
		Example: "  pipectl reset orders.yaml\n  pipectl reset orders.yaml --to 2026-01-31T12:00:00Z --yes",
		Args:    cobra.ExactArgs(1),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.pipeline, "pipeline", "", "the pipeline's `NAME`, if the file has several that store state or offsets")
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "the `DIR` that was given to run")
	cmd.Flags().StringVar(&f.to, "to", "", "start at the first record from `TIME` on: RFC 3339, a date in UTC, or how long ago, such as 36h")
	cmd.Flags().BoolVar(&f.resume, "resume", false, "keep the state, and put the group's offsets back where the state is")
	cmd.Flags().BoolVar(&f.yes, "yes", false, "do not ask")
	return cmd
}

func (f *resetFlags) run(cmd *cobra.Command, args []string) error {
	to, err := parseTime(f.to)
	if f.resume && f.to != "" {
		err = errors.New("--resume keeps the state and --to deletes it; give one of them")
	}
	if err != nil {
		return badInputError{err}
	}
	p, err := pickPipeline(args[0], f.pipeline, "stored state or offsets", func(p *pipelines.Pipeline) bool {
		return slices.ContainsFunc(p.Tasks, func(task *pipelines.Task) bool { return task.IsDurable() && !task.AcknowledgesJobs() })
	})
	if err != nil {
		return err
	}
	stored := runner.NewStored(p, runner.Options{StateDir: f.stateDir, Log: logOf(cmd)})
	return errors.Join(f.reset(cmd, p, stored, pipelines.ResetOptions{To: to, Resume: f.resume}), stored.Close())
}

func (f *resetFlags) reset(cmd *cobra.Command, p *pipelines.Pipeline, stored *runner.Stored, options pipelines.ResetOptions) error {
	actions, err := stored.PlanReset(cmd.Context(), options)
	if errors.Is(err, pipelines.ErrNoOffsets) {
		return badInputError{err}
	} else if err != nil {
		return err
	}
	shown := slices.DeleteFunc(slices.Clone(actions), func(action pipelines.Action) bool { return action.Description == "" })
	if len(shown) == 0 {
		cmd.PrintErrf("Pipeline %s has stored nothing.\n", p.Name)
		return nil
	}
	if !f.confirm(cmd, p, shown) {
		return errUnconfirmed
	}
	for _, action := range actions {
		if err := action.Do(cmd.Context()); err != nil && action.Description == "" {
			return err
		} else if err != nil {
			return fmt.Errorf("cannot %s: %w", action.Description, err)
		}
	}
	cmd.PrintErrln("Done.")
	return nil
}

func (f *resetFlags) confirm(cmd *cobra.Command, p *pipelines.Pipeline, plan []pipelines.Action) bool {
	cmd.PrintErrf("For pipeline %s, this will:\n", p.Name)
	for _, action := range plan {
		cmd.PrintErrln("  " + action.Description)
	}
	if f.yes {
		return true
	}
	cmd.PrintErr("Go on? [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}

// parseTime returns the zero time for no text.
func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, ok := schema.ParseDuration(text); ok {
		return time.Now().Add(-ago), nil
	}
	if t, err := timestamp.Parse(text); err == nil && t.Unix() >= 0 {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("--to %s: write a time as 2026-01-31T12:00:00Z, a date as 2026-01-31, or how long ago as 36h", text)
}
