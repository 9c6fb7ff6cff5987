package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/changelog"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

const (
	// snapshotInterval is how often the topic's id, partitions and offsets are checked.
	snapshotInterval = 5 * time.Second
	// minToleratedOutage is how long a store that is in use may be disconnected, however
	// short its topic's delete.retention.ms is, so that no transient error stops the pipeline.
	minToleratedOutage = time.Hour
)

// An updater is the goroutine that writes a table's store.
type updater struct {
	table   *table
	cluster *client.Cluster
	keys    *keyDecoder
	// reader has the partitions of checkpoint. It is nil until the saved store is validated.
	reader     *changelog.Reader
	checkpoint checkpoint
	// target is the snapshot that the store is to reach next, or nil.
	target           *changelog.Snapshot
	lastSnapshotTime time.Time
	// firstRecords is from the last snapshot of a topic without an id.
	firstRecords client.FirstRecords

	// serving is set once lookups use the store.
	serving     bool
	startTime   time.Time
	recordCount int
}

func newUpdater(t *table) *updater {
	return &updater{table: t, cluster: t.cluster.Cluster, keys: newKeyDecoder(t.keyFormat)}
}

// run returns when ctx ends, or the store can no longer be kept up to date.
func (u *updater) run(ctx context.Context) (err error) {
	for _, writer := range u.table.listUpstreamWriters() {
		u.cluster.Log.Info("waiting for the pipeline that writes a table", "topic", u.table.topic, "writer", writer.Pipeline.Name)
		select {
		case <-writer.Done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer u.disconnect()
	for u.startTime = time.Now(); err == nil; {
		err = client.RetryWithBackoff(ctx, client.NoTimeout, func() error {
			err := u.runInterval(ctx)
			if err != nil && !client.IsPermanent(err) && ctx.Err() == nil {
				u.disconnect()
				u.cluster.Log.Warn("cannot update a table; retrying", "topic", u.table.topic, "cause", err)
			}
			return err
		})
	}
	return client.ExplainPermanent(err)
}

func (u *updater) disconnect() {
	if u.reader != nil {
		u.reader.Disconnect()
	}
}

// runInterval takes a snapshot of the topic, and then reads for snapshotInterval.
func (u *updater) runInterval(ctx context.Context) error {
	snapshot, recreated, err := u.takeSnapshot(ctx)
	if err != nil {
		return err
	}
	if err := u.validateStore(snapshot, recreated); err != nil {
		return pipelines.Fatal(err)
	}
	for partition := int32(len(u.checkpoint.offsets)); int(partition) < len(snapshot.Ends); partition++ {
		u.checkpoint.offsets[partition] = snapshot.Starts[partition].Offset
		u.reader.Assign(partition, snapshot.Starts[partition].Offset, changelog.NoEnd)
	}
	u.target = cmp.Or(u.target, snapshot)
	deadline := time.Now().Add(snapshotInterval)
	for err = u.save(); err == nil && time.Now().Before(deadline); {
		err = u.reader.Poll(ctx, u.apply)
		err = cmp.Or(u.save(), err)
	}
	if err == nil && !u.serving {
		u.cluster.Log.Info("loading a table", "topic", u.table.topic, "records", u.recordCount, "left", u.checkpoint.countLag(u.target))
	}
	return err
}

// takeSnapshot also reports whether a topic without an id contradicts the previous snapshot.
func (u *updater) takeSnapshot(ctx context.Context) (_ *changelog.Snapshot, recreated bool, _ error) {
	topic := u.table.topic
	info, err := client.WaitForTopic(ctx, u.cluster.Client, topic, client.MetadataTimeout)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, false, pipelines.Fatal(errors.New("the topic was deleted"))
	} else if err != nil {
		return nil, false, err
	}
	snapshot, err := changelog.TakeSnapshot(ctx, u.cluster, topic, info.ID)
	switch {
	case err != nil:
		return nil, false, err
	case len(snapshot.Ends) < int(info.Partitions) || len(snapshot.Starts) < len(snapshot.Ends):
		return nil, false, errors.New("not every broker knows all of its partitions yet")
	case !info.ID.IsZero():
		return snapshot, false, nil
	}
	firstRecords, listed, err := u.cluster.ListFirstRecords(ctx, topic)
	if err != nil {
		return nil, false, err
	}
	for partition, first := range u.firstRecords {
		recreated = recreated || first.IsContradictedBy(listed[partition])
	}
	u.firstRecords = firstRecords
	return snapshot, recreated, nil
}

// validateStore clears a store that cannot be brought up to date, or fails if lookups are using it.
func (u *updater) validateStore(snapshot *changelog.Snapshot, recreated bool) error {
	if u.reader == nil {
		u.lastSnapshotTime = snapshot.Time
		return u.loadCheckpoint(snapshot)
	}
	maxAge := max(u.table.info.GetTombstoneRetention(), minToleratedOutage)
	invalid := snapshot.ValidateCheckpoint(u.checkpoint.topicID, u.checkpoint.offsets, u.lastSnapshotTime, maxAge)
	if u.lastSnapshotTime = snapshot.Time; recreated {
		invalid = changelog.ErrTopicRecreated
	}
	switch {
	case invalid == nil:
		u.checkpoint.topicID = snapshot.TopicID // an upgrade of the brokers may have assigned it
		return nil
	case u.serving:
		return fmt.Errorf("%w; a restart rebuilds the table", invalid)
	default:
		return u.clearStore(snapshot, invalid)
	}
}

// loadCheckpoint resumes the store of an earlier run, if that is valid.
func (u *updater) loadCheckpoint(snapshot *changelog.Snapshot) error {
	data, err := u.table.store.LoadCheckpoint()
	if err != nil {
		return err
	}
	saved, invalid := decodeCheckpoint(data)
	switch {
	case invalid != nil:
		return u.clearStore(snapshot, nil)
	case data[0] < checkpointVersion:
		invalid = errors.New("it was built by a version that did not check its keys")
	case saved.topicID.IsZero() || snapshot.TopicID.IsZero():
		invalid = changelog.ErrNoTopicID
	default:
		invalid = snapshot.ValidateCheckpoint(saved.topicID, saved.offsets, saved.syncTime, u.table.info.GetTombstoneRetention())
	}
	if invalid != nil {
		return u.clearStore(snapshot, invalid)
	}
	u.resumeFrom(saved)
	return nil
}

// clearStore logs reason, which is nil if there was no store.
func (u *updater) clearStore(snapshot *changelog.Snapshot, reason error) error {
	if reason != nil {
		u.cluster.Log.Info("rebuilding the local store of a table", "topic", u.table.topic, "because", reason)
	}
	u.resumeFrom(checkpoint{topicID: snapshot.TopicID, syncTime: snapshot.Time, offsets: map[int32]int64{}})
	clear(u.keys.unreadable)
	return u.table.store.Clear()
}

func (u *updater) resumeFrom(c checkpoint) {
	u.disconnect()
	u.checkpoint, u.target, u.reader = c, nil, changelog.NewReader(u.cluster, u.table.topic)
	for partition, offset := range c.offsets {
		u.reader.Assign(partition, offset, changelog.NoEnd)
	}
}

func (u *updater) apply(r *kgo.Record) error {
	key, readable, err := u.keys.decode(r)
	switch {
	case err != nil, !readable:
	case key == nil:
		u.cluster.Log.Warn("a table leaves out records whose key is nil", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset)
	default:
		u.table.store.Put(key, r.Value)
		u.recordCount++
	}
	return err
}

// save makes what was applied visible to the lookups, and lets them begin once the first target is reached.
func (u *updater) save() error {
	for partition := range u.checkpoint.offsets {
		u.checkpoint.offsets[partition] = u.reader.GetOffset(partition)
	}
	reached := u.target != nil && u.checkpoint.countLag(u.target) == 0
	if reached {
		u.checkpoint.syncTime, u.target = u.target.Time, nil
	}
	data := u.checkpoint.encode()
	if err := u.keys.checkAllReadable(); err != nil {
		if reached || u.serving {
			return err
		}
		data = nil // a tombstone may follow; until then, a restart must find the key again
	}
	if err := u.table.store.Save(data); err != nil {
		return pipelines.Fatal(err)
	}
	if reached && !u.serving {
		u.cluster.Log.Info("loaded a table", "topic", u.table.topic, "records", u.recordCount, "took", time.Since(u.startTime).Round(time.Millisecond))
		u.serving = true
		close(u.table.loaded)
	}
	return nil
}
