package thrift_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

var thriftExample = "../../../examples/jobs"

// startThriftExample runs a copy of the example in d's directory, with one more option for its source.
func startThriftExample(d *sqltest.Database, option string) *thriftServer {
	for _, name := range []string{"jobs.yaml", "jobs.thrift"} {
		text := strings.Replace(testutil.ReadText(d.T, filepath.Join(thriftExample, name)), "service: Jobs", "service: Jobs\n      "+option, 1)
		testutil.RequireNoError(d.T, os.WriteFile(filepath.Join(d.Dir, name), []byte(text), 0o666))
	}
	return startThrift(d.T, filepath.Join(d.Dir, "jobs.yaml"), filepath.Join(d.Dir, "state"),
		"LISTEN=127.0.0.1:0", "DATABASE_URL="+d.URL, "NAME="+d.Schema, "ALLOW_HOSTS=")
}

// readTitles returns each job's title. Every call of a test has a title of its own, so none may be there twice.
func readTitles(d *sqltest.Database) map[string]string {
	rows, _ := d.Query("SELECT job, title FROM articles") // The sink may have yet to make the table.
	titles, seen := map[string]string{}, map[string]bool{}
	for _, row := range rows {
		job, title, _ := strings.Cut(row, "|")
		if seen[title] {
			d.Fatalf("the call for %s has two rows", title)
		}
		titles[job], seen[title] = title, true
	}
	return titles
}

func waitForTitles(d *sqltest.Database, expected map[string]string) {
	d.Helper()
	testutil.WaitUntil(d.T, "every acknowledged job has its row", func() bool {
		got := readTitles(d)
		for job, title := range expected {
			if got[job] != title {
				return false
			}
		}
		return true
	})
}

// A thriftUpstream responds to /TITLE with an article. It blocks requests whose title starts with "slow".
type thriftUpstream struct {
	url     string
	holding atomic.Int64
	release chan struct{}
}

func newThriftUpstream(t *testing.T) *thriftUpstream {
	u := &thriftUpstream{release: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		title := r.URL.Path[1:]
		if strings.HasPrefix(title, "slow") {
			u.holding.Add(1)
			select {
			case <-u.release:
			case <-r.Context().Done():
			}
		}
		fmt.Fprintf(w, `{"title":%q,"content":"text"}`, title)
	}))
	t.Cleanup(server.Close)
	u.url = server.URL + "/"
	return u
}

func TestThriftExampleAsInTheManual(t *testing.T) {
	python := testutil.RequireEnv(t, "PIPECTL_TEST_THRIFT_PYTHON")
	files := httptest.NewServer(http.FileServer(http.Dir(thriftExample)))
	t.Cleanup(files.Close)
	sqltest.ForEach(t, []string{"sqlite"}, func(d *sqltest.Database) {
		server := startThriftExample(d, "")
		job := captureOutput(d.T, exec.CommandContext(d.Context(), python, filepath.Join(thriftExample, "client.py"), files.URL+"/article.json", server.port))
		waitForTitles(d, map[string]string{job: "Answer first"})
		server.stop()
	})
}

func TestThriftCallsAreAcknowledgedBeforeTheirRowsAreWritten(t *testing.T) {
	generated := generateThrift(t, filepath.Join(thriftExample, "jobs.thrift"))
	sqltest.ForEach(t, sqltest.ServerKinds, func(d *sqltest.Database) {
		upstream, server := newThriftUpstream(d.T), startThriftExample(d, "")
		slow, quick := map[string]string{}, map[string]string{}
		for _, language := range thriftLanguages {
			slowTitle, quickTitle := "slow-"+language, "quick-"+language
			jobs := generated.run(d.T, "jobs_client", language, server.port, "binary", "buffered", upstream.url+slowTitle, upstream.url+quickTitle)
			slow[jobs[0]], quick[jobs[1]] = slowTitle, quickTitle
		}

		// All are acknowledged, and the slow jobs delay none of those behind them.
		testutil.WaitUntil(d.T, "the upstream blocks the slow jobs", func() bool { return upstream.holding.Load() >= int64(len(slow)) })
		waitForTitles(d, quick)
		close(upstream.release)
		waitForTitles(d, slow)
		server.stop()
		d.ExpectRows("SELECT COUNT(*) FROM articles", "4")
	})
}

// A thriftLoad calls the example from many connections, and keeps the title of each acknowledged job.
type thriftLoad struct {
	upstream     *thriftUpstream
	mu           sync.Mutex
	acknowledged map[string]string
}

// run makes calls until enough are acknowledged, and then calls injectFault while more are in flight.
func (l *thriftLoad) run(server *thriftServer, injectFault func()) {
	const connections, enough = 8, 100
	var clients sync.WaitGroup
	var count atomic.Int64
	for range connections {
		c := server.dial()
		clients.Go(func() {
			for count.Load() < 2*enough && l.call(c) {
				if count.Add(1) == enough {
					clients.Go(injectFault)
				}
			}
		})
	}
	clients.Wait()
	if count.Load() < enough {
		server.t.Fatalf("only %d calls were acknowledged", count.Load())
	}
}

func (l *thriftLoad) call(c *thriftClient) bool {
	title := rand.Text()
	job, err := c.call("fetch", l.upstream.url+title)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.acknowledged[job] = title
	}
	return err == nil
}

// The queue is independent of the sink, so one database for each store is enough.
func TestThriftJobsSurviveOnTheDisk(t *testing.T) {
	sqltest.ForEach(t, []string{"mysql"}, func(d *sqltest.Database) { runCrashScenario(d, "") })
}

func TestThriftJobsSurviveInRedis(t *testing.T) {
	queue := "queue: {redis: '" + testutil.RequireEnv(t, "PIPECTL_TEST_REDIS") + "'}"
	sqltest.ForEach(t, []string{"postgres"}, func(d *sqltest.Database) { runCrashScenario(d, queue) })
}

// runCrashScenario kills the example twice under load, the second time during an outage of its database.
func runCrashScenario(d *sqltest.Database, queue string) {
	proxy := d.StartProxy(sqltest.Up)
	load := thriftLoad{upstream: newThriftUpstream(d.T), acknowledged: map[string]string{}}
	waitForRejection := func() {
		proxy.SetState(sqltest.Down) // which counts again
		proxy.WaitForAttempts(d.T, 1)
	}

	server := startThriftExample(d, queue)
	load.run(server, func() {})
	testutil.WaitUntil(d.T, "rows are being written", func() bool { return len(readTitles(d)) > 0 })
	load.run(server, server.kill)

	server = startThriftExample(d, queue)
	load.run(server, func() { proxy.SetState(sqltest.Down) })
	load.run(server, func() {})
	waitForRejection()
	load.run(server, server.kill)

	// It starts, and takes calls, with the database still down.
	server = startThriftExample(d, queue)
	load.run(server, func() {})
	waitForRejection()
	proxy.SetState(sqltest.Up)
	waitForTitles(d, load.acknowledged)
	server.stop()
	d.Logf("%d calls were acknowledged, and there are %d rows", len(load.acknowledged), len(readTitles(d)))
}
