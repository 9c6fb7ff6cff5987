package backend

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// saveInterval is how often the local stores are saved while they fit in memory,
// and so about how much of the changelog is replayed after a crash.
const saveInterval = 5 * time.Second

// A checkpoint says which state a local store holds.
type checkpoint struct {
	changelogID client.TopicID
	// next is the offset of the first change that the store may lack.
	next int64
	// syncTime is when the store last had every change.
	syncTime time.Time
}

func (c checkpoint) encode() []byte {
	return binary.AppendVarint(binary.AppendVarint(c.changelogID[:], c.next), c.syncTime.UnixMilli())
}

func decodeCheckpoint(data []byte) (c checkpoint, err error) {
	src := wire.NewReader(data)
	copy(c.changelogID[:], src.Take(uint64(len(c.changelogID))))
	c.next, c.syncTime = src.Int(), time.UnixMilli(src.Int())
	return c, src.Err()
}

// A loggedStore writes every change to the changelog, in the epoch's transaction. The
// local store is saved only after a commit, so closing it discards an aborted epoch.
type loggedStore struct {
	pipelines.LocalStore
	checkpoint
	producer  *client.Producer
	topic     string
	partition int32

	// lastChange is the latest since the last save, or nil.
	lastChange *kgo.Record
	arena      record.Arena
	// slab holds records that are allocated and not yet used.
	slab []kgo.Record
}

func (s *loggedStore) Put(ctx context.Context, key, value []byte) error {
	if len(s.slab) == 0 {
		s.slab = make([]kgo.Record, 128)
	}
	change := s.slab[:1]
	s.slab, s.lastChange = s.slab[1:], &change[0]
	*s.lastChange = kgo.Record{Topic: s.topic, Partition: s.partition, Key: s.arena.Copy(key)}
	if value != nil {
		s.lastChange.Value = s.arena.Copy(value)
	}
	if err := s.producer.Produce(ctx, change); err != nil {
		return err
	}
	return s.LocalStore.Put(ctx, key, value)
}

// hasChanges reports whether anything was ever written to the changelog's partition.
func (s *loggedStore) hasChanges() bool { return s.next > 0 || s.lastChange != nil }

// saveCommitted must follow a commit, which has set the offset of lastChange.
func (s *loggedStore) saveCommitted(evict bool) error {
	if s.lastChange != nil {
		s.next, s.lastChange = s.lastChange.Offset+1, nil
	}
	s.syncTime = time.Now()
	err := s.Save(s.encode())
	if evict {
		s.Evict()
	}
	return err
}

// A storeSet holds the restored stores of a session's partitions.
type storeSet struct {
	local       pipelines.LocalState
	byPartition map[*consumer.Partition]*loggedStore
	lastSave    time.Time
}

func newStoreSet(local pipelines.LocalState) *storeSet {
	return &storeSet{local, map[*consumer.Partition]*loggedStore{}, time.Now()}
}

// add lets p be read, unless it was revoked while its store was restored.
func (s *storeSet) add(p *consumer.Partition, store *loggedStore) {
	if p.IsRevoked() {
		store.Close()
	} else {
		p.Store, s.byPartition[p] = store, store
	}
}

// remove saves first, so that a partition that comes back needs only the changelog's tail.
func (s *storeSet) remove(revoked []*consumer.Partition) error {
	if err := s.save(); err != nil {
		return err
	}
	for _, p := range revoked {
		if store := s.byPartition[p]; store != nil {
			store.Close()
			delete(s.byPartition, p)
		}
	}
	return nil
}

// saveIfDue skips most commits, so that a key that changes in every epoch reaches the disk once for many.
func (s *storeSet) saveIfDue() error {
	if !s.local.Full() && time.Since(s.lastSave) < saveInterval {
		return nil
	}
	return s.save()
}

// save requires that every change is committed.
func (s *storeSet) save() error {
	s.lastSave = time.Now()
	evict, errs := s.local.Full(), make([]error, len(s.byPartition))
	var saves sync.WaitGroup
	for i, store := range slices.Collect(maps.Values(s.byPartition)) {
		saves.Go(func() { errs[i] = store.saveCommitted(evict) })
	}
	saves.Wait()
	return errors.Join(errs...)
}
