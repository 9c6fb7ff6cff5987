//go:build unix

package host_test

import (
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

func TestAdminCountsPluginRestarts(t *testing.T) {
	t.Parallel()
	r := newFixture(t, pluginProbe+pluginObeys+"\nsources: [http: {listen: '127.0.0.1:0', format: text}]\nsinks: [discard: {}]")
	a := testutil.StartAdmin(t, r.path("p.yaml"))
	a.WaitUntilListening()
	a.WaitForMetric(0, "plugin_restarts_total", "plugin=p")
	a.PostJob("exit-once")
	a.WaitForMetric(1, "records_out_total", "role=sink")
	a.WaitForMetric(1, "plugin_restarts_total", "plugin=p")
	a.Stop()
}
