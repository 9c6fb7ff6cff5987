package plugins

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/pipectl/pipectl/plugins/protocol"
)

const ballastSize = 24 << 20

// Serve serves the pipectl that started this program, which also ends it.
// Deferred calls do not run then: clean up in [Plugin.Stop].
func Serve(p Plugin) {
	if os.Getenv(protocol.Handshake.MagicCookieKey) == "" {
		fmt.Fprintln(os.Stderr, "This program is a plugin of pipectl. Name it as a command under plugins: in a pipeline, and run that.")
		os.Exit(2)
	}
	// A service manager signals every process at once, and the host still has to
	// drain. Child processes would inherit signal.Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM)

	// Little stays alive in a plugin, so it would collect garbage after every other
	// batch. The ballast counts as alive, and takes no memory, since it is never touched.
	defer runtime.KeepAlive(make([]byte, ballastSize))

	stdout, stderr := os.Stdout, os.Stderr
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: protocol.Handshake,
		// go-plugin sends the output through gRPC, which loses the last lines before a crash.
		Plugins: protocol.PluginSet(&server{plugin: p, connected: func() { os.Stdout, os.Stderr = stdout, stderr }}),
		Logger:  hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: stderr, DisableTime: true}),
		GRPCServer: func(opts []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(opts,
				grpc.Creds(protocol.RoomySocket()), grpc.MaxRecvMsgSize(protocol.MaxMessageSize), grpc.ForceServerCodecV2(recyclingCodec{}),
				grpc.StaticStreamWindowSize(protocol.WindowSize), grpc.StaticConnWindowSize(protocol.WindowSize),
				grpc.ReadBufferSize(protocol.BufferSize), grpc.WriteBufferSize(protocol.BufferSize))...)
		},
	})
}

// A server is a plugin behind the protocol.
type server struct {
	protocol.UnimplementedPluginServer
	plugin    Plugin
	connected func()

	// interceptor is the one that this process serves, if interceptorName is set.
	interceptor     Interceptor
	interceptorName string
	// turn is held during each call to the interceptor.
	turn sync.Mutex
}

func (s *server) Configure(ctx context.Context, request *protocol.ConfigureRequest) (*protocol.ConfigureResponse, error) {
	s.connected()
	response := &protocol.ConfigureResponse{
		Handlers:     slices.AppendSeq(slices.Collect(maps.Keys(s.plugin.Handlers)), maps.Keys(s.plugin.BatchHandlers)),
		Interceptors: slices.Collect(maps.Keys(s.plugin.Interceptors)),
	}
	err := checkUnique(slices.Concat(response.Handlers, response.Interceptors))
	if err == nil {
		err = s.start(ctx, request)
	}
	response.Error = formatMessage(err)
	return response, nil
}

func checkUnique(names []string) error {
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return fmt.Errorf("the plugin has two handlers or interceptors named %q", names[i])
		}
	}
	return nil
}

func (s *server) start(ctx context.Context, request *protocol.ConfigureRequest) error {
	if err := decodeConfig(request.Config, s.plugin.Config); err != nil {
		return err
	}
	if err := callHook(ctx, s.plugin.Start); err != nil {
		return err
	}
	if interceptor, ok := s.plugin.Interceptors[request.Interceptor]; ok {
		s.interceptor, s.interceptorName = interceptor, request.Interceptor
	}
	if err := callHook(ctx, s.interceptor.Configure); err != nil {
		return errors.Join(err, callHook(ctx, s.plugin.Stop))
	}
	return nil
}

func (s *server) Observe(ctx context.Context, request *protocol.ObserveRequest) (*protocol.ObserveResponse, error) {
	response := &protocol.ObserveResponse{}
	if s.interceptor.Outcome == nil {
		return response, nil
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	ids := request.Places.GetIds().Strings()
	for i, offset := range request.Offsets {
		o := Outcome{Record: getPlace(request.Places, i, ids.Next()), Partition: request.Partitions[i], Offset: offset}
		if message := request.Errors.At(i); message != "" {
			o.Err = errors.New(message)
		}
		err := callHook(ctx, func(ctx context.Context) error { return s.interceptor.Outcome(ctx, o) })
		if response.Error == "" {
			response.Error = formatMessage(err)
		}
	}
	return response, nil
}

func (s *server) Close(ctx context.Context, _ *protocol.CloseRequest) (*protocol.CloseResponse, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	err := errors.Join(callHook(ctx, s.interceptor.Close), callHook(ctx, s.plugin.Stop))
	return &protocol.CloseResponse{Error: formatMessage(err)}, nil
}

func callHook(ctx context.Context, hook func(context.Context) error) (err error) {
	if hook == nil {
		return nil
	}
	defer recoverPanic(&err)
	return hook(ctx)
}

// recoverPanic, when deferred, turns a panic into an error.
func recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic at %s: %v", findPanicLocation(), cause)
	}
}

// findPanicLocation returns the line that panicked. A stack for each record would drown the log.
func findPanicLocation() string {
	const own = 3 // Callers, panicSite and catch
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(own, counters[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}

// maxMessageLength is the most bytes of an error's message that the host is sent.
const maxMessageLength = 1 << 10

// formatMessage returns "" only for nil.
func formatMessage(err error) string {
	if err == nil {
		return ""
	}
	message := fmt.Sprint(err) // which survives a nil pointer in an error
	if message == "" {
		return "an error without a message"
	}
	return protocol.ValidText(message[:min(len(message), maxMessageLength)])
}
