package backend

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipectl/pipectl/pipelines/connectors/kafka/client"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
)

// purgeInterval is how often processed shuffle batches are deleted.
const purgeInterval = 30 * time.Second

// A purger deletes the records below the committed offsets of a member's shuffle partitions.
type purger struct {
	backend   *Backend
	lastPurge time.Time
}

func (p *purger) startIfDue(member *consumer.Member) {
	if time.Since(p.lastPurge) < purgeInterval {
		return
	}
	p.lastPurge = time.Now()
	offsets := p.getCommittedOffsets(member)
	member.Go(func(ctx context.Context) {
		if err := p.deleteRecords(ctx, offsets); err != nil && ctx.Err() == nil {
			p.backend.cluster.Log.Warn("cannot delete processed records from the shuffle topic", "cause", err)
		}
	})
}

func (p *purger) purgeOnClose(member *consumer.Member) {
	p.backend.cluster.RunBestEffort("delete processed records", func(ctx context.Context) error {
		return p.deleteRecords(ctx, p.getCommittedOffsets(member))
	})
}

func (p *purger) getCommittedOffsets(member *consumer.Member) (offsets kadm.Offsets) {
	for _, s := range p.backend.steps {
		for number := range s.changelogInfo.Partitions {
			if owned := member.GetPartition(consumer.PartitionID{Topic: s.shuffleTopic, Number: number}); owned != nil && owned.Committed > 0 {
				offsets.AddOffset(s.shuffleTopic, number, owned.Committed, -1)
			}
		}
	}
	return offsets
}

func (p *purger) deleteRecords(ctx context.Context, before kadm.Offsets) error {
	b := p.backend
	if len(before) == 0 || b.purgeUnsupported.Load() {
		return nil
	}
	var err error = kerr.UnsupportedVersion
	if b.cluster.SupportsRequest(kmsg.DeleteRecords) {
		deleted, requestErr := b.cluster.Admin.DeleteRecords(ctx, before)
		err = cmp.Or(requestErr, deleted.Error())
	}
	if !client.IsRejectedRequest(err) {
		return err
	}
	// Processed records are never read again, so keeping them costs only storage.
	if !b.purgeUnsupported.Swap(true) {
		b.cluster.Log.Warn("the broker does not allow DeleteRecords, so shuffle topics keep their processed records and grow", "cause", err)
	}
	return nil
}
