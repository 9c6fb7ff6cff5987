package broker

import (
	"io"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOtherProtocolsAreDropped(t *testing.T) {
	b, err := Start("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	for _, request := range []string{"GET / HTTP/1.1\r\n\r\n", "\x00\x00\x00\x0a\x7f\x00\x00\x00\x00\x00\x00\x01\xff\xff"} {
		conn, err := net.Dial("tcp", b.Addr())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(conn, request)
		if response, _ := io.ReadAll(conn); len(response) > 0 {
			t.Errorf("%q got the response %q", request, response)
		}
		conn.Close()
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
}
