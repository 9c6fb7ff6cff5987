//go:build unix

package main

import (
	"bufio"
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// proxiedBroker responds to each request with an empty response, and counts them.
func proxiedBroker(t *testing.T) (*network, *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var (
		served   atomic.Int64
		handlers sync.WaitGroup
	)
	respond := func(conn net.Conn) {
		defer conn.Close()
		for reader := bufio.NewReader(conn); ; {
			request, err := readFrame(reader, nil)
			if err != nil {
				return
			}
			served.Add(1)
			_, _ = conn.Write(append([]byte{0, 0, 0, idBytes}, request[requestIDOffset:][:idBytes]...)) // the next read fails too
		}
	}
	handlers.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handlers.Go(func() { respond(conn) })
		}
	})
	n, err := newNetwork([]string{listener.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		n.close()
		listener.Close()
		handlers.Wait()
	})
	return n, &served
}

func dial(t *testing.T, n *network) net.Conn {
	conn, err := net.Dial("tcp", n.addresses())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func getsResponse(conn net.Conn, key kmsg.Key) bool {
	request := binary.BigEndian.AppendUint16([]byte{0, 0, 0, 8}, uint16(key))
	if _, err := conn.Write(append(request, 0, 0, 0, 0, 0, 7)); err != nil {
		return false
	}
	_, err := readFrame(bufio.NewReader(conn), nil)
	return err == nil
}

func isEndTxn(request []byte) bool { return getRequestKey(request) == kmsg.EndTxn }

func TestResponseIsDroppedAfterTheBrokerHasActed(t *testing.T) {
	n, served := proxiedBroker(t)
	interceptor, conn := n.setInterceptor(dropResponse, 1, isEndTxn), dial(t, n)
	if !getsResponse(conn, kmsg.Produce) || getsResponse(conn, kmsg.EndTxn) {
		t.Fatal("expected a response to Produce, and none to EndTxn")
	}
	<-interceptor.full
	if served.Load() != 2 {
		t.Errorf("the broker saw %d requests of 2", served.Load())
	}
	if !getsResponse(dial(t, n), kmsg.EndTxn) {
		t.Error("a full interceptor still drops responses")
	}
}

func TestAHeldRequestNeverArrives(t *testing.T) {
	n, served := proxiedBroker(t)
	interceptor, conn, outcome := n.setInterceptor(holdRequest, 1, isEndTxn), dial(t, n), make(chan bool)
	go func() { outcome <- getsResponse(conn, kmsg.EndTxn) }()
	<-interceptor.full
	interceptor.remove()
	if <-outcome || served.Load() != 0 {
		t.Error("the request got through")
	}
}

func TestCutLastsUntilReconnect(t *testing.T) {
	n, _ := proxiedBroker(t)
	p, conn := n.proxies[0], dial(t, n)
	if !getsResponse(conn, kmsg.Fetch) || p.cut() != 1 {
		t.Fatal("expected one working connection")
	}
	if getsResponse(conn, kmsg.Fetch) || getsResponse(dial(t, n), kmsg.Fetch) {
		t.Error("a request crossed the cut")
	}
	p.reconnect()
	if !getsResponse(dial(t, n), kmsg.Fetch) {
		t.Error("no response after reconnecting")
	}
}
