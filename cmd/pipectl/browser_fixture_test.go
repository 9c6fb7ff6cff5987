//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pipectl/pipectl/runner/testutil"
)

// A browser is one tab of a headless Chromium, steered over its DevTools pipe.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *bufio.Reader
	session  string
	calls    int
	// pageErrors are uncaught exceptions, and what the page's content security policy has blocked.
	pageErrors []string
}

type jsonObject = map[string]any

func newBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("needs chromium")
	}
	testutil.RequireNoError(t, err)
	theirCommands, commands, err := os.Pipe()
	testutil.RequireNoError(t, err)
	replies, theirReplies, err := os.Pipe()
	testutil.RequireNoError(t, err)
	// Its sandbox does not work for root. It can resolve no name, so it reaches only the test's server.
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir())
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	testutil.RequireNoError(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	testutil.RequireNoError(t, replies.SetReadDeadline(time.Now().Add(3*testutil.Timeout)))
	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
		if len(b.pageErrors) > 0 {
			t.Errorf("the browser complained:\n%s", strings.Join(b.pageErrors, "\n"))
		}
	})
	tab := b.call("Target.createTarget", jsonObject{"url": "about:blank"})["targetId"]
	b.session = b.call("Target.attachToTarget", jsonObject{"targetId": tab, "flatten": true})["sessionId"].(string)
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Emulation.setDeviceMetricsOverride", jsonObject{"width": 1360, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	return b
}

func (b *browser) call(method string, params jsonObject) jsonObject {
	b.t.Helper()
	b.calls++
	command, err := json.Marshal(struct {
		ID      int        `json:"id"`
		Session string     `json:"sessionId,omitempty"`
		Method  string     `json:"method"`
		Params  jsonObject `json:"params,omitempty"`
	}{b.calls, b.session, method, params})
	testutil.RequireNoError(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	testutil.RequireNoError(b.t, err)
	for {
		text, err := b.replies.ReadString(0)
		testutil.RequireNoError(b.t, err)
		var reply struct {
			ID            int
			Method        string
			Result, Error jsonObject
		}
		testutil.RequireNoError(b.t, json.Unmarshal([]byte(text[:len(text)-1]), &reply))
		switch {
		case reply.Error != nil:
			b.t.Fatalf("%s: %v", method, reply.Error)
		case reply.ID == b.calls:
			return reply.Result
		case reply.Method == "Runtime.exceptionThrown", reply.Method == "Log.entryAdded" && strings.Contains(text, `"source":"security"`):
			b.pageErrors = append(b.pageErrors, text)
		}
	}
}

// eval returns nil if the script throws.
func (b *browser) eval(format string, args ...any) any {
	b.t.Helper()
	return b.call("Runtime.evaluate", jsonObject{"expression": fmt.Sprintf(format, args...), "returnByValue": true})["result"].(jsonObject)["value"]
}

// waitFor waits until the first element that fits selector is visible, and shows text.
func (b *browser) waitFor(selector, text string) {
	b.t.Helper()
	testutil.WaitUntil(b.t, selector+" shows "+text, func() bool {
		shown, ok := b.eval("(e => e.checkVisibility() ? e.innerText ?? '' : null)(document.querySelector(%q))", selector).(string)
		return ok && strings.Contains(shown, text)
	})
}

// click uses the mouse, so it misses an element that something covers.
func (b *browser) click(selector string) {
	b.t.Helper()
	b.waitFor(selector, "")
	box := b.eval("(e => (e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON()))(document.querySelector(%q))", selector).(jsonObject)
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.call("Input.dispatchMouseEvent", jsonObject{"type": event, "button": "left", "clickCount": 1, "x": box["x"].(float64) + 8, "y": box["y"].(float64) + 8})
	}
}

// submit types into a form's one text field, and presses its button.
func (b *browser) submit(form, text string) {
	b.t.Helper()
	b.click(form + " input")
	b.call("Input.insertText", jsonObject{"text": text})
	b.click(form + " button")
}

func (b *browser) prefer(scheme string) {
	b.call("Emulation.setEmulatedMedia", jsonObject{"features": []jsonObject{{"name": "prefers-color-scheme", "value": scheme}}})
}
