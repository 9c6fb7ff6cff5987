//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

const (
	instanceCount  = 3
	commitInterval = 250 * time.Millisecond
)

// A round is one run of the harness. The goroutine that runs it owns all of it.
type round struct {
	options
	models
	log     *slog.Logger
	logFile *os.File

	network   *network
	kafka     *cluster
	instances [instanceCount]*instance

	// recovered holds, for each kind, how long each fault took until the output had caught up.
	recovered map[*kind][]time.Duration
	took      time.Duration
}

// newRound builds pipectl and starts Kafka. Logs and state directories go into dir.
func newRound(ctx context.Context, opts options, repo, dir string) (_ *round, err error) {
	r := &round{options: opts, models: newModels(), recovered: map[*kind][]time.Duration{}}
	if r.logFile, err = os.Create(filepath.Join(dir, "faults.log")); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	r.log = slog.New(slog.NewTextHandler(io.MultiWriter(os.Stderr, r.logFile), nil))

	file := filepath.Join(dir, "pipelines.yaml")
	if err := os.WriteFile(file, pipelineFile, 0o666); err != nil {
		return nil, err
	}
	if r.binary == "" {
		r.log.Info("building pipectl")
		r.binary, err = harness.Build(ctx, repo, "./cmd/pipectl", dir)
	} else {
		_, err = exec.LookPath(r.binary)
	}
	if err != nil {
		return nil, err
	}

	r.log.Info("starting Kafka", "logs", dir)
	r.kafka = newCluster(repo, dir)
	if r.network, err = newNetwork(r.kafka.proxiedAddresses()); err != nil {
		return nil, err
	}
	if err := r.kafka.start(ctx, r.network.ports()); err != nil {
		return nil, err
	}
	for _, p := range r.listPipelines() {
		if err := r.kafka.createTopics(ctx, append([]string{p.getOutputTopic()}, p.inputTopics...)...); err != nil {
			return nil, err
		}
	}
	env := []string{
		"KAFKA_BROKERS=" + r.network.addresses(),
		"GUARANTEE=" + r.guarantee,
		"COMMIT_INTERVAL=" + commitInterval.String(),
		"SESSION_TIMEOUT=" + r.sessionTimeout.String(),
		// Longer than the session, so that a resumed instance may find its transaction still open.
		"TRANSACTION_TIMEOUT=" + (2 * r.sessionTimeout).String(),
	}
	for i := range r.instances {
		r.instances[i] = newInstance(i+1, r.binary, file, slices.Concat(env, windowVariables))
	}
	return r, r.waitUntil(ctx, r.kafka.checkInSync)
}

func (r *round) close() (err error) {
	if r.network != nil {
		r.network.close()
	}
	if r.kafka != nil {
		err = r.kafka.stop()
	}
	return errors.Join(err, r.logFile.Close())
}

// run ends at the first wrong record, process that exits by itself, or recovery that exceeds recoveryTimeout.
func (r *round) run(ctx context.Context) error {
	defer func(start time.Time) { r.took = time.Since(start) }(time.Now())
	ctx, fail := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)

	feed, err := newGenerator(r.kafka, r.seed, r.models)
	if err != nil {
		return err
	}
	defer feed.close()
	output, err := newVerifier(r.kafka, r.listPipelines())
	if err != nil {
		return err
	}
	background.Go(func() { fail(output.watch(ctx)) })
	feed.start(ctx, fail)

	for _, in := range r.instances {
		in.onExit = fail
		defer in.dumpStacks() // only a failed round leaves one running
		if err := in.start(); err != nil {
			return err
		}
	}
	if err := r.waitUntilRecovered(ctx); err != nil {
		return fmt.Errorf("before any fault: %w", err)
	}
	for n, f := range planFaults(r.seed, r.faults) {
		r.log.Info("fault", "number", n+1, "kind", f.name, "instance", f.target+1)
		if err := r.injectAndRecover(ctx, f); err != nil {
			return fmt.Errorf("at fault %d (%s): %w", n+1, f.name, err)
		}
	}
	if err := r.finish(ctx, feed, output); err != nil {
		return fmt.Errorf("after the last fault: %w", err)
	}
	return nil
}

func (r *round) injectAndRecover(ctx context.Context, f fault) error {
	// waitUntilRecovered returns just after a commit, and a fault should occur anywhere between two.
	if err := pause(ctx, f.within(commitInterval)); err != nil {
		return err
	}
	start := time.Now()
	if err := f.inject(ctx, r, f); err != nil {
		return err
	}
	if err := r.waitUntilRecovered(ctx); err != nil {
		return err
	}
	r.recovered[f.kind] = append(r.recovered[f.kind], time.Since(start))
	return nil
}

// finish reads the output to its very end, with nothing left that could add to it.
func (r *round) finish(ctx context.Context, feed *generator, output *verifier) error {
	r.log.Info("draining")
	if err := r.waitUntil(ctx, r.kafka.checkInSync); err != nil {
		return err
	}
	feed.finish()
	if err := r.waitUntilCaughtUp(ctx); err != nil {
		return err
	}
	for _, in := range r.instances {
		if err := in.stop(ctx, r.recoveryTimeout); err != nil {
			return err
		}
	}
	// Input that is in the output, but whose offsets are not committed, would come out again now.
	if err := r.instances[0].runOnce(ctx, r.recoveryTimeout); err != nil {
		return err
	}
	return r.waitUntil(ctx, output.atEnd)
}
