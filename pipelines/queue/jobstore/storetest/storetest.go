// Package storetest has the test helpers and the format fixture that every job store shares.
package storetest

import (
	"context"
	"errors"
	"flag"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// WriteFixtures makes the format tests write their fixtures.
var WriteFixtures = flag.Bool("write-fixtures", false, "write the fixtures of a new format version; never rewrite those of an old one")

// RequireNoError ends the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewOptions returns the defaults, except that finished jobs never expire in practice.
func NewOptions() *jobstore.Options {
	options := &jobstore.Options{}
	schema.Defaults(options)
	options.Keep = century
	return options
}

// Add encodes job and adds it to store.
func Add(ctx context.Context, store jobstore.Store, job jobstore.Job) (id string, _ error) {
	encoded, err := job.Encode()
	if err != nil {
		return "", err
	}
	return store.Add(ctx, encoded)
}

// Enqueue is [Add] for a job that must be accepted.
func Enqueue(t testing.TB, store jobstore.Store, job jobstore.Job) (id string) {
	t.Helper()
	id, err := Add(t.Context(), store, job)
	RequireNoError(t, err)
	return id
}

// OpenReader returns the store's reader.
func OpenReader(t testing.TB, store jobstore.Store) pipelines.Queue {
	t.Helper()
	reader, err := store.OpenReader(t.Context())
	RequireNoError(t, err)
	return reader
}

// ReadJobs blocks until it has read count jobs.
func ReadJobs(t testing.TB, reader pipelines.Queue, count int) (jobs []record.Record) {
	t.Helper()
	for len(jobs) < count {
		batch := pipelines.Batch{Limit: count - len(jobs)}
		RequireNoError(t, reader.Read(t.Context(), &batch))
		jobs = append(jobs, batch.Records...)
	}
	return jobs
}

const century = 100 * 365 * 24 * time.Hour

// NewFixtureJob returns job 'a', which is done, 'b', which has failed, or 'c', which is queued.
func NewFixtureJob(name string) jobstore.Job {
	return jobstore.Job{
		ID: strings.Repeat(name, jobstore.IDLength), Method: "send", IdempotencyKey: name, Time: time.UnixMilli(1700000000000),
		Key: record.TextValue(""), Value: record.Value{Data: []byte(`{"job":"` + name + `"}`), Format: record.JSON},
		Headers: []record.Header{{Name: "h", Value: []byte{0xff}}, {Name: "h"}},
	}
}

// FillFixture stores the three jobs of [NewFixtureJob].
func FillFixture(t *testing.T, store jobstore.Store) {
	for _, name := range []string{"a", "b", "c"} {
		Enqueue(t, store, NewFixtureJob(name))
	}
	reader := OpenReader(t, store)
	jobs := ReadJobs(t, reader, 2)
	RequireNoError(t, reader.Settle(t.Context(), []pipelines.Settlement{
		{Job: jobs[0].SourcePartition, Result: record.TextValue("sent")}, {Job: jobs[1].SourcePartition, Err: errors.New("refused")},
	}))
	RequireNoError(t, reader.Close())
}

// CheckFixture checks and closes a store that [FillFixture] has filled.
func CheckFixture(t *testing.T, store jobstore.Store) {
	for name, expected := range map[string]string{"a": `done send "sent"`, "b": "failed send refused", "c": "queued send "} {
		repeat := NewFixtureJob(name)
		repeat.ID = ""
		status, err := store.GetStatus(t.Context(), Enqueue(t, store, repeat))
		RequireNoError(t, err)
		if got := string(status.State) + " " + status.Method + " " + string(status.Result) + status.Error; got != expected || status.ID != NewFixtureJob(name).ID {
			t.Errorf("job %s is %s, %q; expected %q", name, status.ID, got, expected)
		}
	}
	RequireNoError(t, store.Retry(t.Context(), NewFixtureJob("b").ID))
	reader := OpenReader(t, store)
	for i, got := range ReadJobs(t, reader, 2) {
		job := NewFixtureJob([]string{"c", "b"}[i])
		expected := record.Record{Key: job.Key, Value: job.Value, Headers: job.Headers, Timestamp: job.Time.UnixMilli()}
		expected.Offset = got.Offset // its position in the queue, which only the disk numbers
		if expected.SourcePartition = (&record.SourcePartition{Kind: record.FromQueue, Name: job.ID, Method: job.Method}); !reflect.DeepEqual(got, expected) {
			t.Errorf("got %+v, expected %+v", got, expected)
		}
	}
	RequireNoError(t, errors.Join(reader.Close(), store.Close()))
}
