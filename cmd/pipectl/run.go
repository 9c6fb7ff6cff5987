package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/runner"
	"github.com/pipectl/pipectl/runner/admin"
	"github.com/pipectl/pipectl/runner/stats"
)

type runFlags struct {
	once       bool
	stateDir   string
	logLevel   logLevel
	logFormat  logFormat
	admin      admin.Access
	cpuProfile string
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run FILE|DIR...",
		Short: "Run pipelines",
		Long: `Run pipelines until their sources end or a signal comes. If one pipeline
fails, the others stop cleanly.

SIGINT or SIGTERM stops reading, drains and commits. A second signal cuts that
short; what was not committed is read again by the next run.`,
		Example: "  pipectl run examples/wordcount.yaml --once",
		Args:    needsFiles,
		RunE:    f.run,
	}
	cmd.Flags().BoolVar(&f.once, "once", false, "exit when the existing input, and all output derived from it, is committed")
	cmd.Flags().StringVar(&f.stateDir, "state-dir", "", "use `DIR` as the state directory (default .pipectl beside each file)")
	cmd.Flags().Var(&f.logLevel, "log-level", "debug, info, warn or error")
	cmd.Flags().Var(&f.logFormat, "log-format", "text or json")
	cmd.Flags().StringVar(&f.admin.Address, "admin", "", "serve health, metrics, taps and a live page at `ADDR`; beyond loopback, set "+admin.TokenVariable)
	cmd.Flags().StringSliceVar(&f.admin.Hosts, "admin-host", nil, "an additional host `NAME` by which the admin address may be reached")
	cmd.Flags().StringVar(&f.cpuProfile, "cpu-profile", "", "write a CPU profile to `FILE`, for go tool pprof")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, paths []string) (err error) {
	defer func() { err = f.logFormat.formatError(err) }()
	if err := f.checkAdmin(); err != nil {
		return badInputError{err}
	}
	all, err := load(paths)
	if err != nil {
		return err
	}
	if f.cpuProfile != "" {
		finish, profileErr := startProfile(f.cpuProfile)
		if profileErr != nil {
			return fmt.Errorf("--cpu-profile: %w", profileErr)
		}
		defer func() { err = errors.Join(err, finish()) }()
	}

	tuneGarbageCollector()
	reading, work, release := watchSignals(cmd.Context())
	defer release()
	views := stats.New(all, f.admin.Address != "")
	out := f.openOutput(cmd, views)
	defer func() { out.close(err == nil) }()
	if f.admin.Address != "" {
		server := admin.Server{Access: f.admin, Pipelines: views, Version: version(), Errors: out.recent.Lines, Log: out.log}
		stop, err := server.Start(cmd.Context())
		if err != nil {
			return fmt.Errorf("--admin: %w", err)
		}
		defer stop()
	}
	return runner.Run(work, all, runner.Options{
		Once:     f.once,
		StateDir: f.stateDir,
		Log:      out.log,
		Stdin:    cmd.InOrStdin(),
		Stdout:   out.stdout,
		Stop:     reading.Done(),
		Stats:    views,
	})
}

func (f *runFlags) checkAdmin() error {
	if f.admin.Address == "" {
		if len(f.admin.Hosts) > 0 {
			return errors.New("--admin-host needs --admin")
		}
		return nil
	}
	f.admin.Token = os.Getenv(admin.TokenVariable)
	if err := f.admin.Check(); err != nil {
		return fmt.Errorf("--admin: %w", err)
	}
	return nil
}

func startProfile(path string) (finish func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		file.Close()
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
