package generate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/config"
	"github.com/pipectl/pipectl/pipelines/connectors/discard"
)

func open(t *testing.T, options string) (pipelines.Reader, pipelines.Boundedness) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte("sources: [generate: "+options+"]\nsinks: [discard: {}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	all, err := config.Loader{Catalog: pipelines.NewCatalog(Source, discard.Sink)}.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	source := all[0].Sources[0].Source
	r, err := source.Open(t.Context(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r, source.Properties().Boundedness
}

// read returns up to three records, each as KEY=VALUE@OFFSET.
func read(ctx context.Context, r pipelines.Reader) (string, error) {
	batch := pipelines.Batch{Limit: 3}
	err := r.Read(ctx, &batch)
	var shown []string
	for _, r := range batch.Records {
		shown = append(shown, fmt.Sprintf("%s=%s@%d", r.Key.Data, r.Value.Data, r.Offset))
	}
	return strings.Join(shown, " "), err
}

func expect(ctx context.Context, t *testing.T, r pipelines.Reader, expected string, wantErr error) {
	t.Helper()
	if got, err := read(ctx, r); got != expected || !errors.Is(err, wantErr) {
		t.Fatalf("got %q, %v; expected %q, %v", got, err, expected, wantErr)
	}
}

func TestCount(t *testing.T) {
	r, extent := open(t, "{key: index % 2, value: index * 10, count: 4}")
	if extent != pipelines.Bounded {
		t.Errorf("the extent is %d", extent)
	}
	expect(t.Context(), t, r, "0=0@0 1=10@1 0=20@2", nil)
	expect(t.Context(), t, r, "1=30@3", io.EOF)

	r, _ = open(t, "{value: index, count: 0}")
	expect(t.Context(), t, r, "", io.EOF)
}

func TestInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		r, extent := open(t, "{value: index, interval: 1m}")
		if extent != pipelines.Unbounded {
			t.Errorf("the extent is %d", extent)
		}
		expect(t.Context(), t, r, "=0@0", nil)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expect(impatient, t, r, "", nil)
		expect(t.Context(), t, r, "=1@1", nil)
		if took := time.Since(start); took != time.Minute {
			t.Errorf("two records took %s", took)
		}

		<-time.After(time.Hour) // of the bubble's clock: a stall, which no flood follows
		expect(t.Context(), t, r, "=2@2", nil)
	})
}

func TestFailureNamesPositionAndIndex(t *testing.T) {
	r, _ := open(t, "{value: 6 % (2 - index)}")
	expect(t.Context(), t, r, "=0@0 =0@1", nil)
	_, err := read(t.Context(), r)
	if expected := "p.yaml:1:29: source generate failed on the value at index 2: "; err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("got %v, expected %s", err, expected)
	}
}
