package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
)

// A Listener keeps the positions, and perhaps the state, of a [Member]'s partitions.
// An error from any of its methods ends the member.
type Listener interface {
	// LoadPositions runs on the client's goroutine, when the group's offsets are stable and
	// before the first fetch. It may replace each Next, which is the group's offset, and set each watermark.
	LoadPositions(ctx context.Context, assigned []*Partition) error
	// OnAssigned runs within Read after each rebalance, with the partitions that are new.
	OnAssigned(ctx context.Context, assigned []*Partition) error
	// OnRevoked runs within Read, when all that was read is committed.
	OnRevoked(ctx context.Context, revoked []*Partition) error
}

// A Member is one membership of a [Group]. The goroutine that calls Read owns it, and
// other goroutines act on it through Post.
type Member struct {
	group    *Group
	listener Listener
	// ctx ends with Cancel, and Close waits for background.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	// consumer is nil until Join.
	consumer *kgo.Client
	sizer    client.FetchSizer
	commands commandQueue
	// lost is set once the partitions may belong to another member.
	lost atomic.Bool
	// latest holds the start offsets of the partitions to which start: latest applies.
	latest     kadm.ListedOffsets
	partitions map[PartitionID]*Partition
	sources    []sourcePartitions
	buffer     fetchBuffer
	ranges     readRanges
}

// NewMember returns a member that has not joined yet. It must be closed.
func (g *Group) NewMember(listener Listener) *Member {
	m := &Member{group: g, listener: listener, latest: kadm.ListedOffsets{}, partitions: map[PartitionID]*Partition{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.buffer = fetchBuffer{subscriptions: g.Subscriptions, stopOffsets: g.stopOffsets}
	for source := range g.Subscriptions {
		m.sources = append(m.sources, sourcePartitions{member: m, source: source})
	}
	return m
}

// Join starts to join the group. wasRead reports whether any position in a topic is stored.
func (m *Member) Join(ctx context.Context, wasRead func(topic string) bool) (err error) {
	g := m.group
	for _, s := range g.Subscriptions {
		latest, err := s.listLatestOffsets(ctx, wasRead)
		if err != nil {
			return err
		}
		maps.Copy(m.latest, latest)
		if s.Pattern != nil && g.stopOffsets == nil {
			m.Go(func(ctx context.Context) { m.watchPattern(ctx, s) })
		}
	}
	// These versions name topics, and leave it to AddOffsetsToTxn to join the transaction.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.OffsetCommit.Int16(), 9)
	versions.SetMaxKeyVersion(kmsg.TxnOffsetCommit.Int16(), 4)
	m.consumer, err = g.Cluster.NewClient(
		kgo.MaxVersions(versions),
		kgo.ConsumeTopics(g.ListTopics()...),
		kgo.ConsumerGroup(g.Name),
		kgo.InstanceID(g.MemberName),
		kgo.SessionTimeout(g.SessionTimeout),
		kgo.HeartbeatInterval(min(g.SessionTimeout/3, time.Second)),
		kgo.RebalanceTimeout(max(time.Minute, g.RebalanceTimeout)),
		kgo.DisableAutoCommit(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// Committing past transaction markers lets the group's lag reach zero.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(client.FetchMaxWait),
		kgo.FetchMaxBytes(client.InitialFetchBytes),
		kgo.WithPools(&fetchedRecords),
		kgo.AdjustFetchOffsetsFn(m.onOffsetsFetched),
		kgo.OnPartitionsAssigned(m.onAssigned),
		kgo.OnPartitionsRevoked(m.onRevoked),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) {}), // see OnGroupManageError
		kgo.WithHooks(m, &m.sizer),
	)
	m.buffer.consumer = m.consumer
	return err
}

// Go runs work in the background, with a context that ends when the member is canceled.
func (m *Member) Go(work func(context.Context)) { m.background.Go(func() { work(m.ctx) }) }

// Post has Read call run, whose error ends the member. Any goroutine may call it.
func (m *Member) Post(run func() error) { m.commands.push(command{run: run}) }

// Read is [pipelines.Reader.Read], and returns the index of the records' source.
func (m *Member) Read(ctx context.Context, batch *pipelines.Batch) (source int, _ error) {
	for rangeCount := len(m.ranges); ; {
		blocked, err := m.commands.runPending(len(m.ranges) == 0)
		if err != nil {
			return 0, client.Classify(err)
		}
		if !blocked {
			source = m.buffer.fill(batch, &m.ranges)
			batch.Backlog = m.hasBacklog()
		}
		batch.Skipped = len(m.ranges) > rangeCount
		batch.CommitNow = blocked || batch.Skipped && m.group.stopOffsets.areReached(m.partitions)
		if blocked || batch.Skipped || ctx.Err() != nil {
			return source, nil //nolint:nilerr // The end of ctx only ends the wait.
		}
		if err := m.poll(ctx); err != nil {
			return 0, client.Classify(err)
		}
	}
}

func (m *Member) hasBacklog() bool {
	for id, p := range m.partitions {
		if !p.IsShuffle() && p.Next < min(p.stableEnd, m.group.stopOffsets.getEnd(id)) {
			return true
		}
	}
	return false
}

// poll waits for a fetch, a command or the end of ctx.
func (m *Member) poll(ctx context.Context) error {
	ctx, cancel := m.commands.cancelOnPush(ctx)
	defer cancel()
	fetches := m.consumer.PollFetches(ctx)
	for _, failed := range fetches.Errors() {
		if failed.Topic != "" || !errors.Is(failed.Err, ctx.Err()) {
			return fmt.Errorf("cannot read topic %s, partition %d: %w", failed.Topic, failed.Partition, failed.Err)
		}
	}
	// A partition's assignment is posted before its first fetch, but perhaps during this poll.
	_, err := m.commands.runPending(false)
	fetches.EachPartition(func(fetch kgo.FetchTopicPartition) {
		if p := m.partitions[PartitionID{fetch.Topic, fetch.Partition}]; p != nil && len(fetch.Records) > 0 {
			m.buffer.add(p, fetch)
		}
	})
	m.sizer.Resize(m.consumer)
	return err
}

// GetSourcePartitions takes an index of [Group.Subscriptions].
func (m *Member) GetSourcePartitions(source int) pipelines.SourcePartitions {
	return &m.sources[source]
}

// GetPartition returns nil unless the member owns the partition.
func (m *Member) GetPartition(id PartitionID) *Partition { return m.partitions[id] }

// Cancel tells the background work to end.
func (m *Member) Cancel() { m.cancel() }

// Close leaves the group. If that fails, the broker times the membership out.
func (m *Member) Close() (err error) {
	m.cancel()
	if m.consumer != nil {
		memberID, _ := m.consumer.GroupMetadata()
		m.group.Cluster.RunBestEffort("leave the group", func(ctx context.Context) error {
			leaveErr := cmp.Or(m.consumer.LeaveGroupContext(ctx), m.leaveGroup(ctx, memberID))
			if errors.Is(leaveErr, kerr.FencedInstanceID) {
				err = client.Classify(leaveErr)
			}
			return leaveErr
		})
		m.consumer.Close()
	}
	m.background.Wait()
	return err
}
