//go:build unix

package main

import (
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// A network is the proxies, one for each broker, through which pipectl reaches Kafka.
type network struct {
	proxies []*proxy
	// interceptor is nil while none is set.
	interceptor atomic.Pointer[interceptor]
	goroutines  sync.WaitGroup
}

func newNetwork(brokers []string) (*network, error) {
	n := &network{}
	for _, broker := range brokers {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			n.close()
			return nil, err
		}
		p := &proxy{network: n, listener: listener, broker: broker, connections: map[*connection]struct{}{}}
		n.proxies = append(n.proxies, p)
		n.goroutines.Go(p.serve)
	}
	return n, nil
}

func (n *network) close() {
	for _, p := range n.proxies {
		p.listener.Close()
		p.cut()
	}
	n.goroutines.Wait()
}

func (n *network) addresses() string { return n.list((*net.TCPAddr).String) }

func (n *network) ports() string {
	return n.list(func(a *net.TCPAddr) string { return strconv.Itoa(a.Port) })
}

func (n *network) list(format func(*net.TCPAddr) string) string {
	var items []string
	for _, p := range n.proxies {
		items = append(items, format(p.listener.Addr().(*net.TCPAddr)))
	}
	return strings.Join(items, ",")
}

// An action is what an interceptor does to a request. Either ends with the connection being cut.
type action int

const (
	// holdRequest keeps it from the broker, and cuts when the interceptor is removed.
	holdRequest action = iota
	// dropResponse passes it on, and cuts when the broker has responded.
	dropResponse
)

// An interceptor catches requests, on every connection, until it is removed.
type interceptor struct {
	network *network
	action  action
	matches func(request []byte) bool
	// remaining counts down the catches. full is closed at the last.
	remaining     atomic.Int64
	full, removed chan struct{}
}

func (n *network) setInterceptor(a action, catches int, matches func(request []byte) bool) *interceptor {
	t := &interceptor{network: n, action: a, matches: matches, full: make(chan struct{}), removed: make(chan struct{})}
	t.remaining.Store(int64(catches))
	n.interceptor.Store(t)
	return t
}

// count notes a catch, and reports whether the interceptor had any remaining.
func (t *interceptor) count() bool {
	left := t.remaining.Add(-1)
	if left == 0 {
		close(t.full)
	}
	return left >= 0
}

func (t *interceptor) remove() {
	t.network.interceptor.Store(nil)
	close(t.removed)
}
