package httpclient

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A caller implements the step and the sink, which is a step that discards the response.
type caller struct {
	*requestConfig
	response *responseConfig
	request  *requestTemplate
	guard    *hostFilter
	client   *http.Client
	urlNode  *schema.Node
	// logger is nil unless the log level is debug.
	logger *responseLogger
	// rejectionBudget is how many more ambiguous statuses count as record errors.
	rejectionBudget *atomic.Int64
	// node is the component's YAML mapping.
	node *schema.Node
}

func newCaller(b *pipelines.Builder, config *requestConfig, response *responseConfig) (pipelines.AsyncProcessor, error) {
	request, err := newRequestTemplate(b.Node, config)
	allowed, hostsErr := resolveAllowedHosts(b.Node, config.AllowHosts, request.url)
	if err := schema.Join(err, hostsErr, config.TLS.Resolve(b.Path)); err != nil {
		return nil, err
	}
	guard := newHostFilter(allowed, config.Concurrency*max(1, len(b.Pipeline.Sources)))
	return &caller{
		rejectionBudget: new(atomic.Int64),
		requestConfig:   config, response: response, request: request, guard: guard, urlNode: b.Node.Get("url"), node: b.Node,
		client: &http.Client{Transport: guard, CheckRedirect: checkRedirect},
	}, nil
}

func (c *caller) Start(ctx context.Context, env *pipelines.Env) error {
	if env.Log.Enabled(ctx, slog.LevelDebug) {
		c.logger = &responseLogger{env.Log, c.requestConfig, c.node}
	}
	config, err := c.TLS.Load()
	c.guard.named.TLSClientConfig, c.guard.public.TLSClientConfig = config, config.Clone()
	return err
}

func (c *caller) Stop(context.Context, pipelines.StopReason) error {
	c.guard.named.CloseIdleConnections()
	c.guard.public.CloseIdleConnections()
	return nil
}

func (c *caller) Limits() pipelines.CallLimits {
	return pipelines.CallLimits{Concurrency: c.Concurrency, Records: 1}
}

func (c *caller) Bind(w *pipelines.Worker, _ int) pipelines.CallFunc {
	newRequest := c.request.bind(w.Scope)
	return func(ctx context.Context, call *pipelines.Call) error {
		r := &call.Records[0]
		request, err := newRequest(r)
		if err == nil {
			err = c.sendRequest(ctx, request, w.Scope, r)
		}
		if err != nil {
			call.Fail(0, err)
		} else {
			call.Pass(0)
		}
		return ctx.Err()
	}
}

// sendRequest makes one attempt, and stores its response in r.
func (c *caller) sendRequest(ctx context.Context, request *http.Request, scope *expression.Scope, r *record.Record) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	response, err := c.client.Do(request.WithContext(ctx))
	if err != nil {
		return cmp.Or(newMissingMockError(err), c.classifyTransportError(ctx, err, connected.Load()))
	}
	defer response.Body.Close()
	defer drainBody(response.Body)
	if err := c.classifyStatus(response); err != nil {
		c.logger.logFailure(request, response.StatusCode, response.Body)
		return err
	}
	if !c.response.Into.IsSet() {
		return nil
	}
	data, err := c.response.read(response)
	if err != nil {
		return c.classifyTransportError(ctx, err, true)
	}
	value, err := c.response.decode(data, &scope.Arena)
	if err != nil {
		c.logger.logFailure(request, response.StatusCode, bytes.NewReader(data))
		return fmt.Errorf("%s: %w", c.request, err)
	}
	return c.response.Into.Set(scope, r, value)
}
