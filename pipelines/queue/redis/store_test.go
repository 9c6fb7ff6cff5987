package redis

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore/storetest"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/schema"
)

func openTestStore(t *testing.T) (*Store, Config) {
	url := os.Getenv("PIPECTL_TEST_REDIS")
	if url == "" {
		if os.Getenv("CI") != "" {
			t.Fatal("PIPECTL_TEST_REDIS is not set")
		}
		t.Skip("needs PIPECTL_TEST_REDIS=$(.ci/redis start)")
	}
	client, err := ParseURL(schema.Secret(url))
	storetest.RequireNoError(t, err)
	config := Config{Client: client, Options: storetest.NewOptions(), Pipeline: "test-" + rand.Text()}
	store, err := Open(t.Context(), config, rand.Text(), slog.New(slog.DiscardHandler))
	storetest.RequireNoError(t, err)
	return store, config
}

// The fixture holds Redis's DUMP of each key, by its name without the prefix.
func TestOpensStoredRedisQueue(t *testing.T) {
	dumps := map[string][]byte{}
	if *storetest.WriteFixtures {
		store, _ := openTestStore(t)
		storetest.FillFixture(t, store)
		for _, key := range store.client.Keys(t.Context(), store.prefix+"*").Val() {
			dumps[strings.TrimPrefix(key, store.prefix)] = []byte(store.client.Dump(t.Context(), key).Val())
		}
		text, err := json.MarshalIndent(dumps, "", "\t")
		storetest.RequireNoError(t, errors.Join(err, os.WriteFile(filepath.Join("testdata", "redis-"+jobstore.FormatVersion+".json"), append(text, '\n'), 0o666), store.Close()))
	}
	text, err := os.ReadFile("testdata/redis-1.json")
	storetest.RequireNoError(t, errors.Join(err, json.Unmarshal(text, &dumps)))
	store, _ := openTestStore(t)
	for key, dump := range dumps {
		storetest.RequireNoError(t, store.client.Restore(t.Context(), store.prefix+key, time.Hour, string(dump)).Err())
	}
	storetest.CheckFixture(t, store)
}

func TestFailureCountsOnlyFromTheHolder(t *testing.T) {
	store, config := openTestStore(t)
	defer func() { storetest.RequireNoError(t, store.Close()) }()
	id := storetest.Enqueue(t, store, jobstore.Job{})
	stalled := storetest.OpenReader(t, store)
	job := storetest.ReadJobs(t, stalled, 1)[0]
	storetest.RequireNoError(t, stalled.Close()) // its lease ends

	other := newStore(config, store.log, true)
	defer other.Close()
	other.instance = store.instance + "-other"
	successor, err := other.OpenReader(t.Context())
	storetest.RequireNoError(t, err)
	defer successor.Close()
	again := storetest.ReadJobs(t, successor, 1)[0]
	storetest.RequireNoError(t, stalled.Settle(t.Context(), []pipelines.Settlement{{Job: job.SourcePartition, Err: errors.New("late")}}))
	storetest.RequireNoError(t, successor.Settle(t.Context(), []pipelines.Settlement{{Job: again.SourcePartition}}))
	if status, err := store.GetStatus(t.Context(), id); status.State != jobstore.Done {
		t.Errorf("got %+v (%v)", status, err)
	}
}
