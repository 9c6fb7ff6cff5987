package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/runner/pipelinetest"
)

type testFlags struct {
	only, junit string
	verbose     bool
	timeout     time.Duration
}

func newTestCommand() *cobra.Command {
	var f testFlags
	cmd := &cobra.Command{
		Use:   "test FILE|DIR...",
		Short: "Run the tests in pipeline files",
		Long: `Run the tests in pipeline files. The real steps and plugins run, on each test's
input; no source or sink is opened, and nothing is connected to. The status is 1
if a test fails. "pipectl explain tests" tells how to write one.`,
		Example: "  pipectl test examples/wordcount.yaml",
		Args:    needsFiles,
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.only, "only", "", "run the tests that have `TEXT` in their name or their pipeline's")
	cmd.Flags().StringVar(&f.junit, "junit", "", "also write the results to `FILE`, as JUnit XML")
	cmd.Flags().BoolVarP(&f.verbose, "verbose", "v", false, "show what the pipeline and its plugins log")
	cmd.Flags().DurationVar(&f.timeout, "timeout", 30*time.Second, "fail a test that takes longer")
	return cmd
}

func (f *testFlags) run(cmd *cobra.Command, paths []string) error {
	if config.IsYAML(f.junit) { // as in "test --junit *.yaml"
		return badInputError{fmt.Errorf("--junit would write its report over %s; give it a name such as report.xml", f.junit)}
	}
	all, err := loader.LoadDocuments(paths...)
	if err != nil {
		return badInputError{err}
	}
	// A signal must not end the process at once: plugins are to be stopped.
	ctx, _, release := watchSignals(cmd.Context())
	defer release()

	var results []pipelinetest.Result
	for _, p := range all {
		for i, test := range p.Tests {
			if !strings.Contains(p.Name+": "+test.Name, f.only) {
				continue
			}
			result, err := f.runTest(ctx, p, i)
			if err != nil {
				return err
			}
			results = append(results, result)
			// The status must tell the verdict even if no one reads to the end.
			_ = printOut(cmd, f.report(result))
		}
	}
	return f.conclude(cmd, paths, results)
}

// runTest loads the pipeline again, since each can run only once.
func (f *testFlags) runTest(ctx context.Context, p config.Document, test int) (pipelinetest.Result, error) {
	again, err := loader.LoadDocuments(p.Position.File)
	if err != nil {
		return pipelinetest.Result{}, badInputError{err}
	}
	i := slices.IndexFunc(again, func(other config.Document) bool { return other.Name == p.Name && len(other.Tests) == len(p.Tests) })
	if i < 0 {
		return pipelinetest.Result{}, fmt.Errorf("%s changed while its tests ran", p.Position.File)
	}
	result, err := pipelinetest.Run(ctx, again[i].Pipeline, &again[i].Tests[test], f.timeout)
	if ctx.Err() != nil {
		err = errors.New("the tests were interrupted")
	}
	return result, err
}

func (f *testFlags) report(result pipelinetest.Result) []byte {
	verdict, details := "ok", strings.Join(result.Failures, "\n")
	if !result.Passed() {
		verdict = "FAIL"
	}
	if f.verbose {
		details += "\n" + result.Log
	}
	report := fmt.Appendf(nil, "%-6s%s: %s\n", verdict, result.Pipeline, result.Test.Name)
	for line := range strings.Lines(strings.TrimSpace(details)) {
		report = fmt.Appendf(report, "      %s\n", strings.TrimSuffix(line, "\n"))
	}
	return report
}

func (f *testFlags) conclude(cmd *cobra.Command, paths []string, results []pipelinetest.Result) error {
	switch where := strings.Join(paths, ", "); {
	case len(results) > 0:
	case f.only != "":
		return badInputError{fmt.Errorf("%s: no test has %q in its name", where, f.only)}
	default:
		return badInputError{fmt.Errorf(`%s: there are no tests; "pipectl explain tests" tells how to write one`, where)}
	}
	if f.junit != "" {
		report, err := pipelinetest.JUnit(results)
		if err == nil {
			err = os.WriteFile(f.junit, report, 0o666)
		}
		if err != nil {
			return fmt.Errorf("--junit: %w", err)
		}
	}
	total := len(results)
	if failed := len(slices.DeleteFunc(results, func(r pipelinetest.Result) bool { return r.Passed() })); failed > 0 {
		return fmt.Errorf("%d passed, %d failed", total-failed, failed)
	}
	return printOut(cmd, fmt.Appendf(nil, "%d passed\n", total))
}
