package backend

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/changelog"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
)

const progressInterval = 5 * time.Second

// A restorer brings the local stores of some partitions of one step up to date. It has a
// goroutine of its own, and passes each store to the session as soon as it is complete.
type restorer struct {
	step     *step
	cluster  *client.Cluster
	member   *consumer.Member
	stores   *storeSet
	producer *client.Producer
	status   *restoreStatus

	reader  *changelog.Reader
	pending map[int32]pendingStore
	// changeCount is the number of records that were applied.
	changeCount int
}

type pendingStore struct {
	partition *consumer.Partition
	store     *loggedStore
}

// startRestore is called after the group's stable offsets were fetched. The last
// owner's final commit is then below the changelog's high watermark.
func startRestore(s *Session, stepIndex int, partitions []*consumer.Partition) {
	b, step := s.backend, s.backend.steps[stepIndex]
	r := &restorer{
		step: step, cluster: b.cluster, member: s.member, stores: s.stores, producer: s.transaction.producer, status: &b.restores,
		reader: changelog.NewReader(b.cluster, step.changelogTopic), pending: map[int32]pendingStore{},
	}
	r.status.set(r, restoreProgress{stepID: step.ID})
	r.member.Go(func(ctx context.Context) {
		defer r.reader.Disconnect()
		defer r.status.remove(r)
		if err := r.restore(ctx, partitions); err != nil {
			r.member.Post(func() error { return err })
		}
	})
}

func (r *restorer) restore(ctx context.Context, partitions []*consumer.Partition) error {
	start := time.Now()
	snapshot, err := changelog.TakeSnapshot(ctx, r.cluster, r.step.changelogTopic, r.step.changelogInfo.ID)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		store, err := r.openStore(ctx, p.Number, snapshot)
		if err != nil {
			return err
		}
		r.pending[p.Number] = pendingStore{p, store}
		r.reader.Assign(p.Number, store.next, snapshot.Ends[p.Number].Offset)
	}
	for total, lastReport := r.reader.CountRemaining(), start; ; {
		if err := r.releaseStores(); err != nil {
			return err
		}
		if len(r.pending) == 0 {
			break
		}
		remaining := r.reader.CountRemaining()
		if r.status.set(r, restoreProgress{r.step.ID, remaining, total}); time.Since(lastReport) >= progressInterval {
			lastReport = time.Now()
			r.cluster.Log.Info("restoring state", "step", r.step.ID, "partitions", len(r.pending), "percent", 100-100*remaining/total)
		}
		err := r.reader.Poll(ctx, func(change *kgo.Record) error {
			r.changeCount++
			return r.pending[change.Partition].store.LocalStore.Put(ctx, change.Key, change.Value)
		})
		if err != nil {
			return err
		}
	}
	if r.changeCount > 0 {
		r.cluster.Log.Info("restored state", "step", r.step.ID, "partitions", len(partitions), "changes", r.changeCount, "took", time.Since(start).Round(time.Millisecond))
	}
	return nil
}

// openStore returns a partition's local store, which it clears if the changelog cannot bring it up to date.
func (r *restorer) openStore(ctx context.Context, number int32, snapshot *changelog.Snapshot) (*loggedStore, error) {
	local, err := r.stores.local.Partition(ctx, r.step.ID, number)
	if err != nil {
		return nil, err
	}
	saved, err := local.Checkpoint()
	if err != nil {
		return nil, err
	}
	store := &loggedStore{LocalStore: local, producer: r.producer, topic: r.step.changelogTopic, partition: number}
	var invalid error
	switch store.checkpoint, invalid = decodeCheckpoint(saved); {
	case invalid != nil:
	case snapshot.TopicID.IsZero() || store.changelogID.IsZero():
		invalid = changelog.ErrNoTopicID
	default:
		invalid = snapshot.ValidateCheckpoint(store.changelogID, map[int32]int64{number: store.next}, store.syncTime, r.step.changelogInfo.GetTombstoneRetention())
	}
	if invalid == nil {
		return store, nil
	}
	store.checkpoint = checkpoint{changelogID: snapshot.TopicID, next: snapshot.Starts[number].Offset, syncTime: time.Now()}
	if saved == nil {
		return store, nil
	}
	r.cluster.Log.Info("rebuilding the local state store", "step", r.step.ID, "partition", number, "because", invalid)
	return store, local.Clear()
}

// releaseStores runs between fetches. It passes on the stores that are complete, and those
// whose partitions were revoked.
func (r *restorer) releaseStores() error {
	full := r.stores.local.Full()
	for number, p := range r.pending {
		p.store.next = r.reader.GetOffset(number)
		revoked := p.partition.IsRevoked()
		if full || revoked {
			if err := p.store.Save(p.store.encode()); err != nil {
				return err
			}
			p.store.Evict()
		}
		if revoked || r.reader.IsAtEnd(number) {
			r.reader.Stop(number)
			delete(r.pending, number)
			r.member.Post(func() error {
				r.stores.add(p.partition, p.store)
				return nil
			})
		}
	}
	return nil
}

// A restoreStatus is where restorers publish their progress, for any goroutine to read.
type restoreStatus struct{ byRestorer sync.Map }

// A restoreProgress counts changelog offsets.
type restoreProgress struct {
	stepID           string
	remaining, total int64
}

func (s *restoreStatus) set(r *restorer, progress restoreProgress) { s.byRestorer.Store(r, progress) }

func (s *restoreStatus) remove(r *restorer) { s.byRestorer.Delete(r) }

func (s *restoreStatus) list() (all []restoreProgress) {
	for _, progress := range s.byRestorer.Range {
		all = append(all, progress.(restoreProgress))
	}
	return all
}
