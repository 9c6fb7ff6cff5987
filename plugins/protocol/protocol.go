// Package protocol is what passes between pipectl and a plugin: the gRPC
// service, its columns, and go-plugin's handshake. Plugin authors need only
// package plugins.
package protocol

//go:generate go build -o .tools/ google.golang.org/protobuf/cmd/protoc-gen-go
//go:generate sh -c "GOBIN=$PWD/.tools go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2"
//go:generate protoc --plugin=.tools/protoc-gen-go --plugin=.tools/protoc-gen-go-grpc --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. plugin.proto
//go:generate rm -r .tools

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// Handshake contains the protocol's version, and the environment variable by which a
// plugin detects that pipectl started it.
var Handshake = plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "PIPECTL_PLUGIN", MagicCookieValue: "1"}

// The results of a record that failed.
const (
	ResultFailed = -1
	ResultRetry  = -2
)

const (
	// MaxMessageSize is the most bytes in a request or a response.
	MaxMessageSize = 256 << 20
	// WindowSize lets a whole batch cross without waiting for gRPC's flow control.
	WindowSize = 8 << 20
	// BufferSize lets it cross in a few system calls.
	BufferSize = 256 << 10
)

// Name is the one entry of a [PluginSet].
const Name = "pipectl"

// PluginSet presents the service to go-plugin. The host has no server, and is
// dispensed a [PluginClient].
func PluginSet(server PluginServer) plugin.PluginSet {
	return plugin.PluginSet{Name: &service{server: server}}
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	server PluginServer
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, registrar *grpc.Server) error {
	RegisterPluginServer(registrar, s.server)
	return nil
}

func (*service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewPluginClient(conn), nil
}
