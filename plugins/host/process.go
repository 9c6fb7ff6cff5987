package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/plugins/protocol"
)

// The ways in which a call is lost, together with its process.
var (
	errDied      = errors.New("the plugin died")
	errTimedOut  = errors.New("the plugin did not respond")
	errBystander = errors.New("the plugin was killed because another call hung")
)

// exitDelay is how long after a broken call the process may take to exit, to
// be reported with its own status.
const exitDelay = time.Second

// A process is one instance of a plugin, connected and configured.
type process struct {
	*child
	service protocol.PluginClient
	offer   capabilities
	// end kills the process, and waits until it is gone.
	end  func()
	hung atomic.Bool
}

// launch starts a process, which outlives ctx. It leaves nothing behind an error.
func launch(ctx context.Context, p *plugin, interceptor string, log *slog.Logger) (*process, error) {
	program, err := p.findProgram()
	if err != nil {
		return nil, err
	}
	proc := &process{child: newChild(program, p, log)}
	client := goplugin.NewClient(proc.clientConfig(p.StartTimeout))
	proc.end = sync.OnceFunc(func() {
		proc.kill() // first, since go-plugin would wait for a graceful exit
		client.Kill()
	})

	ctx, cancel := context.WithTimeoutCause(ctx, p.StartTimeout, errTimedOut)
	defer cancel()
	defer context.AfterFunc(ctx, proc.kill)()
	response, err := proc.configure(ctx, client, &protocol.ConfigureRequest{Config: p.configJSON, Interceptor: interceptor})
	if err != nil {
		err = proc.describeStartError(ctx, err, p.StartTimeout)
		proc.end()
		return nil, fmt.Errorf("%w%s", err, proc.getLastOutput())
	}
	proc.offer = capabilities{slices.Sorted(slices.Values(response.Handlers)), slices.Sorted(slices.Values(response.Interceptors))}
	if response.Error != "" {
		proc.end()
		return nil, fmt.Errorf("it refused to start: %s; %s", truncateMessage(response.Error), proc.offer)
	}
	return proc, nil
}

func (p *process) clientConfig(startTimeout time.Duration) *goplugin.ClientConfig {
	return &goplugin.ClientConfig{
		HandshakeConfig:  protocol.Handshake,
		Plugins:          protocol.PluginSet(nil),
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		SkipHostEnv:      true,
		StartTimeout:     2 * startTimeout, // launch has its own, which comes first
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       p.newOutput(),
		SyncStderr:       p.newOutput(),
		UnixSocketConfig: &goplugin.UnixSocketConfig{TempDir: getSocketDirectory()},
		RunnerFunc: func(_ hclog.Logger, expected *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.cmd.Env, p.socketDir = append(p.cmd.Env, expected.Env...), socketDir
			return p.child, nil
		},
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithNoProxy(), grpc.WithTransportCredentials(protocol.RoomySocket()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(protocol.MaxMessageSize), grpc.ForceCodecV2(protocol.Codec{})),
			grpc.WithStaticStreamWindowSize(protocol.WindowSize), grpc.WithStaticConnWindowSize(protocol.WindowSize),
			grpc.WithReadBufferSize(protocol.BufferSize), grpc.WithWriteBufferSize(protocol.BufferSize),
		},
	}
}

// getSocketDirectory returns a directory that is short enough for a socket's path,
// which is limited to about 100 bytes.
func getSocketDirectory() string {
	const longest = 56
	if dir := os.TempDir(); runtime.GOOS == "windows" || len(dir) <= longest && strings.HasPrefix(dir, "/") {
		return dir
	}
	return "/tmp"
}

func (p *process) configure(ctx context.Context, client *goplugin.Client, request *protocol.ConfigureRequest) (*protocol.ConfigureResponse, error) {
	connection, err := client.Client()
	if err != nil {
		return nil, err
	}
	service, err := connection.Dispense(protocol.Name)
	if err != nil {
		return nil, err
	}
	p.service = service.(protocol.PluginClient)
	return p.service.Configure(ctx, request)
}

// describeStartError replaces go-plugin's guesses with what is known.
func (p *process) describeStartError(ctx context.Context, err error, limit time.Duration) error {
	awaited := "printing a plugin's handshake"
	if p.shookHands.Load() {
		awaited = "responding to Configure"
	}
	_, fromCall := status.FromError(err)
	switch {
	case isDeadlineExceeded(ctx):
		return fmt.Errorf("it went %s (start_timeout) without %s", limit, awaited)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case p.cmd.Process == nil:
		return fmt.Errorf("it could not be started: %w", err)
	case p.shookHands.Load() && !fromCall:
		return fmt.Errorf("its handshake was rejected: %w", err)
	case p.exitsWithin(exitDelay):
		return fmt.Errorf("it ended (%s) without %s", p.cmd.ProcessState, awaited)
	default:
		return fmt.Errorf("it does not implement pipectl's plugin protocol: %w", err)
	}
}

// isDeadlineExceeded reads the clock, because the plugin may notice a deadline before ctx does.
func isDeadlineExceeded(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

// call runs one request. If it is lost, the process is gone by the time that
// call returns, so that a repeat cannot overtake it.
func (p *process) call(parent context.Context, limit time.Duration, r request) error {
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	err := r(ctx, p.service)
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case parent.Err() != nil:
		return context.Cause(parent)
	case isDeadlineExceeded(parent):
		return context.DeadlineExceeded
	case code == codes.Aborted || code == codes.ResourceExhausted:
		return configRejectedError(status.Convert(err).Message())
	case isDeadlineExceeded(ctx):
		p.hung.Store(true)
		p.end()
		return fmt.Errorf("%w within its timeout of %s, and was killed", errTimedOut, limit)
	case !p.exitsWithin(exitDelay) && code != codes.Unavailable && p.life.Err() == nil:
		return newProtocolError(err)
	}
	if p.end(); p.hung.Load() {
		return errBystander
	}
	return fmt.Errorf("%w (%s)", errDied, p.cmd.ProcessState)
}

// A configRejectedError is a plugin's own words for failing a whole call.
type configRejectedError string

func (r configRejectedError) Error() string {
	return cmp.Or(truncateMessage(string(r)), "a failure without a message")
}

// newProtocolError returns the error for an invalid response, which no record caused and no retry can fix.
func newProtocolError(err error) error {
	return pipelines.Fatal(fmt.Errorf("the plugin violated the protocol: %w", err))
}

// truncateMessage bounds a plugin's message, which may end up in the header of a dead letter.
func truncateMessage(message string) string {
	const longest = 1 << 10
	return protocol.ValidText(message[:min(len(message), longest)])
}
