package jobstore_test

import (
	"testing"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore/storetest"
)

func FuzzStoredData(f *testing.F) {
	job, err := storetest.NewFixtureJob("a").Encode()
	storetest.RequireNoError(f, err)
	f.Add(job.Request)
	f.Add((&jobstore.Entry{Status: job.Status, KeyHash: job.KeyHash}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if r, err := jobstore.DecodeJob("id", data); err == nil && r.Size() > 160+len(data) {
			t.Errorf("%d bytes became a record of %d", len(data), r.Size())
		}
		if e, err := jobstore.DecodeEntry("id", data); err == nil {
			if again, err := jobstore.DecodeEntry("id", e.Encode()); err != nil || again.State != e.State || again.Sequence != e.Sequence {
				t.Errorf("%+v came back as %+v (%v)", e, again, err)
			}
		}
	})
}
