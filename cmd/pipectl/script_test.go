package main

import (
	"net"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pipectl/pipectl/runner/testutil"
)

// TestMain puts this test binary on the PATH as pipectl.
func TestMain(m *testing.M) {
	// The race detector would otherwise add a second to every command.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"pipectl": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		UpdateScripts:       *update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":      statusCommand,
			"env-file":    envFileCommand,
			"broker":      brokerCommand(t),
			"closed-port": closedPortCommand,
		},
	})
}

// "status N PROGRAM ARG..." is exec for a program that must exit with N.
func statusCommand(ts *testscript.TestScript, _ bool, args []string) {
	status, err := testutil.GetExitStatus(ts.Exec(args[1], args[2:]...))
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("the exit status is %d", status)
	}
}

// "env-file NAME FILE" sets an environment variable to a file's lines, which env cannot express.
func envFileCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSuffix(ts.ReadFile(args[1]), "\n"))
}

// "broker" runs pipectl broker until the tests end, and points KAFKA_BROKERS at it.
func brokerCommand(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, _ []string) {
		p, err := testutil.TryStart(t, "broker", "--listen", "127.0.0.1:0")
		ts.Check(err)
		address, err := p.Output.ReadString('\n')
		ts.Check(err)
		ts.Setenv("KAFKA_BROKERS", strings.TrimSpace(address))
	}
}

// "closed-port" points KAFKA_BROKERS at a loopback port on which nothing listens.
func closedPortCommand(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("KAFKA_BROKERS", listener.Addr().String())
	ts.Check(listener.Close())
}
