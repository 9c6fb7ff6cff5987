package client

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/listen"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

const (
	// connectRetryTimeout is how long a refused first connection is retried.
	connectRetryTimeout = 3 * time.Second
	// connectTimeout bounds the wait for a broker that does not respond.
	connectTimeout = 15 * time.Second
	// maxBatchSize bounds a fetched batch once it is decompressed.
	maxBatchSize = 4 * pipelines.MaxRecordSize

	embedded = "embedded"
)

// A Connection has the addresses and credentials of a cluster.
type Connection struct {
	Brokers []string          `yaml:"brokers" required:"true" doc:"Brokers as host:port, in a list or separated by commas; or embedded, which ignores tls and sasl."`
	TLS     *tlsconfig.Client `yaml:"tls" doc:"Connect with TLS. Write tls: {} to trust the system's certificate authorities. Certificates are always verified."`
	SASL    *saslConfig       `yaml:"sasl" doc:"Authenticate with SASL."`
}

// SplitBrokers reads a list of addresses that are separated by commas.
func SplitBrokers(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// IsEmbedded reports whether brokers names the in-process broker.
func (c *Connection) IsEmbedded() bool { return slices.Equal(c.Brokers, []string{embedded}) }

// Validate normalizes Brokers and checks the options, which are written in node.
func (c *Connection) Validate(b *pipelines.Builder, node *schema.Node) error {
	if c.Brokers = SplitBrokers(strings.Join(c.Brokers, ",")); c.IsEmbedded() {
		c.TLS, c.SASL = nil, nil // so that one file works with both the embedded broker and a cluster
		return nil
	}
	malformed, remote := len(c.Brokers) == 0, false
	for _, address := range c.Brokers {
		host, port, err := net.SplitHostPort(address)
		malformed = malformed || err != nil || port == "" || strings.Trim(port, "0123456789") != "" || strings.ContainsAny(address, "/@")
		remote = remote || !listen.IsLoopback(host)
	}
	if malformed {
		return node.Get("brokers").Errorf("write each broker as host:port, such as localhost:9092, or only the word embedded")
	}
	var errs []error
	if c.TLS != nil {
		errs = append(errs, c.TLS.Resolve(b.Path))
	}
	if c.SASL != nil {
		errs = append(errs, c.SASL.validate(b, remote && c.TLS == nil))
	}
	return schema.Join(errs...)
}

// A Dialer creates the clients of one cluster. They read committed records only,
// and log the connection failures that they would otherwise retry silently.
type Dialer struct {
	connection *Connection
	options    []kgo.Opt
	log        *slog.Logger
	// reached is set by Connect, which reports earlier failures itself.
	reached  atomic.Bool
	warnings rate.Sometimes
}

// NewDialer reads the certificates.
func (c *Connection) NewDialer(log *slog.Logger) (*Dialer, error) {
	d := &Dialer{connection: c, log: log, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	d.options = []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID("pipectl"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(10 * time.Second),
		kgo.MaxDecompressBatchBytes(maxBatchSize),
		kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(getRetryDelay),
		kgo.WithHooks(d),
	}
	if c.TLS != nil {
		config, err := c.TLS.Load()
		if err != nil {
			return nil, err
		}
		d.options = append(d.options, kgo.DialTLSConfig(config))
	}
	if c.SASL != nil {
		mechanism, err := c.SASL.load()
		if err != nil {
			return nil, err
		}
		d.options = append(d.options, kgo.SASL(mechanism))
	}
	return d, nil
}

// NewClient does not connect yet.
func (d *Dialer) NewClient(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(d.options, opts)...)
}

// Connect returns a client that has authenticated with one of the brokers.
func (d *Dialer) Connect(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := d.NewClient(opts...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, fmt.Errorf("no response in %s", connectTimeout))
	defer cancel()
	err = RetryWithBackoff(ctx, connectRetryTimeout, func() error { return d.connection.diagnose(client.Ping(ctx)) })
	if err != nil {
		client.Close()
		return nil, fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(d.connection.Brokers, ", "), err)
	}
	d.reached.Store(true)
	return client, nil
}

// OnBrokerConnect is called for each dial, handshake and login.
func (d *Dialer) OnBrokerConnect(meta kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !isCanceled(err) && d.reached.Load() {
		d.warnings.Do(func() {
			d.log.Warn("cannot reach a Kafka broker; retrying", "host", meta.Host, "port", meta.Port, "cause", d.connection.diagnose(err))
		})
	}
}
