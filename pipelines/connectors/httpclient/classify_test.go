package httpclient

import (
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

func TestOnlyFailuresCausedByTheRecordAreRecordErrors(t *testing.T) {
	const (
		literalURL      = "method: POST, url: http://a.example/in"
		literalHost     = "method: POST, url: 'http://a.example/{{ value }}'"
		templatedHost   = "method: POST, url: 'http://{{ value }}.example/', allow_hosts: '*'"
		outage, invalid = pipelines.OutageError, pipelines.Unclassified
	)
	for status, expected := range map[int][3]pipelines.ErrorClass{
		301: {outage, outage, invalid}, 308: {outage, outage, invalid}, 405: {outage, outage, invalid},
		403: {outage, invalid, invalid}, 404: {outage, invalid, invalid}, 410: {outage, invalid, invalid},
		400: {invalid, invalid, invalid}, 409: {invalid, invalid, invalid}, 413: {invalid, invalid, invalid}, 422: {invalid, invalid, invalid},
	} {
		for i, step := range []string{literalURL, literalHost, templatedHost} {
			_, err := newFixture(t, step, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "http://b.example/secret")
				w.WriteHeader(status)
			}).call("secret")
			expectErrorClass(t, err, expected[i], strconv.Itoa(status))
		}
	}
	newFixture(t, literalURL+", record_error_statuses: 404", http.NotFound).expect("a", "!404")
}

func TestLiteralURLOutsideAllowHostsIsNoRecordError(t *testing.T) {
	_, err := newFixture(t, "url: 'http://inner.example/{{ value }}', allow_hosts: '*'", echoURL).call("secret")
	expectErrorClass(t, err, pipelines.OutageError, `host "inner.example" has a loopback, private`)

	_, err = newFixture(t, "url: 'http://a.example/?to=http://b.example/secret', allow_hosts: a.example", redirector).call("")
	expectErrorClass(t, err, pipelines.OutageError, `redirects to host "b.example"`)

	_, err = load(t, "url: 'http://127.0.0.1:81/', allow_hosts: '*'")
	expectErrorClass(t, err, pipelines.Unclassified, "127.0.0.1:81, the host of url, is not public")
}

func TestMockedRejectionIsARecordError(t *testing.T) {
	original, err := load(t, "url: http://a.example")
	requireNoError(t, err)
	mock, err := original.NewMock([]pipelines.Reply{{Status: http.StatusNotFound}})
	requireNoError(t, err)
	call := pipelines.Call{Records: make([]record.Record, 1), Results: make([]pipelines.Result, 1)}
	requireNoError(t, mock.(pipelines.AsyncProcessor).Bind(&pipelines.Worker{Scope: expression.NewScope()}, 0)(t.Context(), &call))
	expectErrorClass(t, call.Results[0].Err, pipelines.Unclassified, "404")
}

func TestRejectionsAreRecordErrorsWhileOtherRecordsSucceed(t *testing.T) {
	status := http.StatusOK
	rig := newFixture(t, "method: POST, url: http://a.example/in", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	_, err := rig.call("a")
	requireNoError(t, err)
	status = http.StatusNotFound
	for range maxConsecutiveRejections {
		_, err = rig.call("a")
		expectErrorClass(t, err, pipelines.Unclassified, "404")
	}
	_, err = rig.call("a")
	expectErrorClass(t, err, pipelines.OutageError, "404")
}

func TestHostOutsideAllowHostsIsNamed(t *testing.T) {
	r := newFixture(t, "url: '{{ value }}', allow_hosts: a.example", echoURL)
	r.expect("http://u:secret@b.example:81/secret?secret", `!host "b.example:81" is not in allow_hosts`)
}

func TestDebugLogHasPathAndBodyButNoSecrets(t *testing.T) {
	t.Setenv("TOKEN", "secret-1")
	t.Setenv("WEBHOOK", "http://a.example/hooks/secret-2")
	t.Setenv("UNESCAPED", "http://a.example/hooks/secret é")
	for step, expectedPath := range map[string]string{
		"url: 'http://u:secret-3@a.example/users/{{ value }}?key=secret-4'":                              "path=/users/ann ",
		"url: 'http://a.example/${TOKEN}/{{ value }}', auth: {bearer: secret-5}":                         "path=/${TOKEN}/ann ",
		"url: '${WEBHOOK}', headers: {X-Key: secret-6, X-Id: '${TOKEN}{{ value }}'}":                     "path=${WEBHOOK} ",
		"url: '${UNESCAPED}', auth: {username: u, password: secret-7}, headers: {Cookie: 'id=secret-8'}": "path=${UNESCAPED} ",
	} {
		r := newFixture(t, step, func(w http.ResponseWriter, r *http.Request) {
			_, password, _ := r.BasicAuth()
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, "email is required ", r.RequestURI, r.Header, password, strings.Repeat("x", 1<<20))
		})
		var log strings.Builder
		requireNoError(t, r.Start(t.Context(), &pipelines.Env{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}))
		r.expect("ann", "!400 Bad Request; --log-level debug")
		actual := log.String()
		if !strings.Contains(actual, expectedPath) || !strings.Contains(actual, "email is required") || strings.Contains(actual, "secret") || len(actual) > 2000 {
			t.Errorf("%s: logged %.2000s", step, actual)
		}
	}
}
