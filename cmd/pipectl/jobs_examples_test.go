package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue"
	"github.com/pipectl/pipectl/runner/testutil"
	"github.com/pipectl/pipectl/runner/testutil/sqltest"
)

// copyExample copies an example's directory to dir, replacing texts in its pipeline, whose path it returns.
func copyExample(t *testing.T, dir, name string, replacements ...string) string {
	testutil.RequireNoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(examples, name))))
	path := filepath.Join(dir, name+".yaml")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(testutil.ReadText(t, path))), 0o666))
	return path
}

func TestEventsExample(t *testing.T) {
	t.Parallel()
	const image = "\x89PNG\r\n\x1a\n\x00\xff"
	q := testutil.NewQueue(t, "")
	box, smtpURL := testutil.StartMailbox(t)
	gateway, gatewayURL := testutil.StartHTTPRecorder(t, func(http.ResponseWriter, string, int) int { return http.StatusOK })
	images := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, image) }))
	defer images.Close()
	path := copyExample(t, q.Dir, "events", "${LISTEN:-127.0.0.1:8080}", "127.0.0.1:0", "${IMAGE_HOSTS:-127.0.0.1}", "127.0.0.1",
		"${SMTP_URL:-smtp://127.0.0.1:1025}", smtpURL, "${SMS_URL:-http://127.0.0.1:8001/messages}", gatewayURL)
	runCommand(t, filepath.Join(examples, "events"), 0, "go", "build", "-o", filepath.Join(q.Dir, "plugin"), ".")
	runCommand(t, q.Dir, statusOK, "pipectl", "test", path)

	s := q.Serve(path)
	send := func(state queue.State, kind, values string) queue.Status {
		t.Helper()
		return s.WaitForJobState(s.ExpectStatus(http.StatusAccepted, "POST", "/events", `{"type": "`+kind+`", "values": `+values+`}`).ID, state)
	}
	send(queue.Done, "mail", `{"to": "ann@example.com", "subject": "Hello", "text": "Hi"}`)
	send(queue.Done, "signup", `{"name": "Ann", "email": "ann@example.com"}`)
	send(queue.Done, "sms", `{"to": "+15550100", "text": "a&b"}`)
	download := send(queue.Done, "image", `{"url": "`+images.URL+`/logo.png"}`)
	testutil.ExpectContains(t, send(queue.Failed, "fax", "{}").Error, "signup")
	s.Stop()

	box.ExpectSubjects(t, "Hello", "Welcome, Ann")
	gateway.ExpectAccepted(t, "to=%2B15550100&text=a%26b")
	if got, err := os.ReadFile(filepath.Join(q.Dir, "images", download.ID)); string(got) != image {
		t.Errorf("the image is %q (%v)", got, err)
	}
}

func TestChangesExample(t *testing.T) {
	sqltest.ForEach(t, sqltest.AllKinds, func(d *sqltest.Database) {
		path := copyExample(d.T, d.Dir, "changes", "${DATABASE_URL:-sqlite:customers.db}", fmt.Sprintf("%q", d.URL))
		d.Finish(testutil.Start(d.T, "run", path, "--once"), statusOK)
		d.ExpectRows("SELECT * FROM customers ORDER BY id", "1|Corner Bakery|Bruges", "3|North Cycles|Tartu")
	})
}
