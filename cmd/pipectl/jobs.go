package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner"
)

type jobsFlags struct {
	stateDir string
	json     bool
	state    jobState
	limit    uint
	failed   bool
}

func newJobsCommand() *cobra.Command {
	var f jobsFlags
	cmd := &cobra.Command{
		Use:   "jobs",
		Short: "List, retry and remove the jobs in a queue",
		Long: `List, retry and remove the jobs of a file's http and thrift sources, whether or
not the pipeline is running. Give it the environment variables and the --state-dir of the run.`,
		Example: `  pipectl jobs list service.yaml --state failed
  pipectl jobs retry service.yaml --failed`,
		Args: func(_ *cobra.Command, args []string) error {
			return errors.New("jobs needs one of list, show, retry and remove, and then a pipeline file")
		},
		Run: func(*cobra.Command, []string) {},
	}
	cmd.PersistentFlags().StringVar(&f.stateDir, "state-dir", "", "use `DIR` as the state directory (default .pipectl beside the file)")

	list := &cobra.Command{Use: "list FILE", Short: "List jobs, the newest first", Args: requireJobArguments(1), RunE: f.withQueues(f.list)}
	list.Flags().Var(&f.state, "state", "list only the jobs that are queued, running, done or failed")
	list.Flags().UintVar(&f.limit, "limit", 100, "list at most `N` jobs; 0 lists all")
	list.Flags().BoolVar(&f.json, "json", false, "print a line of JSON for each job")

	show := &cobra.Command{Use: "show FILE ID", Short: "Show a job with its request, result or error", Args: requireJobArguments(2), RunE: f.withQueues(f.show)}
	show.Flags().BoolVar(&f.json, "json", false, "print JSON")

	cmd.AddCommand(list, show,
		f.newChange("retry", "Queue failed jobs again, under the same ids", "queued", (*queue.Manager).Retry),
		f.newChange("remove", "Delete jobs that are done or failed", "removed", (*queue.Manager).Remove))
	return cmd
}

func requireJobArguments(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != n {
			return fmt.Errorf("the usage is: pipectl jobs %s", cmd.Use)
		}
		return nil
	}
}

// A jobQueue is an open queue of one of a file's sources.
type jobQueue struct {
	*queue.Manager
	pipeline, source string
}

// withQueues makes a command of run, which gets the arguments after the file.
func (f *jobsFlags) withQueues(run func(*cobra.Command, []jobQueue, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		all, err := load(args[:1])
		if err != nil {
			return err
		}
		var queues []jobQueue
		defer func() {
			for _, q := range queues {
				err = errors.Join(err, q.Close())
			}
		}()
		for _, p := range all {
			for _, source := range p.Sources {
				if queued, ok := source.Source.(interface{ JobQueue() *queue.Queue }); ok {
					manager, err := queued.JobQueue().Manage(cmd.Context(), runner.StateDirectory(f.stateDir, p), logOf(cmd))
					if err != nil {
						return err
					}
					queues = append(queues, jobQueue{manager, p.Name, source.ID})
				}
			}
		}
		if len(queues) == 0 {
			return badInputError{fmt.Errorf("%s has no source with a job queue", args[0])}
		}
		return run(cmd, queues, args[1:])
	}
}

func (f *jobsFlags) list(cmd *cobra.Command, queues []jobQueue, _ []string) error {
	limit := int(min(f.limit, math.MaxInt32))
	ask := limit + min(limit, 1) // one more tells whether any were omitted
	var jobs []jobOutput
	for _, q := range queues {
		found, err := q.List(cmd.Context(), queue.State(f.state), ask)
		if err != nil {
			return err
		}
		for _, status := range found {
			jobs = append(jobs, jobOutput{queue.Details{Status: status}, q.pipeline, q.source})
		}
	}
	slices.SortFunc(jobs, func(a, b jobOutput) int { return strings.Compare(b.ID, a.ID) })
	if limit > 0 && len(jobs) > limit {
		jobs = jobs[:limit]
		defer cmd.PrintErrln("There are older jobs; --limit 0 lists all.")
	}
	if f.json {
		return printJSON(cmd, jobs...)
	}
	return printOut(cmd, formatJobTable(jobs, len(queues) > 1))
}

func (f *jobsFlags) show(cmd *cobra.Command, queues []jobQueue, ids []string) error {
	var job jobOutput
	err := findInQueues(queues, ids[0], func(q jobQueue) (err error) {
		job.Pipeline, job.Source = q.pipeline, q.source
		job.Details, err = q.Show(cmd.Context(), ids[0])
		return err
	})
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(cmd, job)
	}
	return printOut(cmd, formatJobDetails(job))
}

// findInQueues calls try on each queue until one has the job.
func findInQueues(queues []jobQueue, id string, try func(jobQueue) error) (err error) {
	for _, q := range queues {
		if err = try(q); !errors.Is(err, queue.ErrNotFound) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("job %s: %w", id, err)
	}
	return nil
}

func (f *jobsFlags) newChange(verb, short, done string, change func(*queue.Manager, context.Context, string) error) *cobra.Command {
	cmd := &cobra.Command{Use: verb + " FILE (ID... | --failed)", Short: short}
	cmd.Flags().BoolVar(&f.failed, "failed", false, verb+" every failed job that dead_letter has not taken")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || f.failed == (len(args) > 1) {
			return fmt.Errorf("%s needs a pipeline file, and then either ids or --failed", verb)
		}
		return nil
	}
	cmd.RunE = f.withQueues(func(cmd *cobra.Command, queues []jobQueue, ids []string) (err error) {
		if f.failed {
			if ids, err = listRetriableJobs(cmd.Context(), queues); err != nil {
				return err
			}
		}
		// The report comes last, so that a closed output leaves no job out.
		var report []byte
		var errs []error
		for _, id := range ids {
			if err := findInQueues(queues, id, func(q jobQueue) error { return change(q.Manager, cmd.Context(), id) }); err != nil {
				errs = append(errs, err)
			} else {
				report = fmt.Appendf(report, "%s %s\n", done, id)
			}
		}
		return errors.Join(append(errs, printOut(cmd, report))...)
	})
	return cmd
}

// listRetriableJobs returns the oldest first.
func listRetriableJobs(ctx context.Context, queues []jobQueue) (ids []string, err error) {
	for _, q := range queues {
		failed, err := q.List(ctx, queue.Failed, 0)
		if err != nil {
			return nil, err
		}
		for _, job := range slices.Backward(failed) {
			if job.Retriable() {
				ids = append(ids, job.ID)
			}
		}
	}
	return ids, nil
}

// A jobState is a [queue.State] as a flag.
type jobState queue.State

func (s *jobState) Set(name string) error {
	if !slices.Contains([]queue.State{queue.Queued, queue.Running, queue.Done, queue.Failed}, queue.State(name)) {
		return errors.New("the states are queued, running, done and failed")
	}
	*s = jobState(name)
	return nil
}

func (s *jobState) String() string { return string(*s) }
func (*jobState) Type() string     { return "STATE" }
