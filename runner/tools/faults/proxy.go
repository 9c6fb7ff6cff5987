//go:build unix

package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Kafka frame starts with its size. A request goes on with its key, version
// and correlation id, and a response with the id alone.
const (
	sizeBytes        = 4
	requestIDOffset  = 8
	responseIDOffset = 4
	idBytes          = 4
	maxFrameSize     = 128 << 20
)

func getRequestKey(request []byte) kmsg.Key {
	return kmsg.Key(binary.BigEndian.Uint16(request[sizeBytes:]))
}

// A proxy relays connections to one broker.
type proxy struct {
	network  *network
	listener net.Listener
	broker   string

	mu          sync.Mutex
	connections map[*connection]struct{}
	down        bool
}

// serve ends when the listener is closed.
func (p *proxy) serve() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.network.goroutines.Go(func() { p.relay(client) })
	}
}

func (p *proxy) relay(client net.Conn) {
	broker, err := net.Dial("tcp", p.broker)
	if err != nil {
		client.Close()
		return
	}
	l := &connection{client: client, broker: broker}
	defer l.close()
	if !p.admit(l) {
		return
	}
	defer p.forget(l)

	p.network.goroutines.Go(func() {
		defer l.close()
		copyFrames(client, broker, responseIDOffset, l.passResponse)
	})
	copyFrames(broker, client, requestIDOffset, func(id uint32, request []byte) bool {
		return l.passRequest(p.network.interceptor.Load(), id, request)
	})
}

func (p *proxy) admit(l *connection) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.down {
		p.connections[l] = struct{}{}
	}
	return !p.down
}

func (p *proxy) forget(l *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.connections, l)
}

// cut closes every connection, and new ones until reconnect. It returns how many there were.
func (p *proxy) cut() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = true
	for l := range p.connections {
		l.close()
	}
	return len(p.connections)
}

func (p *proxy) reconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.down = false
}

// A connection is one relayed connection.
type connection struct {
	client, broker net.Conn
	// intercepted holds the *interceptor that waits for each response, by correlation id.
	intercepted sync.Map
}

func (l *connection) close() {
	l.client.Close()
	l.broker.Close()
}

func (l *connection) passRequest(t *interceptor, id uint32, request []byte) bool {
	switch {
	case t == nil || !t.matches(request):
		return true
	case t.action == dropResponse:
		l.intercepted.Store(id, t)
		return true
	}
	t.count()
	<-t.removed
	return false
}

func (l *connection) passResponse(id uint32, _ []byte) bool {
	t, intercepted := l.intercepted.LoadAndDelete(id)
	return !intercepted || !t.(*interceptor).count()
}

// copyFrames copies frames until a side closes or pass refuses one.
func copyFrames(to io.Writer, from io.Reader, idOffset int, pass func(id uint32, frame []byte) bool) {
	reader := bufio.NewReader(from)
	var frame []byte
	for {
		var err error
		if frame, err = readFrame(reader, frame); err != nil || len(frame) < idOffset+idBytes {
			return
		}
		if !pass(binary.BigEndian.Uint32(frame[idOffset:]), frame) {
			return
		}
		if _, err := to.Write(frame); err != nil {
			return
		}
	}
}

// readFrame reuses buffer.
func readFrame(r *bufio.Reader, buffer []byte) ([]byte, error) {
	head, err := r.Peek(sizeBytes)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head)
	if size > maxFrameSize {
		return nil, errors.New("not a Kafka frame")
	}
	length := sizeBytes + int(size)
	buffer = slices.Grow(buffer[:0], length)[:length]
	_, err = io.ReadFull(r, buffer)
	return buffer, err
}
