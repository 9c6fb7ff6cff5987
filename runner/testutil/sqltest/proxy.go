package sqltest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A Proxy is a TCP proxy between pipectl and a database server that simulates outages.
type Proxy struct {
	mu    sync.Mutex
	state ProxyState
	open  []net.Conn
	// rejectedCount counts the connections that were not forwarded.
	rejectedCount int
}

type ProxyState int

const (
	Up ProxyState = iota
	Down
	// Silent accepts connections and never responds.
	Silent
)

// StartProxy points d.URL at a new proxy.
func (d *Database) StartProxy(state ProxyState) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.RequireNoError(d.T, err)
	u, err := url.Parse(d.URL)
	testutil.RequireNoError(d.T, err)
	server, p := u.Host, &Proxy{state: state}
	u.Host = listener.Addr().String()
	d.URL = u.String()
	var group sync.WaitGroup
	group.Go(func() {
		defer p.SetState(Down)
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			p.handleConnection(client, server, &group)
		}
	})
	d.Cleanup(func() {
		listener.Close()
		group.Wait()
	})
	return p
}

func (p *Proxy) handleConnection(client net.Conn, address string, group *sync.WaitGroup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open = append(p.open, client)
	if p.state != Up {
		if p.rejectedCount++; p.state == Down {
			client.Close()
		}
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		client.Close()
		return
	}
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		group.Go(func() {
			_, _ = io.Copy(to, from)
			to.Close()
		})
	}
}

// SetState also closes all connections.
func (p *Proxy) SetState(state ProxyState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.open {
		conn.Close()
	}
	p.state, p.open, p.rejectedCount = state, nil, 0
}

func (p *Proxy) WaitForAttempts(t *testing.T, n int) {
	testutil.WaitUntil(t, "attempts to connect", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.rejectedCount >= n
	})
}
