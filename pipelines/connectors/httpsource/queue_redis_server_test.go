package httpsource_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A redisServer is a server that a test has to itself. It listens on a Unix
// socket, since a port could be taken by another test while the server is down.
type redisServer struct {
	*testutil.Service
	socket string
	args   []string
}

var durableRedisSettings = []string{"--appendonly", "yes", "--appendfsync", "always"}

func startRedis(t *testing.T, settings ...string) *redisServer {
	testutil.RequireRedis(t)              // whoever has that has redis-server
	dir, err := os.MkdirTemp("", "redis") //nolint:usetesting // A test's own directory may be too long for a socket.
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, os.RemoveAll(dir)) })
	r := &redisServer{socket: filepath.Join(dir, "socket")}
	r.args = append([]string{"--port", "0", "--unixsocket", r.socket, "--dir", dir, "--save", ""}, settings...)
	r.start(t)
	return r
}

func (r *redisServer) start(t *testing.T, settings ...string) {
	r.Service = testutil.StartProgram(t, "redis-server", append(r.args, settings...)...)
	testutil.WaitUntil(t, "Redis is ready", func() bool {
		return strings.Contains(strings.ToLower(r.Output.String()), "ready to accept connections")
	})
}
