// Package harness contains what the benchmarks and the fault harness share.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Repository returns the root of the checkout that contains the working directory.
func Repository(ctx context.Context) (string, error) {
	goMod, err := Capture(exec.CommandContext(ctx, "go", "env", "GOMOD"))
	if err == nil && filepath.Base(goMod) != "go.mod" {
		err = errors.New("run this from inside the repository")
	}
	return filepath.Dir(goMod), err
}

// Build builds a package of repo as pipectl is released, and returns the path of the binary in dir.
func Build(ctx context.Context, repo, pkg, dir string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, filepath.Base(pkg)))
	if err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-C", repo, "-o", binary, pkg)
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	_, err = Capture(build)
	return binary, err
}

// Capture runs cmd and returns its standard output. Its standard error is passed through.
func Capture(cmd *exec.Cmd) (string, error) {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Median needs at least one value.
func Median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
