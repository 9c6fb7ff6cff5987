package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/pipectl/pipectl/runner/tools/harness"
)

// A workspace builds and runs things from the repository, and keeps the products in a temporary directory.
type workspace struct {
	repo string
	temp string
}

func newWorkspace(ctx context.Context) (workspace, error) {
	repo, err := harness.Repository(ctx)
	if err != nil {
		return workspace{}, err
	}
	temp, err := os.MkdirTemp("", "pipectl-bench-")
	return workspace{repo: repo, temp: temp}, err
}

func (ws workspace) remove() { os.RemoveAll(ws.temp) }

func (ws workspace) goBuild(ctx context.Context, pkg string) (string, error) {
	return harness.Build(ctx, ws.repo, pkg, ws.temp)
}

func (ws workspace) startKafka(ctx context.Context) (address string, err error) {
	return ws.kafkaScript(ctx, "start")
}

func (ws workspace) stopKafka() error {
	_, err := ws.kafkaScript(context.Background(), "stop")
	return err
}

func (ws workspace) kafkaScript(ctx context.Context, verb string) (string, error) {
	// A port of this process's own, so that stopping never ends a node that someone is using.
	port := 20000 + os.Getpid()%2000*5
	cmd := exec.CommandContext(ctx, filepath.Join(ws.repo, ".ci", "kafka"), verb)
	cmd.Env = append(cmd.Environ(), "KAFKA_PORT="+strconv.Itoa(port))
	return harness.Capture(cmd)
}
