//go:build unix

package compatibility

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

// This file imports nothing from package protocol, so that it cannot change along with the host.

const notRecorded = "the transcript has no such request"

func TestMain(m *testing.M) {
	if os.Getenv("PIPECTL_PLUGIN") == "1" {
		log.Fatal(servePlugin(os.Args[1], os.Args[2:]))
	}
	m.Run()
}

// An exchange is one unary gRPC call, and one line of a transcript.
type exchange struct {
	Method            string
	Request, Response []byte
}

// A responder sets the Response of call.
type responder func(ctx context.Context, call *exchange) error

// rawCodec passes messages through as bytes.
type rawCodec struct{}

func (rawCodec) Name() string                        { return "proto" }
func (rawCodec) Marshal(message any) ([]byte, error) { return *message.(*[]byte), nil }

func (rawCodec) Unmarshal(data []byte, message any) error {
	*message.(*[]byte) = bytes.Clone(data)
	return nil
}

// servePlugin replays transcript or, given the command of a plugin, forwards to it and appends to transcript.
func servePlugin(transcript string, command []string) error {
	respond, err := newResponder(transcript, command)
	if err != nil {
		return err
	}
	address := filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), fmt.Sprint("replay", os.Getpid()))
	listener, err := net.Listen("unix", address)
	if err != nil {
		return err
	}
	fmt.Printf("1|1|unix|%s|grpc\n", address)
	return grpc.NewServer(grpc.ForceServerCodec(rawCodec{}), grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var call exchange
		// The Python SDK does not implement go-plugin's own services either.
		if call.Method, _ = grpc.MethodFromServerStream(stream); strings.HasPrefix(call.Method, "/plugin.GRPC") {
			return status.Error(codes.Unimplemented, call.Method)
		}
		if err := stream.RecvMsg(&call.Request); err != nil {
			return err
		}
		if err := respond(stream.Context(), &call); err != nil {
			return err
		}
		return stream.SendMsg(&call.Response)
	})).Serve(listener)
}

func newResponder(transcript string, command []string) (responder, error) {
	if len(command) > 0 {
		return newRecorder(transcript, command)
	}
	data, err := os.ReadFile(transcript)
	return func(_ context.Context, call *exchange) error {
		for line := range bytes.Lines(data) {
			var recorded exchange
			if err := json.Unmarshal(line, &recorded); err != nil {
				return err
			}
			if recorded.Method == call.Method && bytes.Equal(recorded.Request, call.Request) {
				call.Response = recorded.Response
				return nil
			}
		}
		log.Printf("%s: %s %q", notRecorded, call.Method, call.Request)
		return status.Error(codes.InvalidArgument, notRecorded)
	}, err
}

// newRecorder starts the plugin, which the host kills along with this process group.
func newRecorder(transcript string, command []string) (responder, error) {
	file, err := os.OpenFile(transcript, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	plugin := exec.Command(command[0], command[1:]...)
	plugin.Stderr = os.Stderr
	output, err := plugin.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := plugin.Start(); err != nil {
		return nil, err
	}
	handshake, _ := bufio.NewReader(output).ReadString('\n')
	rest, ok := strings.CutPrefix(handshake, "1|1|unix|")
	if !ok {
		return nil, fmt.Errorf("unexpected handshake %q", handshake)
	}
	address, _, _ := strings.Cut(rest, "|")
	conn, err := grpc.NewClient("unix:"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	return func(ctx context.Context, call *exchange) error {
		if err := conn.Invoke(ctx, call.Method, &call.Request, &call.Response, grpc.ForceCodec(rawCodec{})); err != nil {
			return err
		}
		return json.NewEncoder(file).Encode(call)
	}, err
}
