// Package listen is the network side of the sources that take requests: where
// they listen, whom they let in, and how much they take from one peer.
package listen

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/tlsconfig"
	"github.com/pipectl/pipectl/schema"
)

// Config is embedded in the config of a source that listens.
type Config struct {
	Address        string            `yaml:"listen" required:"true" doc:"The host and port, such as 127.0.0.1:8080. Port 0 picks a free one, which is logged. An address beyond loopback needs authentication or allow_networks."`
	TLS            *tlsconfig.Server `yaml:"tls" doc:"Serves TLS 1.2 or later, and nothing else."`
	AllowNetworks  []network         `yaml:"allow_networks" doc:"The only peers that may connect, as addresses or ranges such as 10.0.0.0/8. Behind a proxy, the peer is the proxy."`
	MaxConnections int               `yaml:"max_connections" default:"1024" min:"1" doc:"The maximum number of open connections. Additional ones are closed immediately."`
	Limits
}

// Limits are enforced by the source, since only it sees request boundaries.
type Limits struct {
	IdleTimeout time.Duration `yaml:"idle_timeout" default:"1m" min:"10ms" doc:"The timeout for an idle connection, for reading one request, and for writing one response."`
	MaxSize     schema.Size   `yaml:"max_size" default:"4MiB" min:"1" max:"64MiB" doc:"The size of the largest request."`
	MaxDepth    int           `yaml:"max_depth" default:"64" min:"1" max:"1000" doc:"The maximum nesting depth of the values in a request."`
}

// An Endpoint is a checked [Config].
type Endpoint struct {
	*Config
	source   string
	position schema.Position
	loopback bool
}

// Auth describes whether a source authenticates its clients.
type Auth int

// The states of a source's own authentication.
const (
	// NoAuthOption is for a source that has no auth option.
	NoAuthOption Auth = iota
	AuthUnset
	AuthSet
)

// New checks c, which is embedded in the config of the source that b builds.
func New(b *pipelines.Builder, c *Config, auth Auth) (*Endpoint, error) {
	at := b.Node.Get("listen")
	host, port, err := net.SplitHostPort(c.Address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return nil, at.Errorf("expected a host and a port from 0 to 65535, such as 127.0.0.1:8080")
	}
	e := &Endpoint{Config: c, source: b.ID, position: at.Position(), loopback: IsLoopback(host)}
	if !e.loopback && auth != AuthSet && (c.TLS == nil || c.TLS.ClientCA == "") && len(c.AllowNetworks) == 0 {
		options := "allow_networks or tls.client_ca"
		if auth == AuthUnset {
			options = "auth, " + options
		}
		return nil, at.Errorf("anyone who can reach this address could queue jobs; listen on 127.0.0.1, or set %s", options)
	}
	if c.TLS != nil {
		c.TLS.Resolve(b.Path)
	}
	return e, nil
}

// IsLoopback reports whether host can only mean this machine. It looks nothing up.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// A network is a range of addresses.
type network struct{ netip.Prefix }

// UnmarshalNode implements [schema.Unmarshaler].
func (n *network) UnmarshalNode(node *schema.Node) (err error) {
	if address, err := netip.ParseAddr(node.Text); err == nil {
		n.Prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return nil
	}
	if n.Prefix, err = netip.ParsePrefix(node.Text); err != nil || n.Addr().Is4In6() {
		return node.Errorf("expected an IP address or a range, such as 192.0.2.7 or 10.0.0.0/8")
	}
	return nil
}

// Describe implements [schema.Unmarshaler].
func (*network) Describe() schema.Description {
	return schema.Description{Name: "network", JSONSchema: map[string]any{"type": "string"}}
}
