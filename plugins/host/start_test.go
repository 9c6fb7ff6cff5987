//go:build unix

package host_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPluginStartErrors(t *testing.T) {
	t.Parallel()
	const offers = "it offers the handlers batch, describe, obey, upper and the interceptors mask, watch"
	shell := func(script string) string { return "command: [/bin/sh, -c, 'echo start $$ >>journal; " + script + "']" }
	for name, c := range map[string]struct{ plugin, use, expected string }{
		"missing":           {plugin: "command: ./absent", expected: "absent does not exist"},
		"not on the path":   {plugin: "command: pipectl-absent", expected: "there is no program pipectl-absent, beside"},
		"not a program":     {plugin: "command: ./p.yaml", expected: "it could not be started"},
		"rubbish":           {plugin: shell("echo rubbish; exit 4"), expected: `(exit status 4) without printing a plugin's handshake; it last printed "rubbish"`},
		"silent":            {plugin: shell("exec /bin/sleep 600") + ", start_timeout: 200ms", expected: "200ms (start_timeout) without printing a plugin's handshake"},
		"other version":     {plugin: shell(`echo "1|9|unix|none|grpc"; exec /bin/sleep 600`), expected: "Plugin version: 9, Client versions: [1]"},
		"no server":         {plugin: shell(`echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"; exec /bin/sleep 600`), expected: "does not implement pipectl's plugin protocol"},
		"checksum":          {plugin: "command: ./probe, sha256: " + strings.Repeat("a", 64), expected: "sha256 does not match"},
		"unknown key":       {plugin: "command: ./probe, processes: 2, config: {limit: hunter2}", expected: `unknown key "limit"; it takes threshold, extra, token; ` + offers},
		"number for text":   {plugin: "command: ./probe, config: {token: 1234}", expected: "token takes string, not this number; put it in quotes"},
		"as for a shell":    {plugin: "command: ./probe --token hunter2", expected: "write a list: [./probe, …]"},
		"wrong type":        {plugin: "command: ./probe, config: {threshold: hunter2}", expected: "threshold takes int, not this string"},
		"unknown handler":   {plugin: "command: ./probe", use: "uper", expected: `no handler "uper"; ` + offers + `; did you mean "upper"?`},
		"interceptor's use": {plugin: "command: ./probe", use: "watch", expected: "belongs under the interceptors"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.use == "" {
				c.use = "obey"
			}
			r := newFixture(t, "plugins: {p: {"+c.plugin+"}}\nsteps: [plugin: {name: p, handler: "+c.use+"}]"+pluginStdio)
			log := r.run("a\n", testutil.StatusFailed)
			r.expectOutput("")
			if strings.Count(log, c.expected) != 1 || !strings.Contains(log, "p.yaml:") || strings.Contains(log, "hunter2") {
				t.Fatalf("expected a place and, once, %q in:\n%s", c.expected, log)
			}
		})
	}
}

func TestPluginChecksumCoversTheScript(t *testing.T) {
	t.Parallel()
	const text = "#!/bin/sh\nexec ./probe\n"
	for _, command := range []string{"./run.sh", "[sh, run.sh]", "[/bin/sh, run.sh], sha256_of: run.sh"} {
		r := newFixture(t, fmt.Sprintf("plugins: {p: {command: %s, sha256: %x}}", command, sha256.Sum256([]byte(text)))+pluginStdio+pluginObeys)
		r.write("run.sh", text)
		r.run("a\n", testutil.StatusOK)
		r.expectOutput("a\n")
		r.write("run.sh", text+"# changed\n")
		testutil.ExpectContains(t, r.run("a\n", testutil.StatusFailed), "sha256 does not match", "run.sh has")
	}
}

func TestPluginValidationErrors(t *testing.T) {
	t.Parallel()
	for yaml, expected := range map[string]string{
		pluginObeys: "needs a top-level plugins section",
		"plugins: {pp: {command: x}}" + pluginObeys:                                                            `the plugins section has no "p"`,
		"plugins: {p: {command: x, sha256: abc}}":                                                              "64 hexadecimal digits",
		"plugins: {p: {command: x, sha256_of: x}}":                                                             "needs a sha256",
		"plugins: {p: {command: x, config: [1]}}":                                                              "config is a mapping",
		"plugins: {p: {command: x, env: {a=b: c}}}":                                                            `without "="`,
		pluginProbe + "\nsteps: [plugin: {name: p}]":                                                           "handler",
		pluginProbe + "\nsinks: [{stdout: {}, interceptors: [plugin: {name: p, handler: a, concurrency: 2}]}]": "takes no concurrency",
	} {
		if err := testutil.Validate(t, yaml); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s\ngives %v, expected %q", yaml, err, expected)
		}
	}
}
