package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pipectl/pipectl/pipelines/pebbledb"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore"
	"github.com/pipectl/pipectl/pipelines/queue/jobstore/storetest"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
)

var discardLog = slog.New(slog.DiscardHandler)

func openTestStore(t testing.TB, directory string, fs vfs.FS) *Store {
	t.Helper()
	store, err := Open(t.Context(), directory, storetest.NewOptions(), discardLog, fs)
	storetest.RequireNoError(t, err)
	return store
}

func TestAcknowledgedJobsSurviveAPowerFailure(t *testing.T) {
	directory, fs := t.TempDir(), vfs.NewCrashableMem()
	store := openTestStore(t, directory, fs)
	ids := make([]string, 200)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() {
			ids[i], _ = storetest.Add(t.Context(), store, jobstore.Job{Value: record.TextValue(strconv.Itoa(i))})
		})
	}
	callers.Wait()
	synced := fs.CrashClone(vfs.CrashCloneCfg{})
	storetest.RequireNoError(t, store.Close())

	store = openTestStore(t, directory, synced)
	defer func() { storetest.RequireNoError(t, store.Close()) }()
	for _, id := range ids {
		_, err := store.GetStatus(t.Context(), id)
		storetest.RequireNoError(t, err)
	}
	for _, job := range storetest.ReadJobs(t, storetest.OpenReader(t, store), len(ids)) {
		if i, _ := strconv.Atoi(string(job.Value.Data)); ids[i] != job.SourcePartition.Name {
			t.Fatalf("job %s has the value of another", job.SourcePartition.Name)
		}
	}
}

func TestUnsettledJobsGoToTheNextReaderInOrder(t *testing.T) {
	store := openTestStore(t, t.TempDir(), vfs.NewMem())
	defer func() { storetest.RequireNoError(t, store.Close()) }()
	ids := []string{storetest.Enqueue(t, store, jobstore.Job{}), storetest.Enqueue(t, store, jobstore.Job{ID: jobstore.NewID()}), storetest.Enqueue(t, store, jobstore.Job{})}
	reader := storetest.OpenReader(t, store)
	storetest.RequireNoError(t, reader.Settle(t.Context(), []pipelines.Settlement{{Job: storetest.ReadJobs(t, reader, 3)[1].SourcePartition}}))
	storetest.RequireNoError(t, reader.Close())

	reader = storetest.OpenReader(t, store)
	storetest.Enqueue(t, store, jobstore.Job{})
	for _, expected := range []string{ids[0], ids[2]} {
		job := storetest.ReadJobs(t, reader, 1)[0]
		if caughtUp, _ := reader.CaughtUp(t.Context()); caughtUp || job.SourcePartition.Name != expected {
			t.Fatalf("got job %s, expected %s; caught up: %v", job.SourcePartition.Name, expected, caughtUp)
		}
		storetest.RequireNoError(t, reader.Settle(t.Context(), []pipelines.Settlement{{Job: job.SourcePartition}}))
	}
	if caughtUp, err := reader.CaughtUp(t.Context()); !caughtUp {
		t.Errorf("a later job keeps the reader from catching up (%v)", err)
	}
}

func TestExpiryLeavesNothingOfExpiredJobs(t *testing.T) {
	store := openTestStore(t, t.TempDir(), vfs.NewMem())
	defer func() { storetest.RequireNoError(t, store.Close()) }()
	store.options.Keep = -time.Minute
	reader := storetest.OpenReader(t, store)
	for i := range 2*expiryChunkSize + 1 {
		storetest.Enqueue(t, store, jobstore.Job{IdempotencyKey: strconv.Itoa(i)})
		storetest.RequireNoError(t, reader.Settle(t.Context(), []pipelines.Settlement{{Job: storetest.ReadJobs(t, reader, 1)[0].SourcePartition}}))
	}
	successor := storetest.Enqueue(t, store, jobstore.Job{IdempotencyKey: "0"})
	storetest.RequireNoError(t, store.deleteExpiredJobs(t.Context(), time.Now()))

	keys, err := store.db.NewIter(nil)
	storetest.RequireNoError(t, err)
	defer keys.Close()
	var prefixes []byte
	for keys.First(); keys.Valid(); keys.Next() {
		prefixes = append(prefixes, keys.Key()[0])
	}
	if string(prefixes) != "ciqrsv" || storetest.Enqueue(t, store, jobstore.Job{IdempotencyKey: "0"}) != successor {
		t.Errorf("the keys start with %q, expected those of the one job that is left", prefixes)
	}
}

func TestDrainedBacklogGivesItsSpaceBack(t *testing.T) {
	fs := newFailingDisk()
	store := openTestStore(t, t.TempDir(), fs)
	defer func() { storetest.RequireNoError(t, store.Close()) }()
	body := make([]byte, 64<<10)
	_, _ = rand.Read(body)
	var settlements []pipelines.Settlement
	reader := storetest.OpenReader(t, store)
	for range 20 {
		storetest.Enqueue(t, store, jobstore.Job{Value: record.Value{Data: body, Format: record.Text}})
		settlements = append(settlements, pipelines.Settlement{Job: storetest.ReadJobs(t, reader, 1)[0].SourcePartition})
	}
	storetest.RequireNoError(t, store.db.Compact(t.Context(), []byte{0}, []byte{0xff}, false))
	storetest.RequireNoError(t, reader.Settle(t.Context(), settlements))
	fs.short.Store(true)
	storetest.RequireNoError(t, store.reclaimSpace(t.Context(), time.Now()))
	if used, err := store.db.EstimateDiskUsage([]byte{0}, []byte{0xff}); err != nil || used > uint64(len(body)) {
		t.Errorf("an empty queue takes %d bytes (%v)", used, err)
	}
}

// A failingDisk fails each write with the error that it holds.
type failingDisk struct {
	vfs.FS
	failure atomic.Pointer[syscall.Errno]
	// short makes it report no free space, though writes succeed.
	short atomic.Bool
}

func newFailingDisk() *failingDisk {
	d := &failingDisk{}
	d.FS = errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failure := d.failure.Load(); failure != nil && op.Kind == errorfs.OpFileWrite {
			return *failure
		}
		return nil
	}))
	return d
}

func (d *failingDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if failure := d.failure.Load(); d.short.Load() || failure != nil && *failure == syscall.ENOSPC {
		return vfs.DiskUsage{}, nil
	}
	return vfs.DiskUsage{AvailBytes: 1 << 40}, nil
}

// fillDisk leaves a settlement waiting for free space.
func fillDisk(t *testing.T) (store *Store, disk *failingDisk, settled chan error) {
	disk, settled = newFailingDisk(), make(chan error, 1)
	store = openTestStore(t, t.TempDir(), disk)
	storetest.Enqueue(t, store, jobstore.Job{})
	reader := storetest.OpenReader(t, store)
	job := storetest.ReadJobs(t, reader, 1)[0]
	disk.failure.Store(new(syscall.ENOSPC))
	go func() { settled <- reader.Settle(t.Context(), []pipelines.Settlement{{Job: job.SourcePartition}}) }()
	<-store.db.DiskFull()
	return store, disk, settled
}

func TestFullDiskBlocksUntilSpaceIsFree(t *testing.T) {
	store, disk, settled := fillDisk(t)
	if _, err := storetest.Add(t.Context(), store, jobstore.Job{}); !errors.Is(err, jobstore.ErrFull) {
		t.Errorf("got %v, expected %v", err, jobstore.ErrFull)
	}
	disk.failure.Store(nil)
	storetest.RequireNoError(t, <-settled)
	storetest.Enqueue(t, store, jobstore.Job{})
	storetest.RequireNoError(t, store.Close())
}

func TestFullDiskDoesNotBlockClose(t *testing.T) {
	store, _, settled := fillDisk(t)
	if err := store.Close(); !errors.Is(err, pebbledb.ErrDiskFull) || <-settled == nil {
		t.Errorf("got %v, expected %v", err, pebbledb.ErrDiskFull)
	}
}

func TestFailedWriteIsAnError(t *testing.T) {
	disk := newFailingDisk()
	store := openTestStore(t, t.TempDir(), disk)
	reader := storetest.OpenReader(t, store)
	disk.failure.Store(new(syscall.EIO))
	if _, err := storetest.Add(t.Context(), store, jobstore.Job{}); !strings.Contains(fmt.Sprint(err), syscall.EIO.Error()) {
		t.Errorf("got %v, expected the cause", err)
	}
	for _, err := range []error{reader.Read(t.Context(), &pipelines.Batch{Limit: 1}), store.Close()} {
		if err == nil || !strings.Contains(err.Error(), syscall.EIO.Error()) {
			t.Errorf("got %v, expected the cause", err)
		}
	}
}

func TestOtherVersionIsRejected(t *testing.T) {
	directory, fs := t.TempDir(), vfs.NewMem()
	store := openTestStore(t, directory, fs)
	storetest.RequireNoError(t, store.db.Set([]byte{versionPrefix}, []byte("2"), pebble.Sync))
	storetest.RequireNoError(t, store.Close())
	if _, err := Open(t.Context(), directory, store.options, store.log, fs); err == nil || !strings.Contains(err.Error(), `version "2"`) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkEnqueue compares one fsync for each job with shared ones.
func BenchmarkEnqueue(b *testing.B) {
	for _, callers := range []int{1, 64} {
		b.Run(strconv.Itoa(callers), func(b *testing.B) {
			store := openTestStore(b, b.TempDir(), vfs.Default)
			defer func() { storetest.RequireNoError(b, store.Close()) }()
			store.options.MaxJobs = b.N
			job := jobstore.Job{Value: record.TextValue(strings.Repeat("x", 240))}
			var begun atomic.Int64
			var group sync.WaitGroup
			b.ResetTimer()
			for range callers {
				group.Go(func() {
					for begun.Add(1) <= int64(b.N) {
						if _, err := storetest.Add(b.Context(), store, job); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			group.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}

func TestOpensStoredDiskQueue(t *testing.T) {
	if *storetest.WriteFixtures {
		store := openTestStore(t, "testdata/disk-"+jobstore.FormatVersion, vfs.Default)
		storetest.FillFixture(t, store)
		storetest.RequireNoError(t, store.Close())
	}
	directory := t.TempDir()
	storetest.RequireNoError(t, os.CopyFS(directory, os.DirFS("testdata/disk-1")))
	storetest.CheckFixture(t, openTestStore(t, directory, vfs.Default))
}
