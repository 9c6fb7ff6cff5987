package backend

import (
	"context"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/connectors/kafka/consumer"
)

// A listener moves watermarks and state along with a session's partitions.
type listener struct{ session *Session }

func (l listener) LoadPositions(ctx context.Context, assigned []*consumer.Partition) error {
	b := l.session.backend
	if !slices.ContainsFunc(b.task.Sources, func(source *pipelines.Node) bool { return source.Watermark != nil }) {
		return nil
	}
	committed, err := b.group.FetchOffsets(ctx)
	for _, p := range assigned {
		if !p.IsShuffle() && b.task.Sources[p.Source].Watermark != nil {
			stored, _ := committed.Lookup(p.Topic, p.Number)
			p.SourcePartition.Watermark = restoreWatermark(b.task.Sources[p.Source], stored.Metadata)
		}
	}
	return err
}

func (l listener) OnAssigned(_ context.Context, assigned []*consumer.Partition) error {
	for index := range l.session.backend.steps {
		partitions := slices.DeleteFunc(slices.Clone(assigned), func(p *consumer.Partition) bool { return p.Step != index })
		if len(partitions) > 0 {
			startRestore(l.session, index, partitions)
		}
	}
	return nil
}

func (l listener) OnRevoked(_ context.Context, revoked []*consumer.Partition) error {
	if l.session.stores == nil {
		return nil
	}
	return l.session.stores.remove(revoked)
}
