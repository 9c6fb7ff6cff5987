//go:build unix

package host_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPluginThatExitsOnOneRecord(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginObeys+pluginDeadLetters)
	log := r.run("1\nexit\n3\n", testutil.StatusOK)
	r.expectOutput("1\n3\n")
	r.expectDeadLetters("the plugin died (exit status 3) each time")
	testutil.ExpectContains(t, log, `msg="last words"`, "restarting the plugin")
}

func TestPluginCrashFailsNoOtherRecord(t *testing.T) {
	t.Parallel()
	// All calls share one process, so each crash takes others along.
	r := newFixture(t, pluginProbe+pluginStdio+pluginDeadLetters+`
steps: [{plugin: {name: p, handler: obey, concurrency: 8}, retry: {attempts: 1}}]`)
	some := strings.Repeat("a\n", 20)
	r.run("exit-once\n"+some+"exit\n"+some, testutil.StatusOK)
	r.expectOutput("exit-once\n" + some + some)
	r.expectDeadLetters(`"value":"exit"`)
}

func TestPluginThatHangsIsKilled(t *testing.T) {
	t.Parallel()
	const hasty = "plugins: {p: {command: ./probe, timeout: 1s}}" + pluginStdio + pluginDeadLetters
	t.Run("once", func(t *testing.T) {
		t.Parallel()
		r := newFixture(t, hasty+pluginObeys)
		log := r.run("1\nhang-once\n3\n", testutil.StatusOK)
		r.expectOutput("1\nhang-once\n3\n")
		r.expectDeadLetters()
		testutil.ExpectContains(t, log, "did not respond within its timeout of 1s")
	})
	t.Run("always", func(t *testing.T) {
		t.Parallel()
		r := newFixture(t, hasty+"\nsteps: [{plugin: {name: p, handler: obey}, retry: {attempts: 2}}]")
		r.run("hang\n2\n", testutil.StatusOK)
		r.expectOutput("2\n")
		r.expectDeadLetters("after 2 attempts: the plugin did not respond")
	})
}

func TestPluginThatCannotRestartIsAnOutage(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginObeys+pluginDeadLetters)
	host := r.start(strings.NewReader("break\n2\n"))
	testutil.WaitUntil(t, "more starts have failed than would blame a record", func() bool { return len(r.journal("start")) > 4 })
	testutil.RequireNoError(t, os.Remove(r.path("broken")))
	testutil.ExpectContains(t, r.wait(host, testutil.StatusOK), "plugin p cannot restart: it refused to start: the file broken exists")
	r.expectOutput("break\n2\n")
	r.expectDeadLetters()
}

func TestPluginThatComesBackWithoutItsHandlerIsAnOutage(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginObeys+pluginDeadLetters)
	host := r.start(strings.NewReader("shrink\n2\n"))
	r.waitForText("log", "plugin p cannot restart: it no longer offers obey")
	testutil.RequireNoError(t, os.Remove(r.path("shrunk")))
	r.wait(host, testutil.StatusOK)
	r.expectOutput("shrink\n2\n")
	r.expectDeadLetters()
}

func TestPluginProtocolViolationStopsThePipeline(t *testing.T) {
	t.Parallel()
	r := newFixture(t, "plugins: {p: {command: [./probe, lie]}}"+pluginStdio+pluginObeys+pluginDeadLetters)
	testutil.ExpectContains(t, r.run("a\n", testutil.StatusFailed), "the plugin violated the protocol: keys: got 0 rows, expected 1")
	r.expectOutput("")
	r.expectDeadLetters()
}

// The fixture checks that the plugin and its child have exited.
func TestPluginLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signals []syscall.Signal
		status  int
	}{
		"kill -9":     {[]syscall.Signal{syscall.SIGKILL}, -1},
		"two signals": {[]syscall.Signal{syscall.SIGTERM, syscall.SIGINT}, testutil.StatusFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, `plugins: {p: {command: [/bin/sh, -c, 'echo sockets $PLUGIN_UNIX_SOCKET_DIR >>journal; ./probe; :'], timeout: 1h}}`+
				pluginStdio+pluginObeys)
			host := r.startOpen("spawn\nhang\n")
			r.waitForText("journal", " hang ")
			for _, signal := range c.signals {
				testutil.RequireNoError(t, syscall.Kill(-host.Process.Pid, signal))
			}
			r.wait(host, c.status)
			testutil.WaitUntil(t, "the socket's directory is gone", func() bool {
				_, err := os.Stat(r.journal("sockets")[0])
				return os.IsNotExist(err)
			})
		})
	}
	t.Run("a crash and a clean end", func(t *testing.T) {
		t.Parallel()
		r := newFixture(t, pluginProbe+pluginStdio+pluginObeys)
		r.run("spawn\nexit-once\nspawn\n", testutil.StatusOK)
		r.expectOutput("spawn\nexit-once\nspawn\n")
	})
}

func TestPluginOutlivesASignalUntilTheDrainEnds(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginStdio+pluginObeys)
	host := r.startOpen("wait\n")
	r.waitForText("journal", " wait ")
	plugin, err := strconv.Atoi(r.journal("start")[0])
	testutil.RequireNoError(t, err)
	group, err := syscall.Getpgid(plugin)
	testutil.RequireNoError(t, err)
	// A terminal signals the host's group, and a service manager the plugin's too.
	testutil.RequireNoError(t, syscall.Kill(-host.Process.Pid, syscall.SIGTERM))
	testutil.RequireNoError(t, syscall.Kill(-group, syscall.SIGTERM))
	r.write("open", "")
	r.wait(host, testutil.StatusOK)
	r.expectOutput("wait\n")
	r.expectJournal("start", strconv.Itoa(plugin))
	r.expectJournal("stop", strconv.Itoa(plugin))
}
