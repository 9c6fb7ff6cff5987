package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

// newHostError names the host, and no other part of a URL that allow_hosts does not admit.
func newHostError(request *http.Request) error {
	const maxHostLength = 260
	if request.Response != nil {
		return rejectedError{fmt.Sprintf("the response redirects to host %.*q, which is not in allow_hosts", maxHostLength, request.URL.Host), urlScope}
	}
	return rejectedError{fmt.Sprintf("host %.*q is not in allow_hosts", maxHostLength, request.URL.Host), hostScope}
}

// A hostFilter is the transport that restricts every request to allow_hosts, be it the
// first or one after a redirect.
type hostFilter struct {
	allowed hostRules
	// The two share no connection. public uses no proxy, so that the address that
	// it checks is the host's own.
	named, public *http.Transport
	dial          dialFunc
}

// A dialFunc connects with dialer. Tests replace it with a stub.
type dialFunc func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error)

func dialNetwork(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
	return d.DialContext(ctx, network, address)
}

// newHostFilter keeps enough connections for that many requests at once.
func newHostFilter(allowed hostRules, requests int) *hostFilter {
	g := &hostFilter{allowed: allowed, dial: dialNetwork}
	g.named = g.newTransport(&net.Dialer{}, requests)
	g.named.Proxy = http.ProxyFromEnvironment
	g.public = g.newTransport(&net.Dialer{Control: requirePublic}, requests)
	return g
}

func (g *hostFilter) newTransport(dialer *net.Dialer, requests int) *http.Transport {
	// A dial outlives the request that began it, so it needs limits of its own.
	const connectTimeout = 30 * time.Second
	dialer.Timeout = connectTimeout
	return &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return g.dial(ctx, dialer, network, address)
		},
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second}, // or a dead connection takes every retry
		MaxIdleConnsPerHost:    requests,
		MaxIdleConns:           max(2*requests, 100),
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
}

var errNotPublic = errors.New("the address is not public")

// requirePublic checks the resolved address just before connecting, which prevents DNS rebinding.
func requirePublic(_, address string, _ syscall.RawConn) error {
	if dialled, err := netip.ParseAddrPort(address); err != nil || !isPublic(dialled.Addr()) {
		return errNotPublic
	}
	return nil
}

func (g *hostFilter) RoundTrip(request *http.Request) (*http.Response, error) {
	switch g.allowed.checkHost(request.URL) {
	case byName:
		return g.named.RoundTrip(request)
	case ifPublic:
		response, err := g.public.RoundTrip(request)
		if errors.Is(err, errNotPublic) {
			err = rejectedError{fmt.Sprintf(
				"host %q has a loopback, private or link-local address, which no wildcard admits; name it in allow_hosts", request.URL.Host), urlScope}
		}
		return response, err
	default:
		return nil, newHostError(request)
	}
}
