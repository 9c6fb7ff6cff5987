package protocol

import (
	"context"
	"net"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const socketSize = 2 << 20

// RoomySocket is a connection without TLS whose socket takes a whole batch. With
// the default buffer, writer and reader wake each other several times for each.
// Credentials are the one way to the socket that go-plugin leaves open.
func RoomySocket() credentials.TransportCredentials {
	return largeBufferSocket{insecure.NewCredentials()}
}

type largeBufferSocket struct {
	credentials.TransportCredentials
}

func (s largeBufferSocket) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return s.TransportCredentials.ClientHandshake(ctx, authority, growSocketBuffers(conn))
}

func (s largeBufferSocket) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return s.TransportCredentials.ServerHandshake(growSocketBuffers(conn))
}

func (s largeBufferSocket) Clone() credentials.TransportCredentials { return s }

func growSocketBuffers(conn net.Conn) net.Conn {
	if socket, ok := conn.(*net.UnixConn); ok {
		_ = socket.SetWriteBuffer(socketSize) // a rejection costs only speed
	}
	return conn
}
