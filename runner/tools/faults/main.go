//go:build unix

// Faults injects faults into three pipectl processes and a three-node Apache Kafka under
// continuous input, checks the committed output, and prints a Markdown table of
// the recovery times. It needs Java and Maven.
//
//	go run ./runner/tools/faults                            # each kind of fault once
//	go run ./runner/tools/faults -faults 300 -seed 7
//	go run ./runner/tools/faults -guarantee at_least_once   # must fail
//
// The seed fixes the input, the faults and their targets, but not the moment at
// which each takes effect. The status is 1 if pipectl failed, and 2 if the round could
// not be set up. The logs of a failed round are kept.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

const exactlyOnce, atLeastOnce = "exactly_once", "at_least_once"

// errSetup checkpoints a failure that says nothing about pipectl.
var errSetup = errors.New("cannot set up the round")

type options struct {
	seed            uint64
	faults          int
	guarantee       string
	binary          string
	sessionTimeout  time.Duration
	recoveryTimeout time.Duration
	keepLogs        bool
}

func main() {
	opts, err := parseOptions(os.Args[1:])
	if err == nil {
		err = run(opts)
	}
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "faults:", err)
	if errors.Is(err, errSetup) {
		os.Exit(2)
	}
	os.Exit(1)
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("faults", flag.ExitOnError)
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the input and the faults")
	flags.IntVar(&o.faults, "faults", len(kinds), "`number` of faults, the first of which are one of each kind")
	flags.StringVar(&o.guarantee, "guarantee", exactlyOnce, exactlyOnce+", or "+atLeastOnce+" to see the checker fail")
	flags.StringVar(&o.binary, "binary", "", "`path` of pipectl (default: build it)")
	flags.DurationVar(&o.sessionTimeout, "session-timeout", 2*time.Second, "the sources' session_timeout, and half their transaction_timeout; raise it on a busy machine")
	flags.DurationVar(&o.recoveryTimeout, "recovery-timeout", 90*time.Second, "how long any recovery may take")
	flags.BoolVar(&o.keepLogs, "keep-logs", false, "keep the logs of a round that passes too")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("%w: unexpected argument %q", errSetup, flags.Arg(0))
	case o.faults < 0:
		return o, fmt.Errorf("%w: -faults cannot be negative", errSetup)
	case o.sessionTimeout < time.Second:
		return o, fmt.Errorf("%w: -session-timeout must be at least 1s", errSetup)
	case o.guarantee != exactlyOnce && o.guarantee != atLeastOnce:
		return o, fmt.Errorf("%w: -guarantee is %s or %s", errSetup, exactlyOnce, atLeastOnce)
	}
	return o, nil
}

func run(opts options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	repo, err := harness.Repository(ctx)
	if err != nil {
		return fmt.Errorf("%w: %w", errSetup, err)
	}
	dir, err := os.MkdirTemp("", "pipectl-faults-")
	if err != nil {
		return fmt.Errorf("%w: %w", errSetup, err)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\nthe logs are in %s", err, dir)
		} else if !opts.keepLogs {
			os.RemoveAll(dir)
		}
	}()

	r, err := newRound(ctx, opts, repo, dir)
	if err != nil {
		return fmt.Errorf("%w: %w", errSetup, err)
	}
	defer func() { err = errors.Join(err, r.close()) }()

	err = r.run(ctx)
	fmt.Print(r.formatReport(err))
	return err
}
