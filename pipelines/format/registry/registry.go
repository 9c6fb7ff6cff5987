// Package registry reads and writes the formats that have a schema: in
// Confluent's wire format with a Schema Registry, or bare with a local file.
//
// A schema is fetched when a record first needs it, by the worker that has the
// record. Through an outage that worker waits, which applies backpressure to the source.
package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

// Config is the connection settings of a registry.
type Config struct {
	Node    *schema.Node
	URL     []string         `yaml:"url" required:"true" doc:"The registry, or several servers of one, which are tried in order when one is unreachable or unavailable."`
	TLS     tlsconfig.Client `yaml:"tls" doc:"For an https URL: a private CA, or a client certificate."`
	Timeout time.Duration    `yaml:"timeout" default:"10s" min:"100ms" doc:"The timeout of one request."`
}

// A Registry is what the formats of one cluster share.
type Registry struct {
	// config is nil where there are only local files.
	config    *Config
	authorize func(*http.Request) error
	// readers maps a value's format to the reader that decoded it.
	readers cache[*record.Format, *reader]
	// schemas is keyed by content, so that equal schemas have one address whatever their ids and contexts.
	schemas cache[[sha256.Size]byte, *fetched]

	// These are set by Start.
	clients []*sr.Client
	http    *http.Client
	log     *slog.Logger
	// preferredClient is the index of the client whose URL responded last.
	preferredClient atomic.Int32
	// running is canceled when the run begins to stop.
	running context.Context
	// hasResponded is set once the registry has accepted a request.
	hasResponded atomic.Bool
}

// New adds a registry to the pipeline's services. authorize adds the credentials
// to each request. Without a config it serves only local files.
func New(b *pipelines.Builder, config *Config, authorize func(*http.Request) error) (*Registry, error) {
	r := &Registry{config: config, authorize: authorize}
	if config == nil {
		return r, nil
	}
	for _, text := range config.URL {
		if u, err := url.Parse(text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.Contains(u.Host, ",") {
			return r, config.Node.Get("url").Errorf("write a URL such as http://localhost:8081, and several as a list")
		}
	}
	b.Pipeline.Services = append(b.Pipeline.Services, r)
	return r, config.TLS.Resolve(b.Path)
}

// listForeignRegistries returns the pipeline's registries that share no URL with r.
func (r *Registry) listForeignRegistries(pipeline *pipelines.Pipeline) (foreign []*Registry) {
	if r.config == nil {
		return nil
	}
	isOwnURL := func(address string) bool { return slices.Contains(r.config.URL, address) }
	for _, service := range pipeline.Services {
		if other, ok := service.(*Registry); ok && !slices.ContainsFunc(other.config.URL, isOwnURL) {
			foreign = append(foreign, other)
		}
	}
	return foreign
}

// Start implements [pipelines.Service].
func (r *Registry) Start(ctx context.Context, env *pipelines.Env) (err error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = r.config.TLS.Load(); err != nil {
		return err
	}
	if err := r.authorize(&http.Request{Header: http.Header{}}); err != nil {
		return r.config.Node.Errorf("%w", err)
	}
	r.running, r.log, r.http = ctx, env.Log, &http.Client{Transport: transport, Timeout: r.config.Timeout}
	// One client for each URL, since a client with several fails over only on network errors.
	r.clients = make([]*sr.Client, len(r.config.URL))
	for i, address := range r.config.URL {
		if r.clients[i], err = sr.NewClient(sr.URLs(address), sr.HTTPClient(r.http), sr.UserAgent("pipectl"), sr.PreReq(r.authorize)); err != nil {
			return err
		}
	}
	return nil
}

// Stop implements [pipelines.Service].
func (r *Registry) Stop(context.Context, pipelines.StopReason) error {
	r.http.CloseIdleConnections()
	return nil
}

// A rejection is the registry's response that something is missing or invalid.
type rejection struct{ *sr.ResponseError }

func (r rejection) Error() string {
	return fmt.Sprintf("registry error: %.300s", r.ResponseError.Error())
}

func isNotFound(err error) bool {
	rejected, ok := errors.AsType[rejection](err)
	return ok && rejected.StatusCode == http.StatusNotFound
}

// callWithRetry retries a request until the registry responds. A stop ends the backoff, but allows one attempt,
// so that a drain can finish. Any error but a rejection is marked, and so never causes a dead letter.
func callWithRetry[T any](r *Registry, request func(context.Context, *sr.Client) (T, error)) (T, error) {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 100*time.Millisecond, 10*time.Second
	for {
		response, err := sendWithFailover(r, request)
		if err == nil {
			r.hasResponded.Store(true)
			return response, nil
		}
		if err = r.explain(err); pipelines.ClassOf(err) != pipelines.OutageError {
			return response, err
		}
		r.log.Warn("cannot use the Schema Registry; retrying", "cause", err)
		select {
		case <-time.After(delays.NextBackOff()):
		case <-r.running.Done():
			return response, pipelines.Abort(fmt.Errorf("stopped while waiting for the Schema Registry: %w", err))
		}
	}
}

// sendWithFailover tries each URL once, until one returns a response that is not a transient error.
func sendWithFailover[T any](r *Registry, request func(context.Context, *sr.Client) (T, error)) (result T, err error) {
	first := int(r.preferredClient.Load())
	for attempt := range r.clients {
		index := (first + attempt) % len(r.clients)
		result, err = request(context.WithoutCancel(r.running), r.clients[index])
		if status := getStatus(err); err == nil || status != 0 && !isTransientStatus(status) {
			r.preferredClient.Store(int32(index))
			break
		}
	}
	return result, err
}

// getStatus returns the HTTP status of an error response, and otherwise 0.
func getStatus(err error) int {
	if response, ok := errors.AsType[*sr.ResponseError](err); ok {
		return response.StatusCode
	}
	return 0
}

func isTransientStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

// isRegistryError distinguishes a registry's error from that of a proxy or a wrong path. Its codes have
// five digits, except that an incompatible or invalid schema may just repeat the status.
func isRegistryError(response *sr.ResponseError) bool {
	return response.ErrorCode >= 1000 || response.ErrorCode == http.StatusConflict || response.ErrorCode == http.StatusUnprocessableEntity
}

// explain names the cause. Credentials and certificates that have never worked
// are an error in the file; those that stop working may be in rotation.
func (r *Registry) explain(err error) error {
	response, isResponse := errors.AsType[*sr.ResponseError](err)
	switch why := tlsconfig.Distrust(err); {
	case why != "":
		err = fmt.Errorf("%s; see schema_registry.tls", why)
	case !isResponse:
		return pipelines.Outage(err)
	case isTransientStatus(response.StatusCode):
		return pipelines.Outage(fmt.Errorf("it responds with status %d", response.StatusCode))
	case response.StatusCode == http.StatusUnauthorized, response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("it rejects the credentials for %s %s (status %d); see username and password, or token", response.Method, response.URL, response.StatusCode)
	case !isRegistryError(response):
		err = fmt.Errorf("%s responds with status %d, and not as a registry does; see schema_registry.url", response.URL, response.StatusCode)
	default:
		return rejection{response}
	}
	if r.hasResponded.Load() {
		return pipelines.Outage(err)
	}
	return pipelines.Fatal(fmt.Errorf("cannot use the Schema Registry at %s: %w", r.config.Node.Position(), err))
}
