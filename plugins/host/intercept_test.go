//go:build unix

package host_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

const pluginWatches = "interceptors: [plugin: {name: p, handler: watch}]"

// expectOneLifecycle checks that the interceptor was configured once, and closed once after its last outcome.
func (r *fixture) expectOneLifecycle() {
	r.Helper()
	r.expectJournal("configure", "")
	r.expectJournal("close", "")
	if _, after, _ := strings.Cut(r.read("journal"), "close\n"); strings.Contains(after, "outcome") {
		r.Fatalf("after the close came:\n%s", after)
	}
}

func TestPluginInterceptorObservesEachAttempt(t *testing.T) {
	t.Parallel()
	r := newFixture(t, `
plugins: {p: {command: ./probe, processes: 2}}
sources: [stdin: {format: text}]
sinks: [{id: store, plugin: {name: p, handler: obey}, `+pluginWatches+`}]`+pluginDeadLetters)
	log := r.run("a\nretry\nfail\nexit\nb\n", testutil.StatusOK)
	r.expectJournal("record", "1 store", "2 store", "3 store", "4 store", "5 store")
	expected := []string{"1 store at -1 -1", "2 store at -1 -1", "2 store failed", "3 store failed", "4 store failed", "5 store at -1 -1"}
	if got := slices.Sorted(slices.Values(r.journal("outcome"))); !slices.Equal(got, expected) {
		t.Fatalf("the outcomes are %q, expected %q", got, expected)
	}
	r.expectOneLifecycle()
	testutil.ExpectContains(t, log, "an interceptor failed to handle outcomes", "told of a failure")
}

func TestSlowPluginInterceptorObservesAllOutcomes(t *testing.T) {
	t.Parallel()
	r := newFixture(t, `
commit_interval: 1m
plugins: {p: {command: ./probe, timeout: 2s}}
sources: [generate: {value: index, count: 500}]
sinks: [{discard: {}, `+pluginWatches+`}]`)
	r.write("slow", "") // together they outlast the timeout
	log := r.run("", testutil.StatusOK)
	if told := len(r.journal("outcome")); told != 500 {
		t.Fatalf("%d of 500 outcomes were told:\n%s", told, log)
	}
	r.expectOneLifecycle()
}

func TestPluginInterceptorOnDeadLetters(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginObeys+`
dead_letter:
  file: {path: dead.jsonl}
  interceptors:
    - plugin: {name: p, handler: mask}
    - plugin: {name: p, handler: watch}`)
	r.run("a\nfail 4111\n", testutil.StatusOK)
	r.expectDeadLetters(`"value":"***"`)
	if outcomes := r.journal("outcome"); len(outcomes) != 1 || !strings.HasSuffix(outcomes[0], "dead.jsonl at -1 -1") {
		t.Fatalf("the outcomes are %q", outcomes)
	}
	r.expectOneLifecycle()
}

func TestPluginBrokenMaskLeaksNothing(t *testing.T) {
	t.Parallel()
	const masks = "interceptors: [plugin: {name: p, handler: mask}, audit: {}]"
	for name, yaml := range map[string]string{
		"source":      "\nsources: [{stdin: {format: text}, " + masks + "}]\nsinks: [stdout: {}]" + pluginDeadLetters,
		"sink":        "\nsources: [stdin: {format: text}]\nsinks: [{stdout: {}, " + masks + "}]" + pluginDeadLetters,
		"dead_letter": pluginStdio + "\nsteps: [fail: all]\ndead_letter: {file: {path: dead.jsonl}, " + masks + "}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, pluginProbe+yaml)
			all := r.run("error SECRET\npanic SECRET\nexit SECRET\nfine SECRET\n", testutil.StatusOK) + r.read("out") + r.read("dead.jsonl")
			if strings.Contains(all, "SECRET") {
				t.Fatalf("a record has leaked:\n%s", all)
			}
			testutil.ExpectContains(t, all, `"offset":1,`, `"offset":2,`, `"offset":3,`, "***")
		})
	}
}
