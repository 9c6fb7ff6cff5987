package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

const adminWindows = `
steps: [aggregate: {by: value.k, value: count(), window: {tumbling: 1m, grace: 0s, time: value.t}}]
sinks: [discard: {}]`

var adminEvents = []string{`{"k":"a","t":61000}`, `{"k":"b","t":62000}`, `{"k":"a","t":63000}`, `{"k":"c","t":1000}`}

func expectWindows(a *testutil.Admin) {
	a.T.Helper()
	const window = `"window_start":"1970-01-01T00:01:00Z","window_end":"1970-01-01T00:02:00Z"`
	a.WaitForMetric(1, "late_records_total", "step=aggregate")
	a.WaitForMetric(63, "clock_seconds")
	testutil.WaitUntil(a.T, "the state is committed", func() bool {
		return a.Get("/api/state") == `{"entries":[{"key":"a",`+window+`,"value":2},{"key":"b",`+window+`,"value":1}]}`+"\n"
	})
	testutil.ExpectText(a.T, a.Get("/api/state?step=aggregate&key=b"), `{"entries":[{"key":"b",`+window+`,"value":1}]}`+"\n")
	testutil.ExpectText(a.T, a.Get("/api/state?limit=1"), `{"entries":[{"key":"a",`+window+`,"value":2}],"next":"b"}`+"\n")
	testutil.ExpectText(a.T, a.Get("/api/state?key="), `{"entries":[]}`+"\n")
	a.ExpectResponse(http.StatusBadRequest, "GET", "/api/state?step=discard")
}

func TestAdminShowsStateInKafka(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	k.ProduceValues(adminEvents...)
	a := testutil.StartAdmin(t, k.WritePipeline("\nsources: [kafka: {topics: IN}]"+adminWindows))
	expectWindows(a)
	if a.SumMetric("state_bytes", "in=disk") <= 0 {
		t.Error("the state takes no room")
	}
	a.Stop()
}

func TestInstanceWithoutPartitionsIsReady(t *testing.T) {
	k := testutil.NewKafka(t, 1)
	const yaml = "\nsources: [kafka: {topics: IN}]\nsinks: [discard: {}]"
	first, second := testutil.StartAdmin(t, k.WritePipeline(yaml)), testutil.StartAdmin(t, k.WritePipeline(yaml))
	for _, a := range []*testutil.Admin{first, second} {
		a.WaitForMetric(1, "ready")
	}
	testutil.WaitUntil(t, "only one tells the partition's lag", func() bool { return first.SumMetric("lag_offsets")+second.SumMetric("lag_offsets") == -1 })
	first.Stop()
	second.Stop()
}

func TestAdminShowsStateBesideAQueue(t *testing.T) {
	t.Parallel()
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, "sources: [http: {listen: '127.0.0.1:0'}]"+adminWindows))
	a.WaitUntilListening()
	for _, event := range adminEvents {
		a.PostJob(event)
	}
	expectWindows(a)
	a.Stop()
}

func TestAdminShowsStateInMemory(t *testing.T) {
	t.Parallel()
	// The source is endless, and the filter drops all that follows the events.
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, "sources: [generate: {interval: 5ms, value: 'index < 4 ? ["+strings.Join(adminEvents, ",")+"][index] : {}'}]"+
		strings.Replace(adminWindows, "steps: [", "steps: [filter: value.k != nil, ", 1)))
	expectWindows(a)
	a.Stop()
}
