package broker

import (
	"bufio"
	"encoding/binary"
	"errors"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxRequest is Kafka's own default limit.
	maxRequest = 100 << 20
	// minRequest holds a key, a version, a correlation id and a null client id.
	minRequest = 10
)

var errNotKafka = errors.New("not a Kafka request")

// A guardedListener drops connections that do not speak Kafka: kfake allocates
// whatever length a request claims, and panics on an unknown API key.
type guardedListener struct{ net.Listener }

func (l guardedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &guardedConn{Conn: conn, in: bufio.NewReader(conn)}, nil
}

type guardedConn struct {
	net.Conn
	in *bufio.Reader
	// unread is what is left of the current request.
	unread int
}

func (c *guardedConn) Read(p []byte) (int, error) {
	if c.unread == 0 {
		head, err := c.in.Peek(6)
		if err != nil {
			return 0, err
		}
		size, key := binary.BigEndian.Uint32(head), int16(binary.BigEndian.Uint16(head[4:]))
		if size < minRequest || size > maxRequest || kmsg.RequestForKey(key) == nil {
			return 0, errNotKafka
		}
		c.unread = 4 + int(size)
	}
	n, err := c.in.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, err
}
