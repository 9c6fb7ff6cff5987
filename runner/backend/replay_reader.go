package backend

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/pipectl/pipectl/pipelines"
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/pipelines/wire"
)

// A replayReader resumes a source that always starts from its beginning, such as a file
// that shares state with a topic. It skips the records that the state already has, and
// checks by their digests that they are the same ones.
type replayReader struct {
	pipelines.Reader
	node *pipelines.Node
	// stored is how far each partition was read in earlier runs, and read in this one.
	stored map[string]prefix
	read   map[string]*prefix
}

// A prefix is the first records of a partition.
type prefix struct{ count, digest uint64 }

func newReplayReader(reader pipelines.Reader, node *pipelines.Node, from pipelines.Checkpoint) (*replayReader, error) {
	r := &replayReader{Reader: reader, node: node, stored: map[string]prefix{}, read: map[string]*prefix{}}
	src := wire.NewReader(from)
	for src.More() {
		name := string(src.Bytes())
		r.stored[name] = prefix{src.Uint(), src.Uint()}
	}
	return r, src.Err()
}

func (r *replayReader) Read(ctx context.Context, batch *pipelines.Batch) error {
	err := r.Reader.Read(ctx, batch)
	var changed error
	batch.Records = slices.DeleteFunc(batch.Records, func(read record.Record) bool {
		name := read.SourcePartition.Name
		if r.read[name] == nil {
			r.read[name] = &prefix{}
		}
		p, stored := r.read[name], r.stored[name]
		if p.count, p.digest = p.count+1, bits.RotateLeft64(p.digest, 5)*31+read.Digest; p.count == stored.count && *p != stored {
			changed = r.describeChange(name)
		}
		return p.count <= stored.count
	})
	for name, p := range r.read {
		if err == io.EOF && p.count < r.stored[name].count { //nolint:errorlint // a wrapped EOF is a closed connection
			changed = r.describeChange(name)
		}
	}
	if changed != nil {
		return changed
	}
	return err
}

func (r *replayReader) describeChange(name string) error {
	return r.node.WrapError(pipelines.Fatal(fmt.Errorf("the state includes the first %d records of %s, which have changed since; "+
		"put new records in a new file or at the end, or start over with `pipectl reset`", r.stored[name].count, name)))
}

// Snapshot never gets a stop: it is stored only beside state.
func (r *replayReader) Snapshot(*record.Position) (checkpoint pipelines.Checkpoint, _ error) {
	appendPrefix := func(name string, p prefix) {
		checkpoint = binary.AppendUvarint(binary.AppendUvarint(wire.AppendString(checkpoint, name), p.count), p.digest)
	}
	for name, stored := range r.stored {
		if r.read[name] == nil || r.read[name].count < stored.count {
			appendPrefix(name, stored)
		}
	}
	for name, read := range r.read {
		if read.count >= r.stored[name].count {
			appendPrefix(name, *read)
		}
	}
	return checkpoint, nil
}

func (*replayReader) Acknowledge(context.Context, pipelines.Checkpoint) error { return nil }
func (*replayReader) CaughtUp(context.Context) (bool, error)                  { return false, nil }
