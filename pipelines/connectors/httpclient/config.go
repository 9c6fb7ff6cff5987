// Package httpclient contains the step and the sink that call an HTTP service.
package httpclient

import (
	"cmp"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/expression"
	"github.com/pipectl/pipectl/pipelines/format"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

const sharedDoc = "A response of 2xx is a success. A failed connection, a timeout, 401, 407, 408, 425, 429 and 5xx are transient errors, " +
	"retried after the delay that `Retry-After` asks for, up to an hour. So is a response that every record would get: " +
	"402, 405, 421 or 426 from a literal host, and 403, 404, 406, 410 or a redirect that cannot be followed from a literal `url`. " +
	"Once a request has succeeded, up to 100 of these statuses in a row are record errors instead. " +
	"Any other status is a record error; `--log-level debug` shows its path and the first 1KiB of its body. " +
	"A request may therefore arrive twice: send `meta.id` in a header as an idempotency key.\n\n" +
	"Up to 10 redirects are followed. `auth` and `headers` do not follow one to another host or port. " +
	"A redirect that would take the body there, or drop it (301 or 302 after a POST), is not followed; from a literal host it is a transient error, and else a record error.\n\n" +
	"`HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` apply, except to a host that only a wildcard of `allow_hosts` admits: " +
	"that is dialled directly, since a proxy would hide its address."

// Step calls a service for each record, and may store its response.
var Step = pipelines.DefineStep(pipelines.Doc{
	Name: "http",
	Text: "Calls a service for each record, and stores the response body in `into`. " + sharedDoc,
	Example: `http:
  url: https://api.example.com/users/{{ value.user_id }}
  into: value.user`,
}, newStep)

// Sink sends each record to a service.
var Sink = pipelines.DefineAsyncSink(pipelines.Doc{
	Name: "http",
	Text: "Sends each record to a service, in a request of its own. " + sharedDoc,
	Example: `http:
  url: https://hooks.example.com/orders
  headers:
    Idempotency-Key: "{{ meta.id }}"`,
}, newSink)

// requestConfig is what the step and the sink have in common.
type requestConfig struct {
	URL     expression.Template                 `yaml:"url" required:"true" doc:"An interpolated value is escaped for its part of the URL. In the path it cannot be empty or traverse upward with two dots. A value at the very start is taken as a URL; that, or one in the host, needs allow_hosts."`
	Method  string                              `yaml:"method" enum:"GET,HEAD,POST,PUT,PATCH,DELETE,OPTIONS" doc:"Defaults to POST for a sink or with a body or form, and else GET."`
	Headers []schema.Entry[expression.Template] `yaml:"headers" doc:"Request headers. A line break in a value is a record error."`
	Body    expression.Shape                    `yaml:"body" doc:"Text is sent as it is, nil as no body, and anything else as JSON. If unset, POST, PUT and PATCH send the record's value."`
	Form    expression.Shape                    `yaml:"form" doc:"A mapping to send as a URL-encoded form. A nil field is omitted, and a list repeats its name."`
	Auth    *authConfig                         `yaml:"auth" doc:"A bearer token, or a user name and password."`
	TLS     tlsconfig.Client                    `yaml:"tls" doc:"The trusted CAs and the client certificate for https. Certificates are always checked."`

	AllowHosts          []hostRule    `yaml:"allow_hosts" doc:"The hosts that requests and redirects may reach: names or addresses (with a port, or for any), networks such as 10.0.0.0/8, *.example.com, or * alone. A wildcard admits public addresses only. Defaults to the host of url, and * for redirects."`
	Concurrency         int           `yaml:"concurrency" default:"16" min:"1" max:"4096" doc:"The maximum number of concurrent requests, for each source. Records of one key go one at a time, in order; 1 keeps the order of all."`
	Timeout             time.Duration `yaml:"timeout" default:"30s" min:"1ms" doc:"The timeout of one attempt, from connecting to the end of the response."`
	RetryStatuses       []int         `yaml:"retry_statuses" min:"400" max:"499" doc:"More statuses that are transient errors, such as 409 or 423."`
	RecordErrorStatuses []int         `yaml:"record_error_statuses" min:"400" max:"599" doc:"More statuses that are record errors, such as 404 from a literal url whose service looks up the request body."`
	OKStatuses          []int         `yaml:"ok_statuses" min:"300" max:"599" doc:"More statuses that are a success, such as 404 or 409. Their response body counts as null."`
}

type authConfig struct {
	Bearer   schema.Secret `yaml:"bearer" doc:"A token."`
	Username string        `yaml:"username" doc:"For basic authentication."`
	Password schema.Secret `yaml:"password" doc:"For basic authentication."`
}

type stepConfig struct {
	requestConfig
	responseConfig
}

type responseConfig struct {
	Into         expression.Path `yaml:"into" doc:"The path at which the response body is stored. If unset, the record passes unchanged."`
	Format       format.Format   `yaml:"format" default:"json" doc:"How the response is decoded, whatever its content type. bytes keeps an image intact. With json, a 204 response is null."`
	MaxReplySize schema.Size     `yaml:"max_reply_size" default:"16MiB" min:"1" max:"64MiB" doc:"A response that is larger, after decompression, is a record error."`
}

func newStep(b *pipelines.Builder, config *stepConfig) (pipelines.Step, error) {
	if !config.Into.IsSet() && b.Node.Has("format") {
		return nil, b.Node.Get("format").Errorf("format applies to the response, so it needs into; the request's body is set by body")
	}
	return newCaller(b, &config.requestConfig, &config.responseConfig)
}

func newSink(b *pipelines.Builder, config *requestConfig) (pipelines.AsyncProcessor, error) {
	config.Method = cmp.Or(config.Method, "POST")
	return newCaller(b, config, &responseConfig{})
}
