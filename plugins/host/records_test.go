//go:build unix

package host_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPluginResults(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginDeadLetters+`
steps:
  - plugin: {name: p, handler: obey}
  - map: '[meta.id, value]'`)
	log := r.run("a\ndrop\ntwice\nfail\npanic\nretry\nnil\nempty\njson\nxml\n\n", testutil.StatusOK)
	r.expectOutput(`["stdin:1:d24ec4f1a98c6e5b","a"]
["stdin:3:1a7175880348dc0.1","twice"]
["stdin:3:1a7175880348dc0.2","again"]
["stdin:6:c3a0120798195f7a","retry"]
["stdin:7:c969e5402c4421f3",null]
["stdin:8:a5b4b5065b8ca35b",""]
["stdin:9:5b554f0e091a9bb7",{"a":1}]
["stdin:11:ef46db3751d8e999",""]
`)
	r.expectDeadLetters("told to fail", "panic at main.go:", "neither the record's own")
	testutil.ExpectContains(t, log, `msg="before the handshake" pipeline=p plugin=p`, "told to retry")
	if starts := r.journal("start"); len(starts) != 1 {
		t.Fatalf("the plugin was started as %q", starts)
	}
	r.expectJournal("stop", r.journal("start")...)
}

func TestPluginSeesRecordConfigAndListedEnvironment(t *testing.T) {
	t.Parallel()
	r := newFixture(t, `
plugins:
  p:
    command: probe
    env: {LISTED: here}
    config: {threshold: 3, extra: [007, no, "1", 1.5, true, ~, {a: b}]}
sources: [generate: {count: 1, key: '"k"', value: '{n: 1}'}]
steps: [set: {headers.h: '"v"', timestamp: 1000}]
sinks: [{id: screen, stdout: {}, interceptors: [plugin: {name: p, handler: describe}]}]`)
	r.run("", testutil.StatusOK)
	r.expectOutput(`{"config":{"threshold":3,"extra":["007","no","1",1.5,true,null,{"a":"b"}]},"env":"here,",` +
		`"record":"k text {\"n\":1} json [{\"h\" \"v\"}] 1000 {Topic: Partition:-1 Offset:0 ID:generate:0 Target:screen}"}` + "\n")
}

func TestPluginHandlerByTemplate(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginDeadLetters+"\nsteps: [plugin: {name: p, handler: '{{ value }}'}]")
	log := r.run("obey\nupper\nbatch\nsecret\nbatch\nwatch\nobey\n", testutil.StatusOK)
	r.expectOutput("obey\nUPPER\nbatch!\nbatch!\nobey\n")
	r.expectDeadLetters("it offers the handlers batch, describe, obey, upper", "no handler of the name")
	if strings.Contains(log, "secret") {
		t.Fatalf("the log contains a record:\n%s", log)
	}
}

func TestPluginBatchPanicFailsOneRecord(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginDeadLetters+"\nsteps: [plugin: {name: p, handler: batch}]")
	r.run(strings.Repeat("a\n", 100)+"panic\n"+strings.Repeat("b\n", 100), testutil.StatusOK)
	r.expectOutput(strings.Repeat("a!\n", 100) + strings.Repeat("b!\n", 100))
	r.expectDeadLetters(`"offset":101,`)
}

func TestPluginKeepsKeyOrderOverProcesses(t *testing.T) {
	t.Parallel()
	const records, keys = 2000, 7
	r := newFixture(t, fmt.Sprintf(`
plugins: {p: {command: ./probe, processes: 3}}
sources: [generate: {count: %d, key: 'string(index %% %d)', value: 'index %% 199 == 5 ? "retry" : "a"'}]
sinks: [plugin: {name: p, handler: obey, concurrency: 5}]`, records, keys))
	r.run("", testutil.StatusOK)

	processes, taken, retried := map[int]bool{}, map[int]int{}, map[int]bool{}
	for _, line := range r.journal("handle") {
		var (
			index, pid int
			order      string
		)
		_, err := fmt.Sscan(line, &index, &order, &pid)
		testutil.RequireNoError(t, err)
		key := index % keys
		if expected := key + taken[key]*keys; index != expected {
			t.Fatalf("record %d came when %d was due", index, expected)
		}
		if order != "retry" || retried[index] {
			taken[key]++
		}
		processes[pid], retried[index] = true, true
	}
	total := 0
	for n := range maps.Values(taken) {
		total += n
	}
	if total != records || len(processes) != 3 {
		t.Fatalf("%d processes took %d records", len(processes), total)
	}
}

func TestPluginTakesRecordsUpToTheLimit(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+`
dead_letter: {discard: {}}
steps:
  - switch: [{when: meta.line == 3, steps: [set: {key: '"k"'}]}]
  - plugin: {name: p, handler: upper}`)
	largest := strings.Repeat("x", pipelines.MaxRecordSize) + "\n"
	log := r.run("a\n"+largest+largest+"b\n", testutil.StatusOK)
	r.expectOutput("A\n" + strings.Repeat("X", pipelines.MaxRecordSize) + "\nB\n")
	testutil.ExpectContains(t, log, "line 3: the record is too large: it has 67108865 bytes, and a plugin takes 64MiB")
}
