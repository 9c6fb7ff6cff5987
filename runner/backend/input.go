package backend

import (
	"context"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
	"github.com/pipectl/pipectl/runner/state"
)

// An input is one source in one session.
type input struct {
	node   *pipelines.Node
	reader pipelines.Reader
	// resumable is the reader again if its position is stored, and queue if it has jobs.
	resumable pipelines.CheckpointReader
	queue     *queueReader
	// partition stands for the source, unless its reader has partitions of its own.
	partition *singlePartition
	ended     bool

	// store holds only a checkpoint: the partition's watermark, and then the reader's snapshot.
	store    pipelines.LocalStore
	snapshot pipelines.Checkpoint
}

func newInput(source *pipelines.Node, stream string) *input {
	return &input{node: source, partition: newSinglePartition(stream)}
}

func (in *input) open(ctx context.Context, env *pipelines.Env, from pipelines.Checkpoint, durable bool) error {
	properties := in.node.Source.Properties()
	ownCheckpoint := from
	if properties.IsQueue || properties.Replayable {
		ownCheckpoint = nil
	}
	reader, err := in.node.Source.Open(ctx, env, ownCheckpoint)
	if err != nil {
		return err
	}
	switch in.reader = reader; {
	case properties.IsQueue:
		in.queue, err = newQueueReader(reader.(pipelines.Queue), from)
		in.reader = in.queue
	case properties.Replayable && durable:
		in.reader, err = newReplayReader(reader, in.node, from)
	}
	if durable {
		in.resumable, _ = in.reader.(pipelines.CheckpointReader)
	}
	return in.node.WrapError(err)
}

// observe gives the records of a batch their partition's watermark.
func (in *input) observe(batch *pipelines.Batch) {
	in.partition.hasBacklog = batch.Backlog
	if _, partitioned := in.reader.(pipelines.PartitionedReader); partitioned || in.node.Watermark == nil {
		return
	}
	for i := range batch.Records {
		// Workers read the partitions of earlier batches, which must not be written again.
		if partition := batch.Records[i].SourcePartition; partition.Watermark != in.partition.Watermark {
			partition.Watermark = in.partition.Watermark
		}
	}
}

func (in *input) loadCheckpoint(ctx context.Context, from *state.State) (_ pipelines.Checkpoint, err error) {
	if in.store, err = from.Partition(ctx, "source:"+in.node.ID, 0); err != nil {
		return nil, err
	}
	stored, err := in.store.Checkpoint()
	if stored == nil || err != nil {
		return nil, err
	}
	src := wire.NewReader(stored)
	in.partition.decodeWatermark(&src)
	return src.Bytes(), src.Err()
}

func (in *input) saveCheckpoint(stop *record.Position) (err error) {
	if in.resumable != nil {
		if in.snapshot, err = in.resumable.Snapshot(stop); err != nil {
			return err
		}
	}
	return in.store.Save(wire.AppendBytes(in.partition.appendWatermark(nil), in.snapshot))
}

func (in *input) acknowledge(ctx context.Context) error {
	if in.resumable == nil {
		return nil
	}
	return in.resumable.Acknowledge(ctx, in.snapshot)
}

func (in *input) isCaughtUp(ctx context.Context) (bool, error) {
	if in.ended || in.resumable == nil {
		return in.ended, nil
	}
	return in.resumable.CaughtUp(ctx)
}
