//go:build unix

package main

import (
	"encoding/base64"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/pipectl/pipectl/runner/admin"
	"github.com/pipectl/pipectl/runner/testutil"
)

func TestPageInABrowser(t *testing.T) {
	const token, markup = "a-token-for-this-test", "<img src=x onerror=alert(1)>"
	b := newBrowser(t)
	t.Setenv(admin.TokenVariable, token)
	a := testutil.StartAdmin(t, testutil.WritePipeline(t, `
name: counts
kafka: {brokers: embedded}
sources: [kafka: {topics: items}]
steps: [aggregate: {by: value.name, value: max(value.id)}]
sinks: [discard: {}]
---
name: feed
kafka: {brokers: embedded}
sources: [generate: {value: '{name: "`+markup+`", id: 9007199254740993}', interval: 20ms}]
sinks: [kafka: {topic: items}]
---
name: service
sources: [http: {listen: '127.0.0.1:0'}]
steps: [fail: 'bad {{ value }}', switch: [{when: value == 1, steps: [map: '2']}]]
sinks: [discard: {}, {when: value == 2, discard: {}}]`))
	a.Token = token
	a.WaitUntilListening()
	b.call("Page.navigate", jsonObject{"url": "http://" + a.Address})

	b.submit("#login", "a-wrong-token")
	b.waitFor("#login", "That is not the token.")
	b.submit("#login", token)
	b.waitFor("#phase", "running")

	b.click(".node.source")
	b.waitFor("#tap tbody", `{"name":"`+markup+`","id":9007199254740993}`)
	b.click("#tap button")
	b.waitFor("#tap button", "Resume")
	b.waitFor("#diagram path.flowing", "")
	b.waitFor("#throughput polyline.written", "")
	b.waitFor("#lag polyline.offsets", "")

	testutil.WaitUntil(t, "there is state", func() bool { return a.SumMetric("records_out_total", "id=aggregate") > 1 })
	b.submit("#state form", "<img")
	b.waitFor("#state tbody", markup+"\t9007199254740993")

	b.click(`nav a[href="#service"]`)
	b.waitFor("#jobs", "None.")
	// The branches meet before they part for the sinks, so each condition is there once.
	if got := b.eval("[...document.querySelectorAll('.condition')].map(e => e.innerText).sort().join()"); got != "otherwise,value == 1,value == 2" {
		t.Errorf("the edges have the conditions %q", got)
	}
	job := a.PostJob(`"` + markup + `"`)
	b.waitFor("#errors", "bad "+markup)
	b.click("#jobs h2 button")
	b.waitFor("#jobs tbody", job)
	b.click("#jobs tbody button")
	b.waitFor(".node.step", "2 failed")

	if images := b.eval("document.querySelectorAll('main img').length"); images != 0.0 {
		t.Errorf("records have made %v elements", images)
	}
	if foreign := b.eval("performance.getEntriesByType('resource').filter(r => !r.name.startsWith(location.origin)).length"); foreign != 0.0 {
		t.Errorf("the page has fetched %v things from elsewhere", foreign)
	}
	for scheme, expected := range map[string]string{"light": "rgb(244, 245, 247)", "dark": "rgb(14, 17, 22)"} {
		if b.prefer(scheme); b.eval("getComputedStyle(document.body).backgroundColor") != expected {
			t.Errorf("the page is not %s", scheme)
		}
	}
	a.Stop()
	b.waitFor("#phase", "unreachable")
}

var screenshots = flag.String("screenshots", "", "a `directory` for pictures of the admin page, such as docs/admin.png")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("needs -screenshots")
	}
	b, a := newBrowser(t), testutil.StartAdmin(t, "testdata/admin/shop.yaml", "--state-dir", t.TempDir())
	b.call("Page.navigate", jsonObject{"url": "http://" + a.Address})
	testutil.WaitUntil(t, "the plot is full", func() bool { return b.eval("document.querySelector('polyline').points.length > 30") == true })
	b.click(".node.step")
	b.submit("#state form", "d")
	b.waitFor("#tap tbody tr:nth-child(5)", "")
	b.waitFor("#state tbody tr", "")
	b.eval("scrollTo(0, 0), document.activeElement.blur()")
	height := b.eval("document.documentElement.scrollHeight")
	b.call("Emulation.setDeviceMetricsOverride", jsonObject{"width": 1360, "height": height, "deviceScaleFactor": 1.5, "mobile": false})
	for scheme, name := range map[string]string{"light": "admin.png", "dark": "admin-dark.png"} {
		b.prefer(scheme)
		picture, err := base64.StdEncoding.DecodeString(b.call("Page.captureScreenshot", nil)["data"].(string))
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(*screenshots, name), picture, 0o666))
	}
}
