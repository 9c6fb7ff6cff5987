package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/metrics"
	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/admin"
	"github.com/pipectl/pipectl/runner/testutil"
)

// adminIdle is a pipeline that keeps a run alive.
const adminIdle = "name: idle\nsources: [generate: {value: index, interval: 1h}]\nsinks: [discard: {}]\n"

func TestAdminCountsEveryStep(t *testing.T) {
	t.Parallel()
	upstream := testutil.NewUpstream(t)
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, adminIdle+`---
name: p
sources: [generate: {value: index, count: 1000}]
steps:
  - filter: value % 2 == 0
  - switch:
      - when: value < 20
        steps: [throttle: {rate: 100000}, http: {url: '`+upstream.URL+`'}]
      - when: value >= 900
        steps: [fail: no]
  - flat_map: '[value, value]'
  - aggregate: {by: value % 3, value: count(), emit: final}
sinks: [discard: {}, {id: few, when: string(key) == "0", discard: {}}]
dead_letter: {id: dead, discard: {}}`))
	a.WaitForLog("stopped")
	for id, expected := range map[string][3]float64{
		"generate": {-1, 1000, 0}, "filter": {1000, 500, 0}, "switch": {500, 500, 0}, "throttle": {10, 10, 0}, "http": {10, 10, 0}, "fail": {50, 0, 50},
		"flat_map": {450, 900, 0}, "aggregate": {900, 3, 0}, "discard": {3, 3, 0}, "few": {1, 1, 0}, "dead": {50, 50, 0},
	} {
		of := func(name string) float64 { return a.SumMetric(name, "pipeline=p", "id="+id) }
		if got := [3]float64{of("records_in_total"), of("records_out_total"), of("record_errors_total")}; got != expected {
			t.Errorf("%s has %v records in, out and failed, expected %v", id, got, expected)
		}
		if id != "generate" && of("busy_seconds_total") <= 0 {
			t.Errorf("%s took no time", id)
		}
	}
	a.Get("/readyz") // one pipeline's end leaves the others ready
	testutil.ExpectContains(t, a.Get("/api/status"), `"msg":"sending a record to dead_letter"`, `"phase":"ended"`)
	testutil.ExpectContains(t, a.Get("/debug/pprof/goroutine?debug=1"), "goroutine profile")
	a.Stop()
	if log := a.Log.String(); strings.Count(log, `msg="sending a record`) > 5 || !strings.Contains(log, " times=47\n") {
		t.Error("the 50 failures are not folded")
	}
}

func TestAdminChecksTokenAndHost(t *testing.T) {
	const token = "a-token-for-this-test"
	t.Setenv(admin.TokenVariable, token)
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, adminIdle), "--admin-host", "pipes.example")
	for _, path := range []string{"/metrics", "/api/status", "/api/tap", "/api/state", "/api/jobs", "/debug/pprof/", "/debug/pprof/heap"} {
		a.ExpectResponse(http.StatusUnauthorized, "GET", path)
		a.ExpectResponse(http.StatusUnauthorized, "GET", path, "Authorization", "Bearer "+token+"x")
	}
	for _, path := range []string{"/healthz", "/", "/page/main.js"} {
		a.Get(path)
		a.ExpectResponse(http.StatusForbidden, "GET", path, "Host", "other.example")
	}
	a.Token = token
	for host, expected := range map[string]int{"localhost:1": 200, "[::1]": 200, "PIPES.example:80": 200, "localhost.example": 403, "192.0.2.1": 403} {
		a.ExpectResponse(expected, "GET", "/metrics", "Host", host)
	}
	a.ExpectResponse(http.StatusForbidden, "POST", "/api/jobs/1/retry", "Origin", "http://other.example")

	t.Setenv(admin.TokenVariable, "")
	testutil.Start(t, "tap", a.Address, "discard").ExpectExit(t, statusBadInput, admin.TokenVariable)
	t.Setenv(admin.TokenVariable, token)
	testutil.Start(t, "tap", a.Address).ExpectExit(t, statusBadInput, "name one of these:\n  idle/source/generate\n  idle/sink/discard\n")
	if a.Stop(); strings.Contains(a.Log.String(), token) {
		t.Error("the log shows the token")
	}
}

func TestTapAtAnotherService(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	testutil.Start(t, "tap", other.URL, "filter").ExpectExit(t, 1, "is not the --admin address of a run")
}

func TestTapCommand(t *testing.T) {
	t.Parallel()
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, `
sources: [generate: {value: '{id: 9007199254740993}', key: '"k"', interval: 5ms}]
steps: [set: {headers.h: '"<b>"'}]
sinks: [discard: {}]`))
	counted := testutil.StartProgram(t, testutil.Binary(t), "tap", a.Address, "set", "--count", "2")
	counted.WaitForExit(statusOK)
	if out := counted.Output.String(); strings.Count(out, `"key":"k","value":{"id":9007199254740993},"headers":[["h","<b>"]]}`+"\n") != 2 {
		t.Errorf("got %q", out)
	}
	testutil.Start(t, "tap", a.Address, "sett").ExpectExit(t, statusBadInput, `no source, step or sink is named "sett"`)
	testutil.Start(t, "tap", a.Address, "set", "--rate", "0").ExpectExit(t, statusBadInput, "rate is a number from 1 to 1000")

	endless := testutil.StartProgram(t, testutil.Binary(t), "tap", "http://"+a.Address, "sink")
	testutil.WaitUntil(t, "the tap shows a record", func() bool { return endless.Output.String() != "" })
	a.Stop()
	endless.WaitForExit(statusOK)
}

func TestTapShowsNothingThatIsMasked(t *testing.T) {
	t.Parallel()
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, `
sources: [{http: {listen: '127.0.0.1:0'}, interceptors: [remove: value.card]}]
sinks: [{discard: {}, interceptors: [remove: value.name]}]`))
	a.WaitUntilListening()
	source, sink := a.OpenTap("step=source"), a.OpenTap("step=sink")
	a.PostJob(`{"card":1,"name":2,"n":3}`)
	testutil.ExpectContains(t, source(), `"value":{"name":2,"n":3}`)
	testutil.ExpectContains(t, sink(), `"value":{"n":3}`)
	a.ExpectResponse(http.StatusBadRequest, "GET", "/api/tap?step=remove")
}

func TestAdminQueriesJobs(t *testing.T) {
	testutil.ForEachQueueStore(t, func(q *testutil.Queue) {
		upstream := testutil.NewUpstream(q.T)
		a := testutil.StartAdmin(q.T, q.WritePipeline("", "", "steps: [filter: len(value) > 0, http: {url: '"+upstream.URL+"/{{ value }}', timeout: 10m}]"))
		a.WaitUntilListening()
		failed, slow := a.PostJob("1"), a.PostJob(`"slow"`)
		a.WaitForJobState(failed, queue.Failed)
		a.WaitForMetric(1, "queue_jobs")

		var listed []queue.Status
		if testutil.RequireNoError(q.T, json.Unmarshal([]byte(a.Get("/api/jobs?state=failed")), &listed)); len(listed) != 1 || listed[0].ID != failed {
			q.Errorf("the failed jobs are %v", listed)
		}
		testutil.ExpectContains(q.T, a.Get("/api/jobs/"+failed), `"request":{"value":1}`)
		a.ExpectResponse(http.StatusNotFound, "GET", "/api/jobs/none")
		a.ExpectResponse(http.StatusBadRequest, "GET", "/api/jobs?state=lost")
		a.ExpectResponse(http.StatusConflict, "POST", "/api/jobs/"+slow+"/retry")
		a.ExpectResponse(http.StatusOK, "POST", "/api/jobs/"+failed+"/retry")
		a.WaitForMetric(2, "record_errors_total", "id=filter")

		// A run that is draining is alive, but not ready.
		a.Get("/readyz")
		a.Terminate()
		testutil.WaitUntil(q.T, "it is not ready", func() bool { _, body := a.SendRequest("GET", "/readyz"); return body == "stopping\n" })
		a.Get("/healthz")
		upstream.Release()
		a.WaitForExit(statusOK)
	})
}

func TestLagGrowsWhileASinkIsStuck(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	upstream := testutil.NewUpstream(t)
	a := testutil.StartAdmin(t, k.WritePipeline("\nsources: [kafka: {topics: IN}]\nsinks: [http: {url: '"+upstream.URL+"/{{ value }}', timeout: 10m}]"))
	k.ProduceValues(`"fast"`)
	a.WaitForMetric(1, "records_out_total", "role=sink")
	a.WaitForMetric(0, "lag_offsets")
	k.ProduceValues(`"slow"`)
	upstream.WaitForCalls(t, "", 2)
	k.ProduceValues(`"a"`, `"b"`)
	a.WaitForMetric(3, "lag_offsets", "topic="+k.InputTopic, "partition=0")
	upstream.Release()
	a.WaitForMetric(0, "lag_offsets")
	if commits, aborts := a.SumMetric("commits_total"), a.SumMetric("aborts_total"); commits < 1 || aborts != 0 {
		t.Errorf("got %v commits and %v aborts", commits, aborts)
	}
	a.Stop()
}

func TestManualListsEveryMetric(t *testing.T) {
	var table strings.Builder
	for _, m := range metrics.All {
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", m.Name, strings.Join(m.Labels, ", "), m.Help)
	}
	if !strings.Contains(testutil.ReadText(t, repository+"/docs/operating.md"), "|---|\n"+table.String()+"\n") {
		t.Errorf("the table in docs/operating.md should be:\n%s", &table)
	}
}
