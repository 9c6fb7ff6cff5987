package backend

import (
	"context"
	"errors"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
	"github.com/pipectl/pipectl/runner/state"
)

// A session has one partition for each step, so shuffle batches need not leave the process.
type session struct {
	backend *Local
	env     *pipelines.Env
	inputs  []*input
	reader  pipelines.Reader

	// state is nil if there is nothing to keep. stores has one for each stateful step, and
	// operatorStores the same as the operators get them.
	state          *state.State
	stores         []pipelines.LocalStore
	operatorStores []pipelines.Store
	// commitState writes what was saved. It is nil unless the task is durable.
	commitState func(context.Context) error
}

func (s *session) open(ctx context.Context) error {
	b := s.backend
	for i, source := range b.task.Sources {
		s.inputs = append(s.inputs, newInput(source, b.task.GetStreamName(i)))
	}
	if err := s.openState(ctx); err != nil {
		return err
	}
	for _, step := range b.task.StatefulSteps {
		if err := s.openStore(ctx, step); err != nil {
			return step.WrapError(err)
		}
	}
	if b.Inspectable && !b.isDurable() {
		locked := make([]*lockedStore, len(s.stores))
		for i, store := range s.stores {
			locked[i] = &lockedStore{store: store}
			s.operatorStores[i] = locked[i]
		}
		b.inspected.Store(&locked)
	}
	if s.reader = b.reader; s.reader != nil {
		return nil
	}
	for _, in := range s.inputs {
		if err := s.openInput(ctx, in); err != nil {
			return err
		}
	}
	s.reader = &mergedReader{inputs: s.inputs}
	return nil
}

func (s *session) openState(ctx context.Context) error {
	b := s.backend
	switch host := b.findHost(); {
	case host >= 0:
		in := s.inputs[host]
		if err := in.open(ctx, s.env, nil, true); err != nil {
			return err
		}
		in.queue.isHost = true
		s.state, s.commitState = state.Hosted(in.queue.Queue.(state.Host), b.StateMemory), in.queue.settle
	case b.isDurable():
		database, err := openDatabase(s.env, b.StateMemory)
		if err != nil {
			return err
		}
		transaction := database.NewTransaction()
		s.state, s.commitState = state.Hosted(transaction, b.StateMemory), func(context.Context) error { return transaction.Commit() }
	case len(b.task.StatefulSteps) == 0:
		return nil
	case b.reader != nil:
		s.state = state.InMemory()
	default:
		s.state = state.NewSpilling(b.SpillDirectory, b.StateMemory, s.env.Log)
	}
	if b.OnOpenState != nil {
		b.OnOpenState(s.state)
	}
	return nil
}

// openStore checks a step's checkpoint, which is its signature.
func (s *session) openStore(ctx context.Context, step *pipelines.Node) error {
	store, err := s.state.Partition(ctx, step.ID, 0)
	if err != nil {
		return err
	}
	s.stores, s.operatorStores = append(s.stores, store), append(s.operatorStores, store)
	checkpoint, err := store.Checkpoint()
	if checkpoint == nil || err != nil {
		return err
	}
	src := wire.NewReader(checkpoint)
	if string(src.Bytes()) != step.Stateful().Spec().Signature {
		return errors.New("the stored state has other fields, functions or windows; restore the step's configuration, or delete it with `pipectl reset`")
	}
	if host := s.backend.findHost(); src.More() && len(s.stores) == 1 && host >= 0 {
		s.inputs[host].partition.decodeWatermark(&src) // format 1 kept the queue's here
	}
	return src.Err()
}

func (s *session) openInput(ctx context.Context, in *input) (err error) {
	var checkpoint pipelines.Checkpoint
	if s.commitState != nil {
		if checkpoint, err = in.loadCheckpoint(ctx, s.state); err != nil {
			return in.node.WrapError(err)
		}
	}
	if in.reader != nil {
		return nil // it is the host
	}
	return in.open(ctx, s.env, checkpoint, s.commitState != nil)
}

func (s *session) Read(ctx context.Context, batch *pipelines.Batch) error {
	err := s.reader.Read(ctx, batch)
	s.inputs[batch.Source].observe(batch)
	batch.CommitNow = batch.CommitNow || s.commitState != nil && s.state.Full()
	return err
}

func (*session) CountPartitions(int) int { return 1 }

func (s *session) Send(_ context.Context, batches []pipelines.ShuffleBatch) ([]pipelines.ShuffleBatch, error) {
	for i := range batches {
		batches[i].Store = s.operatorStores[batches[i].Step]
	}
	return batches, nil
}

func (s *session) Partitions(source int) pipelines.SourcePartitions {
	if partitioned, ok := s.inputs[source].reader.(pipelines.PartitionedReader); ok {
		return partitioned.Partitions()
	}
	return s.inputs[source].partition
}

func (s *session) Commit(ctx context.Context, stop *record.Position) error {
	if s.commitState == nil {
		return nil
	}
	for i, step := range s.backend.task.StatefulSteps {
		if err := s.stores[i].Save(wire.AppendString(nil, step.Stateful().Spec().Signature)); err != nil {
			return err
		}
	}
	for _, in := range s.inputs {
		if err := in.saveCheckpoint(stop); err != nil {
			return err
		}
	}
	if err := s.commitState(ctx); err != nil {
		return err
	}
	if s.state.Full() {
		for _, store := range s.stores {
			store.Evict()
		}
	}
	for _, in := range s.inputs {
		if err := in.acknowledge(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) CaughtUp(ctx context.Context) (bool, error) {
	for _, in := range s.inputs {
		if caughtUp, err := in.isCaughtUp(ctx); !caughtUp {
			return false, err
		}
	}
	return true, nil
}

// RecordResult and RecordFailure make the session an ack.JobRecorder.
func (s *session) RecordResult(r *record.Record) {
	s.updateJob(r.SourcePartition, func(job *pipelines.Settlement) { job.Result = r.Value })
}

func (s *session) RecordFailure(job *record.SourcePartition, err error, deadLettered bool) bool {
	return s.updateJob(job, func(job *pipelines.Settlement) { job.Fail(err, deadLettered) })
}

func (s *session) updateJob(job *record.SourcePartition, update func(*pipelines.Settlement)) bool {
	return job.Kind == record.FromQueue && slices.ContainsFunc(s.inputs, func(in *input) bool {
		return in.queue != nil && in.queue.updateJob(job.Name, update)
	})
}

func (s *session) Close() (err error) {
	if locked := s.backend.inspected.Swap(nil); locked != nil {
		for _, store := range *locked {
			store.close()
		}
	}
	if s.state != nil {
		err = s.state.Close()
	}
	if s.reader != nil {
		err = errors.Join(err, s.reader.Close())
	}
	for _, in := range s.inputs {
		if in.reader != nil {
			err = errors.Join(err, in.reader.Close())
		}
	}
	return err
}
