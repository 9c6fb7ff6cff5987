package httpclient

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/discard"
	"github.com/pipectl/pipectl/pipelines/connectors/generate"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, step string) (*caller, error) {
	path := filepath.Join(t.TempDir(), "p.yaml")
	requireNoError(t, os.WriteFile(path, []byte("sources: [generate: {value: index}]\nsinks: [discard: {}]\nsteps:\n  - http: {"+step+"}"), 0o600))
	all, err := config.Loader{Catalog: pipelines.NewCatalog(generate.Source, discard.Sink, Step), Variable: os.LookupEnv}.Load(path)
	if err != nil {
		return nil, err
	}
	return all[0].Steps[0].Step.(*caller), nil
}

// A fixture is a step on a pretend network, where every connection leads to one
// loopback server. Nothing is resolved, and nothing else is dialled.
type fixture struct {
	*caller
	t      *testing.T
	server *httptest.Server
}

// fakeAddresses is the fixture's DNS table. Any other name has a public address.
var fakeAddresses = map[string]string{"localhost": "127.0.0.1", "inner.example": "10.0.0.1", "link.example": "fe80::1"}

func newFixture(t *testing.T, step string, handler http.HandlerFunc) *fixture {
	t.Helper()
	return newFixtureOn(t, step, httptest.NewServer(handler))
}

func newFixtureOn(t *testing.T, step string, server *httptest.Server) *fixture {
	t.Helper()
	t.Cleanup(server.Close)
	c, err := load(t, step)
	requireNoError(t, err)
	requireNoError(t, c.Start(t.Context(), &pipelines.Env{Log: slog.New(slog.DiscardHandler)}))
	t.Cleanup(func() { requireNoError(t, c.Stop(t.Context(), pipelines.Finished)) })
	r := &fixture{c, t, server}
	c.guard.dial, c.guard.named.Proxy = r.dial, nil
	return r
}

func (r *fixture) dial(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(address)
	if known, ok := fakeAddresses[host]; ok {
		host = known
	} else if net.ParseIP(host) == nil {
		host = "203.0.113.1"
	}
	if d.Control != nil {
		if err := d.Control(network, net.JoinHostPort(host, port), nil); err != nil {
			return nil, &net.OpError{Op: "dial", Err: err}
		}
	}
	return new(net.Dialer).DialContext(ctx, network, r.server.Listener.Addr().String())
}

// call makes one attempt for a record with that text for its value.
func (r *fixture) call(text string) (string, error) { return r.callWith(record.TextValue(text)) }

func (r *fixture) callWith(value record.Value) (string, error) {
	call := pipelines.Call{Records: []record.Record{{Value: value}}, Results: make([]pipelines.Result, 1)}
	if err := r.Bind(&pipelines.Worker{Scope: expression.NewScope()}, 0)(r.t.Context(), &call); err != nil {
		return "", err
	}
	return string(call.Records[0].Value.Data), call.Results[0].Err
}

// expect takes the value that must come out, or "!" and a part of a record error.
func (r *fixture) expect(text, expected string) {
	r.t.Helper()
	got, err := r.call(text)
	if message, fails := strings.CutPrefix(expected, "!"); fails {
		expectErrorClass(r.t, err, pipelines.Unclassified, message)
	} else if err != nil || got != expected {
		r.t.Errorf("%q: got %q (%v), expected %q", text, got, err, expected)
	}
}

// expectErrorClass also checks that the error repeats nothing that the tests call secret.
func expectErrorClass(t *testing.T, err error, fault pipelines.ErrorClass, message string) {
	t.Helper()
	if err == nil || pipelines.ClassOf(err) != fault || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v of kind %d, expected %q of kind %d", err, pipelines.ClassOf(err), message, fault)
	}
}

// asText stores the response body as the value.
const asText = "into: value, format: text, "

func echoURL(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, r.RequestURI) }
